/* The kinds of value that many options take. Each checks the text and stores it in a field of the type noted. */
#pragma once

#include "cmd/cli/options.h"

MUST_CHECK struct error *store_true(const char *value, void *field);       /* bool */
MUST_CHECK struct error *store_text(const char *value, void *field);       /* const char * */
MUST_CHECK struct error *store_in_list(const char *value, void *field);    /* text_list */
MUST_CHECK struct error *store_in_set(const char *value, void *field);     /* text_list, without repeats */
MUST_CHECK struct error *store_one_path(const char *value, void *field);   /* const char * */
MUST_CHECK struct error *store_path(const char *value, void *field);       /* text_list */
MUST_CHECK struct error *store_folder(const char *value, void *field);     /* text_list; the folder must exist */
MUST_CHECK struct error *store_pid(const char *value, void *field);        /* pid_list, without repeats */
MUST_CHECK struct error *store_rate(const char *value, void *field);       /* uint32_t, in Hz */
MUST_CHECK struct error *store_duration(const char *value, void *field);   /* uint64_t, in ns; never 0 */
MUST_CHECK struct error *store_time_limit(const char *value, void *field); /* The same, or 0 for "unlimited". */
MUST_CHECK struct error *store_offset(const char *value, void *field);     /* uint64_t, in ns; may be 0 */
MUST_CHECK struct error *store_limit(const char *value, void *field);      /* size_t; SIZE_MAX for "all" */
MUST_CHECK struct error *store_percent(const char *value, void *field);    /* double */
MUST_CHECK struct error *store_format(const char *value, void *field);     /* const struct format * */

/* A whole number from 1 to `max`. */
bool option_parse_count(const char *text, long max, long *count);

/* Plain decimals only: strtod() alone would take signs, hex and "nan". Returns what follows the number, or NULL. */
const char *option_parse_decimal(const char *text, double *number);

/* The rows in a table, for a --limit that is 0 if it was not given. LIMIT_OPTION's help states these defaults. */
static inline size_t option_limit_or_default(size_t limit, bool is_json)
{
    const size_t default_rows = 20;
    if (limit)
        return limit;
    return is_json ? SIZE_MAX : default_rows;
}

/* Rows that tables of different structs have. */
#define THREAD_OPTION(member) \
    "thread", 0, "only threads with this name or id; repeatable", VALUE("GLOB", store_in_list, member)
#define FULL_FILENAMES_OPTION(member) "full-filenames", 0, "show source files with their folders", FLAG(member)
#define LIMIT_OPTION(member) \
    "limit", 0, "rows in a table, or all (default: 20, and all in JSON)", VALUE("N", store_limit, member)
#define OUTPUT_OPTION(help, member) "output", 'o', help, VALUE("FILE", store_path, member)
