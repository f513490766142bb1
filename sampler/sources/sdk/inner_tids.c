#include "sampler/sources/sdk/inner_tids.h"

#include "base/memory.h"

static void read_threads(struct inner_tids *tids, const struct process_image *image)
{
    tids->read_ns = clock_now_ns();
    MAP_EACH(entry, &image->threads) {
        const struct known_thread *thread = entry->pointer;
        if (thread->inner_tid && entry->key && !map_get(&tids->outer, (uint64_t)thread->inner_tid))
            map_put(&tids->outer, (uint64_t)thread->inner_tid, entry->key);
    }
    AUTO_FREE pid_list live = {0};
    proc_list_threads(image->pid, &live);
    ARRAY_EACH(tid, &live) {
        struct proc_status status;
        if (map_get(&tids->seen, (uint64_t)*tid) || !proc_read_status(*tid, &status))
            continue;
        map_put(&tids->seen, (uint64_t)*tid, true);
        map_put(&tids->outer, (uint64_t)status.inner_id, (uint64_t)*tid);
    }
}

pid_t inner_tids_find(struct inner_tids *tids, const struct process_image *image, uint32_t inner_tid, uint64_t ts_ns)
{
    if (!map_get(&tids->outer, inner_tid) && tids->read_ns < ts_ns)
        read_threads(tids, image);
    return (pid_t)map_get(&tids->outer, inner_tid);
}

void inner_tids_deinit(struct inner_tids *tids)
{
    map_deinit(&tids->outer);
    map_deinit(&tids->seen);
}
