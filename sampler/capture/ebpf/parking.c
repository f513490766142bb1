#include "sampler/capture/ebpf/parking.h"

bool parking_add(struct parking *parking, struct program *program, pid_t tid, enum thread_state state)
{
    if (!program_park(program, tid))
        return false;
    ARRAY_PUSH(&parking->threads, (struct repeat){.tid = tid, .state = state});
    return true;
}

size_t parking_sweep(struct parking *parking, struct program *program, const struct sweep_clock *clock,
                     struct event *repeats, pid_list *woken)
{
    if (!parking->threads.count)
        return 0;
    program_collect_woken(program);
    uint32_t weight = sweep_weight(clock);
    size_t kept = 0;
    ARRAY_EACH(thread, &parking->threads) {
        if (program->woken.count && map_get(&program->woken, (uint64_t)thread->tid)) {
            map_remove(&program->woken, (uint64_t)thread->tid);
            ARRAY_PUSH(woken, thread->tid);
            continue;
        }
        thread->weight = weight;
        ARRAY_PUSH(&repeats->repeats, *thread);
        parking->threads.items[kept++] = *thread;
    }
    parking->threads.count = kept;
    return kept ? program_count_threads(program, parking->threads.items[0].tid) : 0;
}
