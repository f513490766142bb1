/* Finds a JVM, Node or the like whose stacks will lack names or callers, while the recording has only just begun. */
#pragma once

#include "sampler/options.h"
#include "sampler/pipeline/process_image.h"

struct jit_checker {
    struct advice_listener listener;
    unsigned told_count;
};

/* For when the process has mapped its compiler: notes whether that keeps frame pointers. */
void jit_see_compiler(struct process_image *image);

/* Looks at each program once, when it has had the time to start. */
void jit_check(struct jit_checker *checker, const struct profile *profile, struct process_image *image);
