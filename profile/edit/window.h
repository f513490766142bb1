/* The recent past of a recording that never ends, in bounded memory. Any thread may call any of these functions. */
#pragma once

#include "profile/profile.h"

/* A stretch of a recording, with a timeline. It is whole in itself, has only the names and stacks that it uses, and
 * never changes. Its tallies and its locks' totals are for that stretch alone. Segments follow each other with no gap
 * or overlap, except while nothing is sampled. A hold or a span is in the segment in which it was seen to end. */
struct segment {
    uint64_t serial; /* Segments are numbered from 1. */
    struct profile profile;
};

/* Accepts NULL. */
void segment_release(const struct segment *segment);
void segment_release_pointee(const struct segment **segment);

/* Adds the segment to `sum`, which has just been initialised or is a sum of earlier segments, and extends the sum's
 * time. Without a timeline, the sum keeps no wakes, spans, flows or counters, and grows only by holds and by what is
 * new to it. Its time takes in any gaps, and a note then says so. Its command and the like are those of the last
 * segment. A sum of the heap has no samples until heap_make_samples(). */
void segment_add_to(const struct segment *segment, struct profile *sum);

struct window;

/* The window keeps at least `length_ns`, unless that would take more than `max_bytes`. */
struct window *window_new(uint64_t length_ns, size_t max_bytes);

/* No thread may be in a call. Segments that are still held stay good. */
void window_free(struct window *window);

/* Makes a segment of `profile`, which it takes over: the caller must not release it. */
void window_add(struct window *window, struct profile *profile);

/* Says that no more segments will come, and wakes the threads that wait for one. */
void window_close(struct window *window);

/* The oldest kept segment with a serial above `serial`, for the caller to release; or NULL if none comes within the
 * timeout. A gap in the serials means that segments were dropped before the caller asked. */
const struct segment *window_next(struct window *window, uint64_t serial, uint64_t timeout_ns);

/* Initialises `profile` with what is kept of the time from `from_ns` to `to_ns` on CLOCK_MONOTONIC. A note says if some
 * of that was dropped for lack of memory. `to_ns` is left out, and a hold or a span goes by its end, so stretches that
 * follow each other share nothing. If nothing is kept, its start and duration are 0. */
void window_extract(struct window *window, uint64_t from_ns, uint64_t to_ns, bool wants_timeline,
                    struct profile *profile);

/* Initialises `profile` with a log of the latest target's heap: what is live now, and all that it has allocated since
 * it was attached to, however long ago. It has no samples and no threads. */
void window_extract_heap(struct window *window, struct profile *profile);

struct window_facts {
    uint64_t length_ns;
    uint64_t newest_serial;    /* 0 before the first. */
    uint64_t start_ns, end_ns; /* Of what is kept. */
    size_t bytes;
    double weight; /* Of the samples that are kept. */

    /* Since the window was made. */
    double all_weight;
    uint64_t lost, lost_events;
    bool is_closed;
};

struct window_facts window_facts(struct window *window);
