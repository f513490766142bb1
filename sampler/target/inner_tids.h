/* Our ids for the threads of a process in another PID namespace. */
#pragma once

#include <sys/types.h>

#include "base/map.h"

/* All zeros is an empty table. */
struct inner_tids {
    struct map outer; /* By inner id. */
    struct map seen;  /* Outer ids. */
    uint64_t read_ns;
};

/* For a thread that lived at `ts_ns`. 0 if it has gone, and is not in `outer`. */
pid_t inner_tids_find(struct inner_tids *tids, pid_t pid, uint32_t inner_tid, uint64_t ts_ns);

void inner_tids_deinit(struct inner_tids *tids);
