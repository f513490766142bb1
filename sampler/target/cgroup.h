/* The tree of cgroups, in its second version. A cgroup is given as its folder. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "sampler/target/proc.h"

/* Where the tree is mounted, for the caller to free; or NULL. */
char *cgroup_find_mount(void);

/* Takes a folder, a path as /proc/PID/cgroup has it, a systemd unit, or the start of a container's id. The caller frees
 * the folder. */
MUST_CHECK struct error *cgroup_resolve(const char *mount, const char *name, char **folder);

/* The path that /proc/PID/cgroup has for a folder under `mount`. It points into `folder`, or is a constant. */
const char *cgroup_path(const char *mount, const char *folder);

/* These cover the cgroups under it too. The first is false if it has been removed. */
bool cgroup_read_cpu_ns(int folder_fd, uint64_t *cpu_ns);
void cgroup_list_processes(const char *folder, pid_list *list);

/* Adds a copy of the path of each that `paths` lacks, by its id. */
void cgroup_list_paths(const char *mount, const char *folder, struct map *paths);
