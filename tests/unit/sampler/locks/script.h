/* Plays a schedule of holds to the hold tracker. The clock, the lock's words, the watchpoints and the states of the
 * threads all come from the schedule, so the truth is exact and no process is timed. */
#pragma once

#include "base/clock.h"
#include "sampler/event.h"

#define SCRIPT_START_NS NS_PER_S /* When the tracker first looks. */
#define SCRIPT_THRESHOLD_NS (10 * NS_PER_MS)

enum {
    FIRST_HOLDER = 101,
    SECOND_HOLDER,
    WAITER, /* It never gets the lock. */
};

struct true_hold {
    pid_t tid;
    uint64_t start_ns, end_ns;
};

struct script {
    uint64_t random; /* The seed of all delays. */
    enum lock_kind kind;
    bool has_watchpoints, has_waiter;
    bool holder_sleeps;            /* Otherwise it runs throughout its holds. */
    bool tracker_stalls;           /* It loses its CPU for milliseconds, between any two of its steps. */
    ARRAY(struct true_hold) holds; /* In order. */
    uint64_t end_ns;               /* When the tracker stops. */
    event_list reports;            /* Its EVENT_HOLDs. */
    uint64_t held_ns;              /* The sum of its EVENT_HELD_TIMEs. */
};

/* Appends a hold that starts `gap_ns` after the last, and moves the script's end to a little after it. */
void script_add_hold(struct script *script, pid_t tid, uint64_t gap_ns, uint64_t length_ns);

void script_play(struct script *script);
void script_deinit(struct script *script);
