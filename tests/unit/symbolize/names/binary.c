#include "binary.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "support/process.h"
#include "support/scratch.h"

const char *fixture(const char *name)
{
    const char *path = scratch_format(FIXTURE_DIR "/%s", name);
    if (access(path, F_OK) != 0)
        cr_skip_test("the compiler or linker for %s is not installed", name);
    return path;
}

struct binary binary_open(const char *root, const char *path, const struct debug_search *search)
{
    static const struct debug_search usual_places = {0};
    AUTO_CLOSE int root_fd = file_open(O_PATH, "%s", root);
    struct elf_file *file = elf_file_open(file_open(O_RDONLY, "%s/%s", root, path), root_fd, path);
    cr_assert_not_null(file, "cannot open %s", path);
    return (struct binary){.file = file, .names = names_open(file, search ? search : &usual_places)};
}

void binary_close(struct binary *binary)
{
    names_close(binary->names);
    elf_file_close(binary->file);
}

const char *binary_describe(const struct binary *binary, uint64_t elf_address)
{
    struct source_frame frames[NAMES_MAX_INLINE_DEPTH];
    size_t count = names_describe(binary->names, elf_address, frames);
    const char *text = "";
    for (size_t i = 0; i < count; i++) {
        text = scratch_format("%s%s%s", text, i ? "\t" : "", frames[i].function ? frames[i].function : "?");
        if (frames[i].file)
            text = scratch_format("%s %s:%u", text, path_basename(frames[i].file), frames[i].line);
    }
    return text;
}

uint64_t binary_symbol(const struct binary *binary, const char *name)
{
    uint64_t elf_address, size;
    cr_assert(names_find_symbol(binary->names, name, &elf_address, &size), "no symbol %s", name);
    return elf_address;
}

const char *binary_disagreement(const struct binary *binary, const char *program)
{
    struct outcome outcome = process_run(ARGV(program));
    cr_assert(outcome.status == 0 && strchr(outcome.out, '\t'), "%s printed no truth", program);
    for (char *rest = scratch_own(must_strdup(outcome.out)); rest;) {
        char *truth = strsep(&rest, "\n");
        if (!*truth)
            continue;
        const char *found = binary_describe(binary, strtoull(truth, &truth, 16));
        if (strcmp(found, truth + 1) != 0)
            return scratch_format("%s: expected \"%s\", found \"%s\"", program, truth + 1, found);
    }
    return NULL;
}

void shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *commands = must_vformat(format, arguments);
    va_end(arguments);
    const char *script = scratch_format("cd \"$0\"; %s", commands);
    struct outcome outcome = process_run(ARGV("sh", "-ec", script, scratch_path("")));
    cr_assert_eq(outcome.status, 0, "%s: %s", commands, outcome.err);
}
