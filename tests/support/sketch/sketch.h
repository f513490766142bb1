/* Builds profiles for tests, from stacks written as text. */
#pragma once

#include "profile/profile.h"

#define SKETCH_START_NS UINT64_C(5000000000)

/* Ten seconds of "shop --serve" at 100 Hz, with a timeline, no samples, and one thread: "main", 7, of process 7. */
void sketch_init(struct profile *profile);

/* An import whose weights are not time. It has no rate, no samples, and one thread with no name or id. */
void sketch_init_imported(struct profile *profile, const char *unit, bool has_timeline);

uint32_t sketch_thread(struct profile *profile, int pid, int tid, const char *name);

/* Frames are parted by "|", root first. A frame is program code at line 12 of /src/shop.c, in a function that starts
 * at line 10, unless it begins with "lib:", "jit:", "java:", "kernel:", "imported:" or "inline:", which are not part of
 * its name. */
uint32_t sketch_stack(struct profile *profile, const char *frames);

/* A sample of the first thread at the start of the recording. */
void sketch_sample(struct profile *profile, const char *frames, double weight);

void sketch_sample_at(struct profile *profile, uint32_t thread, double at_ms, const char *frames, double weight);

/* A lock of process 7 that was watched throughout. */
uint32_t sketch_lock(struct profile *profile, const char *name);

/* Adds `hold` with this time and these frames. */
void sketch_hold(struct profile *profile, double at_ms, double duration_ms, const char *frames, struct hold hold);

/* Adds `sample` with these frames, and with a weight of 1 unless it has one. */
void sketch_sample_like(struct profile *profile, const char *frames, struct sample sample);

/* Adds the same `count` random samples for the same seed, on three new threads. Their names are prefixes of one
 * another, and sort on both sides of " " and ";". With `backwards`, the same things are interned in the opposite order.
 */
void sketch_random(struct profile *profile, uint64_t seed, size_t count, bool backwards);
