/* What the kernel says of a cgroup or the system as a whole. */
#pragma once

#include "sampler/target/cgroup.h"
#include "sampler/target/scope.h"

struct crowd {
    const struct scope *scope;
    char *mount;      /* Of the tree of cgroups, or NULL. */
    int folder_fd;    /* The cgroup, or -1 for the system. */
    bool has_gone;    /* The cgroup has been removed. */
    uint64_t cpu_ns;  /* As last read. */
    uint64_t past_ns; /* The CPU time of earlier cgroups at the same path. */
    struct map paths; /* Of cgroups, by id. */
    uint64_t listed_ns;
};

/* Whether or not this fails, crowd_close() releases what there is. */
MUST_CHECK struct error *crowd_open(struct crowd *crowd, const struct scope *scope);
void crowd_close(struct crowd *crowd);

/* The CPU time that the kernel has charged it so far. It never falls. This also notices that it has gone. */
uint64_t crowd_cpu_ns(struct crowd *crowd);

/* A unit that restarts gets a new cgroup at the old path. Returns whether `folder_fd` is now that. */
bool crowd_reopen(struct crowd *crowd);

/* Appends its processes. Those of the system include kernel threads and zombies. */
void crowd_list(const struct crowd *crowd, pid_list *list);

/* The path of a cgroup that a sample was in at that time. It lasts until the next call. NULL if that is outside the
 * crowd or our cgroup namespace, or has been removed since. */
const char *crowd_cgroup_path(struct crowd *crowd, uint64_t id, uint64_t ts_ns);
