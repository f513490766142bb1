#include "sampler/target/inner_tids.h"

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/target/proc.h"

static void read_threads(struct inner_tids *tids, pid_t pid)
{
    tids->read_ns = clock_now_ns();
    AUTO_FREE pid_list live = {0};
    proc_list_threads(pid, &live);
    ARRAY_EACH(tid, &live) {
        struct proc_status status;
        if (map_get(&tids->seen, (uint64_t)*tid) || !proc_read_status(*tid, &status))
            continue;
        map_put(&tids->seen, (uint64_t)*tid, true);
        map_put(&tids->outer, (uint64_t)status.inner_id, (uint64_t)*tid);
    }
}

pid_t inner_tids_find(struct inner_tids *tids, pid_t pid, uint32_t inner_tid, uint64_t ts_ns)
{
    if (!map_get(&tids->outer, inner_tid) && tids->read_ns < ts_ns)
        read_threads(tids, pid);
    return (pid_t)map_get(&tids->outer, inner_tid);
}

void inner_tids_deinit(struct inner_tids *tids)
{
    map_deinit(&tids->outer);
    map_deinit(&tids->seen);
}
