/* Merges captures, by time, with the kernel's records of mappings, execs and forks, and passes on those that concern
 * us. It keeps the BPF programs' idea of the followed processes in step with ours. */
#pragma once

#include "sampler/capture/ebpf/births.h"
#include "sampler/capture/ebpf/ring_reader.h"
#include "sampler/capture/ebpf/sideband.h"
#include "sampler/capture/ebpf/sweeper.h"
#include "sampler/capture/sweep_driver.h"

struct collector {
    struct backend_context *context;
    struct program *program;
    struct sideband sideband;
    struct ring_reader ring;
    event_list unsettled; /* Events too recent to be put in order yet. Sweeps add to it too. */
    uint64_t hurry_until_ns;
    uint64_t exec_ns; /* When we last heard of an exec; 0 once all earlier events have been passed on. */
    uint64_t busy_ns; /* When a file was last mapped, or a process begun. */
    uint64_t listed_ns;
    struct state counted;        /* The programs' counts, as far as they are in the tallies. */
    struct sweep_driver *driver; /* NULL unless the mode sweeps. */

    /* For admission.h. */
    struct births births;
    uint64_t roll_call_ns; /* When the next is due. */
};

/* Attaches to the followed processes. Whether or not this fails, collector_close() releases what there is. */
MUST_CHECK struct error *collector_open(struct collector *collector, struct backend_context *context,
                                        struct program *program);
void collector_close(struct collector *collector);

/* Opens the kernel's records anew, on the CPUs that there are now. On failure it keeps the old ones. */
MUST_CHECK struct error *collector_renew_sideband(struct collector *collector);

/* Passes on what has settled, and returns when it should next be called. */
uint64_t collector_collect(struct collector *collector);

/* Takes a sweep's captures out of the ring at once, while the tasks and guards that they caught can still be read. */
void collector_read_runners(struct collector *collector, struct followed_process *process);

/* Passes on everything, once sampling has stopped. */
void collector_drain(struct collector *collector);

/* Adds to the tallies what the programs have lost since the last call. */
void collector_count_lost(struct collector *collector);

/* These two are for admission.h. The first takes over an EVENT_PROGRAM or EVENT_MAPPING. The second frees a process
 * that ended before that time. */
void collector_report_code(struct collector *collector, struct followed_process *process, struct event *event);
void collector_drop(struct collector *collector, struct followed_process *process, uint64_t ts_ns);
