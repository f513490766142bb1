/* Stops threads of one process, and captures each as soon as it stands still.
 *
 * A thread that waits for a CPU only stops once it gets one, which among many busy threads takes a tenth of a second or
 * more. Many stops may therefore be under way at once. A thread runs no code of its own from the moment that it is
 * asked to stop, so its capture holds for all of that time. */
#pragma once

#include "sampler/capture/ptrace/thread_table.h"
#include "sampler/capture/ptrace/tracee.h"

struct traced_process;

struct stop {
    struct tracee tracee;
    pid_t tid;                  /* The thread that was asked. An exec can change the tracee's. */
    uint64_t tick_ns, asked_ns; /* When its sample was due, and when it was asked to stop. */
    struct schedule schedule;   /* This and `owed_ns` are the thread's when it was asked to stop. */
    int64_t owed_ns;
    enum thread_state state; /* At the tick. THREAD_RUNNING may be corrected once it has stopped. */
    uint32_t weight;         /* What the capture stands for in the sweep that asked for it. */
    uint32_t later_weight;   /* What it stands for in the sweeps since. */
    uint16_t tick;           /* Of the sweep that asked for it. */
    size_t first_late_sweep; /* Where the sweeps since begin, among the process's `late_sweeps`. */
};

/* A sweep that found stops still under way. */
struct late_sweep {
    uint64_t ts_ns;
    uint32_t weight;
    uint16_t tick;
};

typedef ARRAY(struct stop) stop_list;

/* Whether one more thread may be asked. */
bool stops_have_room(const struct traced_process *traced);

/* Asks the thread to stop. It is sampled at once if it is on another CPU and quick to, and otherwise by a later call.
 * `state` and `weight` are as in a stop. */
void stops_ask(struct traced_process *traced, struct watched_thread *thread, enum thread_state state, uint32_t weight);

/* Samples and lets go the threads that have stopped. It waits until the deadline for those that were asked since
 * `asked_ns`. Returns whether no stop is left. SIGCHLD must be blocked in every thread. */
bool stops_settle(struct traced_process *traced, uint64_t asked_ns, uint64_t deadline_ns);

/* The same without waiting. */
static inline bool stops_poll(struct traced_process *traced)
{
    return stops_settle(traced, 0, 0);
}

/* A sweep begins. Each thread that has yet to stop stands where it was asked to, so its capture will serve this one
 * too. */
void stops_extend(struct traced_process *traced);

/* What the stops that are under way will deliver, as of now. */
uint64_t stops_pending_weight(const struct traced_process *traced);

/* For when the thread that attached has ended, which has let them all go. */
void stops_forget(struct traced_process *traced);
