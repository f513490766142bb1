/* How the reports of `why` spell times, threads and places in the code. The caller frees each `char *`. */
#pragma once

#include "render/number.h"
#include "render/report/why/findings.h"

/* "4.9 s" or "120 ms" */
struct number_text words_for_time(uint64_t ns);

/* "worker (tid 4127)" in the process `home_pid`, and "helper (pid 4130)" or "io (pid 4130, tid 4131)" in another. */
char *words_for_thread(const char *name, int32_t pid, int32_t tid, int32_t home_pid);

/* A stack as its author would name it. */
struct code_place {
    char *function; /* The innermost function of the program's own, and what was inlined in it: "compress > now". */
    char *callers;  /* The nearest that have names, as far as fits on a line; or NULL. */
    size_t caller_count;
};

void code_place_init(struct code_place *place, const struct naming *naming, uint32_t own_stack);
void code_place_deinit(struct code_place *place);
