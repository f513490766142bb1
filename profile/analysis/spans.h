/* Works out which spans are inside which, from their times, in O(n log n).
 *
 * A span is inside another of the same thread and task if it starts no earlier and ends no later. Its parent is the
 * last such one to start. Of two with the same times, the later in the profile is the outer, as it would have ended
 * last. Nothing is inside an instant, or inside a span of no length. */
#pragma once

#include "profile/profile.h"

#define SPAN_NONE UINT32_MAX

struct span_place {
    uint64_t self_ns; /* The part of it that none of its children covers. */
    uint32_t parent;  /* An index into the profile's spans, or SPAN_NONE. */
    uint32_t depth;   /* 0 without a parent. */
};

struct span_nesting {
    uint32_t *order;           /* Indexes of the spans by thread, task and start; a parent is before its children. */
    struct span_place *places; /* By the index of the span. */
};

/* Both arrays have an entry for each of the profile's spans, instants included. */
void span_nesting_init(struct span_nesting *nesting, const struct profile *profile);
void span_nesting_deinit(struct span_nesting *nesting);

static inline uint64_t span_end_ns(const struct program_span *span)
{
    return span->ts_ns + span->duration_ns;
}

/* Equal for spans of the same thread and task. */
static inline uint64_t span_track(const struct program_span *span)
{
    return map_key_of_pair(span->thread, span->task);
}
