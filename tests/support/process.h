/* Runs programs for tests. A failure to do so fails the test, and whatever still runs is killed when the test ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "support/scratch.h"

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

struct process {
    pid_t pid;
    int out_fd, err_fd; /* Unnamed files that collect its output. */
};

struct outcome {
    int status; /* As a shell gives it: the exit status, or 128 plus the signal. */
    const char *out, *err;
};

struct process process_start(const char *const *argv);

/* Waits until its stdout or stderr has `text` in it. Fails if it exits first. */
void process_await_output(const struct process *process, const char *text);

struct outcome process_finish(struct process *process);
struct outcome process_run(const char *const *argv);

/* Skips the test, with the reason, unless the program is on the PATH. */
void require_program(const char *name);

/* Skips the test, with the reason, unless we are root. */
void require_root(const char *reason);

/* Skips the test, with the reason, on an architecture where perfspy lacks the feature. */
void require_x86_64(const char *feature);

/* Skips the test in the guest of scripts/arm64. `need` follows the words "too slow". */
void require_real_cpu(const char *need);

/* That many seconds, or ten times as many in that guest: long enough for the target or perfspy to get some work done.
 */
double working_s(double seconds);
#define WORKING_TIME(seconds) scratch_format("%g", working_s(seconds))
