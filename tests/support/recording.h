/* Runs `perfspy record` on a workload, with one backend or with each. */
#pragma once

#include <criterion/criterion.h>

#include "support/folded.h"
#include "support/workload.h"

#define PERFSPY_PROGRAM BUILD_DIR "/perfspy"

/* Like Criterion's Test, but declares NAME_by_ebpf and NAME_by_ptrace, whose recordings use that backend. */
#define TestEachBackend(suite, name) \
    static void suite##_##name(void); \
    Test(suite, name##_by_ebpf) \
    { \
        backend_select("ebpf"); \
        suite##_##name(); \
    } \
    Test(suite, name##_by_ptrace) \
    { \
        backend_select("ptrace"); \
        suite##_##name(); \
    } \
    static void suite##_##name(void)

/* Sets the backend for the rest of the test, or skips the test if it lacks the privilege. */
void backend_select(const char *name);
const char *backend_selected(void);

struct recording {
    struct process process;
    const char *output_path;
};

/* record(WORKLOAD, OPTIONS...) attaches, and fails the test unless perfspy succeeds. Where the options have no --rate
 * or --duration, it samples at 2 kHz for half a second. */
#define record(workload, ...) record_with(workload, RECORD_OPTIONS(__VA_ARGS__))
struct folded record_with(const struct workload *workload, const char *const *options);

/* record_command(OPTIONS..., "--", COMMAND...) has perfspy launch the command, and samples until that exits. */
#define record_command(...) record_with(NULL, RECORD_OPTIONS(__VA_ARGS__))

/* The two halves of record, for a test that acts in between. The first returns once sampling has begun. */
#define recording_start(workload, ...) recording_start_with(workload, RECORD_OPTIONS(__VA_ARGS__))
struct recording recording_start_with(const struct workload *workload, const char *const *options);
struct folded recording_finish(struct recording *recording);

/* A number from the summary that --json prints. */
double recording_figure(const struct folded *profile, const char *key);

/* Unlike ARGV, this accepts an empty list. */
#define RECORD_OPTIONS(...) ((const char *const[]){__VA_OPT__(__VA_ARGS__, ) NULL})
