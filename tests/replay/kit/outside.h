/* What the pipeline reads from outside: the clock, /proc and the target's memory.
 *
 * A batch stores how these stood, not a log of calls: its time, which stands still meanwhile, and the "facts" and
 * "memory" that had changed since they were last read. A pipeline that asks in another order, or more often, therefore
 * gets the same answers. What was never read fails, as it does in a process that has gone. */
#pragma once

#include <jansson.h>

#include "sampler/host.h"

/* To be handed to the pipeline. */
extern const struct host outside_host;

/* The linker sends calls of `name` to wrap_NAME. */
#define WRAP(name) \
    __typeof__(name) real_##name __asm__("__real_" #name); \
    __typeof__(name) wrap_##name __asm__("__wrap_" #name)

/* Until outside_pause(), this thread's reads are real, and are added to `batch`. */
void outside_record(json_t *batch);

/* Until outside_pause(), this thread's reads are answered from `batch` and those before it. */
void outside_replay(json_t *batch);

void outside_pause(void);

/* Forgets all batches, before another capture. */
void outside_reset(void);
