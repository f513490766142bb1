/* Builds the workloads that are in Go, with Debian's Go or with the newest. */
#pragma once

#include "support/recording.h"

/* Like TestEachBackend for the Go on the PATH, with one more test, NAME_newest_by_ebpf, for $PERFSPY_NEWEST_GO. */
#define TestEachGo(suite, name) \
    static void suite##_##name##_body(void); \
    TestEachBackend(suite, name) \
    { \
        suite##_##name##_body(); \
    } \
    Test(suite, name##_newest_by_ebpf) \
    { \
        backend_select("ebpf"); \
        go_select_newest(); \
        suite##_##name##_body(); \
    } \
    static void suite##_##name##_body(void)

/* For the rest of the test. Skips the test if there is none. */
void go_select_newest(void);

/* go_build(SOURCE, FLAGS...) returns the path of a private copy, named as the source is. */
#define go_build(file_name, ...) go_build_with(file_name, RECORD_OPTIONS(__VA_ARGS__))
const char *go_build_with(const char *file_name, const char *const *flags);
