/* Builds wall-clock profiles with waits and wakes. Tick N is N × 10 ms into the recording. */
#pragma once

#include "sketch/sketch.h"

/* As sketch_init(), on the wall clock and with wakes. */
void sketch_init_wall(struct profile *profile);

/* The time of a tick, which may be a fraction. A sweep takes a microsecond for each thread, up to 100. */
uint64_t sketch_tick_ns(double tick);

/* These add a sample of the thread at each tick from `first` to `last`. */
void sketch_ticks(struct profile *profile, uint32_t thread, int first, int last, const char *frames,
                  struct sample like);
void sketch_run(struct profile *profile, uint32_t thread, int first, int last, const char *frames);
void sketch_wait(struct profile *profile, uint32_t thread, int first, int last, const char *frames, enum wait_kind kind,
                 uint32_t lock);

/* Adds `like` with that sleeper and time. */
void sketch_wake_like(struct profile *profile, uint32_t sleeper, double tick, struct wake like);

/* A wake by one of the profile's threads. Returns it, so that it can be changed before the next is added. */
struct wake *sketch_wake(struct profile *profile, uint32_t sleeper, double tick, uint32_t waker);

/* Adds the same ticks for the same seed, of six new threads in two processes. They run, hold two new locks and wait in
 * every way, and are woken by each other, by a stranger, by interrupts, or not at all. */
void sketch_random_waits(struct profile *profile, uint64_t seed, int tick_count);
