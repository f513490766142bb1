#include "support/scratch.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/files.h"
#include "base/memory.h"

/* Criterion gives each test a process of its own. */
static ARRAY(void *) owned;
static char folder[] = "/tmp/perfspy-test-XXXXXX";
static bool has_folder;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

__attribute__((destructor)) static void release_scratch(void)
{
    if (has_folder)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    ARRAY_EACH(memory, &owned) {
        free(*memory);
    }
    free(owned.items);
}

void *scratch_own(void *memory)
{
    ARRAY_PUSH(&owned, memory);
    return memory;
}

const char *scratch_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);
    return scratch_own(text);
}

const char *scratch_path(const char *name)
{
    if (!has_folder) {
        cr_assert(mkdtemp(folder) && chmod(folder, 0777) == 0, "cannot make a scratch folder");
        has_folder = true;
    }
    return scratch_format("%s/%s", folder, name);
}

const char *scratch_write(const char *name, const char *contents)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "we");
    cr_assert(file && fputs(contents, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
    return path;
}

const char *scratch_read(const char *path)
{
    char *text = file_read(NULL, "%s", path);
    cr_assert_not_null(text, "cannot read %s", path);
    return scratch_own(text);
}
