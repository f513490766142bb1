#include "answers.h"

const char *answer(const char *sql)
{
    const char *table = command_run(ARGV(perfspy_path(), "query", "--csv", RECORDING, sql));
    char *rows = scratch_own(calloc(1, strlen(table) + 1)), *end = rows;
    for (const char *next = table + strcspn(table, "\n") + 1; *table && *next && next[1]; next++)
        if (*next != '"' && *next != '\r')
            *end++ = *next;
    return rows;
}
