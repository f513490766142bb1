/* Records heaps, with the library unpacked in the test's own folder. */
#pragma once

#include "support/cli.h"
#include "support/python.h"

#define HEAP perfspy_path(), "record", "--mode", "heap"
#define BLOCK_BYTES (256.0 * 1024 * 1024) /* Of heap_calls and heap_family. */

/* For each suite's .init. */
void enter_heap_scratch(void);

/* Runs a command that must succeed, and reads the folded stacks that it writes to out.folded. */
struct folded fold(const char *const *argv);

/* A key=value figure in a workload's output. */
double figure_in(const char *output, const char *key);

/* "LD_PRELOAD=...", for a dormant library. */
const char *dormant_preload(void);

void assert_bytes(const struct folded *profile, const char *pattern, double bytes, double tolerance);
