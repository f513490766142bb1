/* The parts of a filter: by frame (filter_frames.c), by lock (filter_locks.c), by span (filter_spans.c), by time, with
 * what that does to the figures that are not samples (filter_times.c), and wakes (filter_wakes.c). Private to the
 * filter. */
#pragma once

#include "profile/edit/filter.h"

/* For each stack and each state's leaf, whether it matches --focus and --ignore. One of all zeros may be released. */
struct frame_sieve {
    const struct filter *filter;
    const struct profile *profile;
    ARRAY(struct expression) expressions;
    uint8_t *stack_matches, *leaf_matches;
};

/* Fails on a pattern that is no regular expression. The profile must get no new stacks meanwhile. */
MUST_CHECK struct error *frame_sieve_init(struct frame_sieve *sieve, const struct filter *filter,
                                          const struct profile *profile);
void frame_sieve_deinit(struct frame_sieve *sieve);

bool frame_sieve_keeps_stack(const struct frame_sieve *sieve, uint32_t stack);
bool frame_sieve_keeps_sample(const struct frame_sieve *sieve, const struct sample *sample);

/* Keeps only the holders or the waiters, as a recording of only those would have. On failure the profile is
 * unchanged. */
MUST_CHECK struct error *filter_apply_locks(const struct filter *filter, struct profile *profile);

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

/* Finds the times of the spans that were asked for, and adds a note on them. Fails if no span has such a name. */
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

/* The part of the recording that --from and --to leave. */
struct interval filter_chosen_range(const struct filter *filter, const struct profile *profile);

/* A CPU profile has no samples of the time that the chosen spans waited, and an off-CPU profile none of the time that
 * they ran. Adds that time to their threads as a frame, so that shares are of all of the spans' time. */
void filter_add_unsampled_time(const struct filter *filter, const struct span_choice *choice, struct profile *profile);

/* Cuts each lock's totals down to the chosen times, in step with its samples. Call it before any are dropped. */
void filter_narrow_lock_totals(const struct filter *filter, const struct span_choice *choice, struct profile *profile);

/* By wake: from the first to the last sample of the wait that it ended, or an empty interval. NULL if there are no
 * wakes. Call it before any sample is dropped, and free the result. */
struct interval *filter_find_waits(const struct profile *profile);

/* Keeps the wakes whose waits still have a sample. */
void filter_keep_wakes(struct profile *profile, const struct interval *waits);
