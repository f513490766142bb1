/* What `why` found, sorted for its reports: the causes of profile/analysis/causes/causes.h, by the code that waited. */
#pragma once

#include "profile/analysis/causes/causes.h"
#include "profile/names/frame_names.h"

enum cause_class {
    CAUSE_KNOWN,   /* At least its first link is known. */
    CAUSE_UNKNOWN, /* Not even that is. */
    CAUSE_OWN,     /* The victim was not asleep: it ran, waited for a CPU or was stopped. */
    CAUSE_CLASS_COUNT
};

/* The threads that waited at one place in the code; or all the time in which the victims were not asleep. */
struct victim {
    ARRAY(const struct cause *) causes; /* The longest first. */
    bool is_own_time;
    uint64_t waited_ns;
    uint64_t total_ns; /* All the time of these threads that was looked at. */
    size_t thread_count;
};

/* What a profile's functions are called in words. */
struct naming {
    struct frame_names names;
    struct view_options view;
};

struct findings {
    const struct profile *profile;
    struct naming naming;
    const bool *is_chosen; /* As in struct cause_query. */
    struct causes causes;
    uint32_t *paths;              /* See stacks_without_lines(). */
    ARRAY(struct victim) victims; /* In the order of their longest causes. */
    uint64_t class_ns[CAUSE_CLASS_COUNT];
};

/* The profile and the query's choice must outlive the findings. */
void findings_init(struct findings *findings, const struct profile *profile, const struct cause_query *query,
                   bool has_full_paths);
void findings_deinit(struct findings *findings);

enum cause_class cause_class(const struct cause *cause);

/* Whether the chain stops at a thread whose own wait is not explained. */
bool cause_is_cut_short(const struct cause *cause);

/* Whether it is a cycle in which each lock named its owner. A cycle of releasers was broken by one of them. */
bool cause_is_deadlock(const struct cause *cause);

static inline const struct chain_step *cause_last_step(const struct cause *cause)
{
    return &cause->steps.items[cause->steps.count - 1];
}

static inline uint64_t findings_waited_ns(const struct findings *findings)
{
    return findings->class_ns[CAUSE_KNOWN] + findings->class_ns[CAUSE_UNKNOWN];
}
