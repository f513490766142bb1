/* Runs a test once for each Python at hand: /usr/bin/python3, each other version's python3.N on the PATH, and
 * each $PERFSPY_PYTHONS/NAME/bin/python3. A run that fails or is skipped says which it was. */
#pragma once

#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "support/recording.h"

#define SYSTEM_PYTHON "/usr/bin/python3"

/* It has no pointers, because Criterion copies it into the test's process. */
struct python {
    char path[512];
    char version[32]; /* "3.12.4" */
    int minor;
    bool is_free_threaded;
};

/* Like Criterion's Test, with `const struct python *python` in scope. */
#define TestEachPython(suite, name) \
    static void suite##_##name(const struct python *python); \
    PYTHON_TEST(suite, name, suite##_##name, "auto") \
    static void suite##_##name(const struct python *python)

/* The same, but declares NAME_by_ebpf and NAME_by_ptrace, as TestEachBackend does. */
#define TestEachPythonAndBackend(suite, name) \
    static void suite##_##name(const struct python *python); \
    PYTHON_TEST(suite, name##_by_ebpf, suite##_##name, "ebpf") \
    PYTHON_TEST(suite, name##_by_ptrace, suite##_##name, "ptrace") \
    static void suite##_##name(const struct python *python)

/* For a test that needs only one. Skips the test if there is none. It lasts until the test ends. */
const struct python *python_system(void);

/* python_start(PYTHON, FILE_NAME, ARGUMENTS...) is workload_start for a script in tests/workloads. */
#define python_start(python, ...) python_start_with(python, ARGV(__VA_ARGS__))
struct workload python_start_with(const struct python *python, const char *const *file_name_and_arguments);

/* All that a running workload has printed, after a newline of our own, so that every line has one before it. */
const char *python_output(const struct workload *workload);

/* The rest of the line that it printed with `key` and a tab at its start. Fails the test if there is none. */
const char *python_truth(const struct workload *workload, const char *key);

/* The threads of py_stacks.py that spin. */
#define PYTHON_STACKS_THREADS \
    ARGV("methods", "generators", "coroutines", "deep", "ünï-线程", "a name longer than the kernel keeps")

/* The rest serves the macros. */
#define PYTHON_TEST(suite, name, body, backend) \
    ParameterizedTestParameters(suite, name) \
    { \
        return python_parameters(); \
    } \
    ParameterizedTest(const struct python *python, suite, name, .fini = python_name_unfinished_run) \
    { \
        python_run_test(python, backend, body); \
    }

struct criterion_test_params python_parameters(void);
void python_run_test(const struct python *python, const char *backend, void (*body)(const struct python *));
void python_name_unfinished_run(void);
