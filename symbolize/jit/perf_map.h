/* Names of generated code, from the /tmp/perf-PID.map that a JIT compiler appends to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct perf_map;

/* `inner_pid` is the process's id in its own namespace. The file need not exist yet, and is trusted only if `owner` or
 * root owns it. Duplicates `root_fd`. */
struct perf_map *perf_map_open(int root_fd, pid_t inner_pid, uid_t owner);
void perf_map_close(struct perf_map *map);

/* Reads the lines that were added since the last call. Cheap when there are none. */
void perf_map_refresh(struct perf_map *map);

/* Whether a refresh has found the file. */
bool perf_map_exists(const struct perf_map *map);

/* The name from the latest line that covers the address, or NULL. It lives as long as `map`. */
const char *perf_map_lookup(struct perf_map *map, uint64_t runtime_address);
