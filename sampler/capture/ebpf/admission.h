/* How the processes of a cgroup or of the system come to be followed: on the CPU clock at their first sample, and for
 * sweeps by a roll call. This is the part of the collector that only crowds need. */
#pragma once

#include "sampler/capture/ebpf/collector.h"

MUST_CHECK struct error *admission_open(struct collector *collector);

/* Sees each settled event before the collector passes it on. Returns false if that should not be done. */
bool admission_see(struct collector *collector, const struct event *event);

/* Ends a batch. */
void admission_review(struct collector *collector, uint64_t settled_ns);

/* For when the kernel has dropped some of its records. */
void admission_recover(struct collector *collector);
