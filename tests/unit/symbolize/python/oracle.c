#include "oracle.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <string.h>

#include "base/memory.h"
#include "support/scratch.h"

#define END_OF_ROWS "end of rows\n"

uint64_t row_number(const struct row *row, size_t field)
{
    return strtoull(row->fields[field], NULL, 10);
}

struct elf_file *open_binary(const char *path)
{
    struct elf_file *file = elf_file_open(open(path, O_RDONLY | O_CLOEXEC), -1, path);
    cr_assert(file, "cannot open %s", path);
    return file;
}

enum python_support recognise_path(const char *path, struct python_interpreter *interpreter)
{
    struct elf_file *file = open_binary(path);
    enum python_support support = python_recognise(file, interpreter);
    elf_file_close(file);
    return support;
}

static struct row take_row(char **text)
{
    struct row row = {0};
    char *line = strsep(text, "\n");
    for (size_t i = 0; i < ROW_MAX_FIELDS; i++)
        row.fields[i] = strsep(&line, "\t");
    return row;
}

struct oracle oracle_start(const struct python *python, const char *topic)
{
    struct process process =
        process_start(ARGV(python->path, "-IS", scratch_format("%s/oracle.py", FIXTURE_DIR), topic));
    process_await_output(&process, END_OF_ROWS);
    char *text = scratch_own(must_strdup(scratch_read(scratch_format("/proc/self/fd/%d", process.out_fd))));

    struct row first = take_row(&text);
    struct oracle oracle = {
        .pid = process.pid,
        .binary = first.fields[0],
        .runtime_address = row_number(&first, 1),
        .version = first.fields[2],
        .thread_state = row_number(&first, 3),
        .thread_id = row_number(&first, 4),
        .modules = row_number(&first, 5),
    };
    while (strcmp(text, END_OF_ROWS) != 0)
        ARRAY_PUSH(&oracle.rows, take_row(&text));
    scratch_own(oracle.rows.items);
    cr_assert_eq(recognise_path(oracle.binary, &oracle.interpreter), PYTHON_SUPPORTED, "%s", oracle.binary);
    return oracle;
}
