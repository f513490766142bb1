/* The kinds of value that options take. Each checks the text and stores it in a field of the type noted. */
#pragma once

#include "base/error.h"

MUST_CHECK struct error *store_true(const char *value, void *field);         /* bool */
MUST_CHECK struct error *store_text(const char *value, void *field);         /* const char * */
MUST_CHECK struct error *store_in_list(const char *value, void *field);      /* text_list */
MUST_CHECK struct error *store_in_set(const char *value, void *field);       /* text_list, without repeats */
MUST_CHECK struct error *store_one_path(const char *value, void *field);     /* const char * */
MUST_CHECK struct error *store_path(const char *value, void *field);         /* text_list */
MUST_CHECK struct error *store_folder(const char *value, void *field);       /* text_list; the folder must exist */
MUST_CHECK struct error *store_pid(const char *value, void *field);          /* pid_list, without repeats */
MUST_CHECK struct error *store_rate(const char *value, void *field);         /* uint32_t, in Hz */
MUST_CHECK struct error *store_duration(const char *value, void *field);     /* uint64_t, in ns; never 0 */
MUST_CHECK struct error *store_time_limit(const char *value, void *field);   /* The same, or 0 for "unlimited". */
MUST_CHECK struct error *store_offset(const char *value, void *field);       /* The same, or 0. */
MUST_CHECK struct error *store_limit(const char *value, void *field);        /* size_t; SIZE_MAX for "all" */
MUST_CHECK struct error *store_regex(const char *value, void *field);        /* text_list */
MUST_CHECK struct error *store_percent(const char *value, void *field);      /* double */
MUST_CHECK struct error *store_format(const char *value, void *field);       /* const struct format * */
MUST_CHECK struct error *store_runs(const char *value, void *field);         /* size_t; never 0 */
MUST_CHECK struct error *store_runs_or_none(const char *value, void *field); /* size_t */
MUST_CHECK struct error *store_tolerance(const char *value, void *field);    /* double, in percent; it may pass 100 */

/* As store_true(), unless the cache that libdebuginfod would write is behind another user's link. */
MUST_CHECK struct error *store_debuginfod(const char *value, void *field);
