/* The latest "incidents": long holds and slow spans. Each range of lengths has its own quota, so that many short ones
 * cannot push out the long ones that a higher threshold would show. */
#pragma once

#include "cmd/top/functions.h"
#include "profile/analysis/view.h"
#include "profile/edit/window.h"

enum {
    INCIDENT_FRAMES = 5,
    INCIDENTS_KEPT = 100 /* For each range of lengths, from a power of two to the next. */
};

struct incident {
    uint64_t ts_ns, duration_ns, error_ns;
    uint64_t wall_end_ns;
    uint64_t serial;                        /* Of the segment that it came in. */
    const char *name, *title, *thread;      /* The title is the name as a table shows it. */
    const char *frames[INCIDENT_FRAMES];    /* Of the stack most often seen in it, leaf first; NULL past the root. */
    const char *functions[INCIDENT_FRAMES]; /* The same, with a file only where two functions share a name. */
    const char *evidence;                   /* For a hold: see hold_evidence(). */
    const char *task, *state;               /* For a hold of an event loop; or NULL. */
    int32_t tid;
    bool is_hold;
    bool is_partial; /* We missed its start or its end. */
};

/* All zeros is an empty one. */
struct incident_log {
    ARRAY(struct incident) list; /* The last to end is first. */
    struct interner texts;
};

/* Adds those that took at least `shortest_ns`, from a segment that is in the window. */
void incident_log_add(struct incident_log *log, const struct segment *segment, struct window *window,
                      uint64_t shortest_ns, struct function_totals *totals, const struct view_options *view);
/* With only the first INCIDENTS_KEPT of each length. */
struct incident_log incident_log_copy(const struct incident_log *log);
void incident_log_deinit(struct incident_log *log);

/* How many of the profile's holds and spans took at least that long. */
uint64_t incidents_count(const struct profile *profile, uint64_t shortest_ns);
