/* The part of a filter that finds the times of the spans that were asked for. Private to the filter. */
#pragma once

#include "profile/edit/filter.h"

/* Up to and not including `end_ns`. */
struct interval {
    uint64_t owner, start_ns, end_ns;
    uint32_t thread; /* The thread of its first span. */
};

/* Stretches of time, each of one thread or process. They are sorted, and those of one owner do not overlap. */
typedef ARRAY(struct interval) interval_list;

/* The times that were chosen. All zeros chooses every time of every thread. */
struct span_choice {
    bool is_made;
    bool keeps_other_threads; /* The other threads of the span's process are kept too. */
    size_t count;
    interval_list of_threads, of_processes;
};

/* Adds a note on what it chose. Fails if no span has a name that was asked for. */
MUST_CHECK struct error *span_choice_make(struct span_choice *choice, const struct filter *filter,
                                          struct profile *profile);
void span_choice_deinit(struct span_choice *choice);

/* Whether any of that time is chosen, for the thread or for the process. A duration of 0 is a moment. */
bool span_choice_has_thread(const struct span_choice *choice, const struct thread *thread, uint64_t ts_ns,
                            uint64_t duration_ns);
bool span_choice_has_process(const struct span_choice *choice, int32_t pid, uint64_t ts_ns, uint64_t duration_ns);

/* The thread's own chosen interval that contains this moment, or NULL. */
const struct interval *span_choice_find(const struct span_choice *choice, const struct thread *thread, uint64_t ts_ns);

/* How much of that time is chosen for the process. */
uint64_t span_choice_process_ns(const struct span_choice *choice, int32_t pid, uint64_t start_ns, uint64_t end_ns);

/* Whether the span encloses a chosen interval of its thread, as the main loop does a frame. */
bool span_choice_is_enclosed_by(const struct span_choice *choice, const struct thread *thread,
                                const struct program_span *span);

/* Whether that time overlaps the filter's --from and --to. */
bool filter_overlaps_time(const struct filter *filter, const struct profile *profile, uint64_t ts_ns,
                          uint64_t duration_ns);
