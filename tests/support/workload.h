/* Starts the programs of tests/workloads, and reads the truth that they report. */
#pragma once

#include "support/process.h"

/* A run time that no test outlasts: a workload is ended by workload_finish, or by the end of the test. */
#define WORKLOAD_UNTIL_FINISHED "600"

struct workload {
    struct process process;
    pid_t pid;           /* What to profile and signal. A test changes it if the process is only a wrapper. */
    const char *figures; /* Its output, once it has finished. */
};

/* Where CMake built it. */
const char *workload_path(const char *name);

/* The path of the file with that name, in whichever folder of tests/workloads has it. */
const char *workload_source(const char *file_name);

/* workload_start(NAME, ARGUMENTS...) returns once it is ready. The arguments follow the run time. */
#define workload_start(...) workload_start_named(ARGV(__VA_ARGS__))
struct workload workload_start_named(const char *const *name_and_arguments);

/* The same for any command that prints "ready". */
struct workload workload_start_command(const char *const *argv);

/* The same in a PID namespace of its own. Skips the test if we may not make one. */
struct workload workload_start_in_namespace(const char *const *argv);

/* workload_compile(COMPILER, SOURCE, FLAGS...) builds a private copy, and returns its path. */
#define workload_compile(compiler, file_name, ...) workload_compile_with(compiler, file_name, ARGV(__VA_ARGS__))
const char *workload_compile_with(const char *compiler, const char *file_name, const char *const *flags);

/* Ends it, and fails the test if it reports harm. */
void workload_finish(struct workload *workload);

/* The value of one of its closing key=value figures. Finishes it first, if need be. */
double workload_figure(struct workload *workload, const char *key);

/* How many of its threads are in one of `states`, which are letters of /proc/PID/stat. */
int workload_count_threads(const struct workload *workload, const char *states);

/* Returns once that many of its threads are asleep. */
void workload_await_sleepers(const struct workload *workload, int count);

/* The id, in our PID namespace, of its first thread with that name. */
pid_t workload_tid(const struct workload *workload, const char *name);
