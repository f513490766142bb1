#include "sampler/ebpf/parking.h"

#include <stdlib.h>

void parking_add(struct parking *parking, const struct sweep_clock *clock, const struct thread_listing *listing,
                 enum thread_state state)
{
    ARRAY_PUSH(&parking->sleepers, listing->sleeper);
    ARRAY_PUSH(&parking->repeats, (struct repeat){.tid = (pid_t)listing->header.tid, .state = state});
    sweep_mark_done(clock, &parking->swept);
}

size_t parking_check(struct parking *parking, struct program *program, const struct sweep_clock *clock,
                     struct event *repeats, pid_list *stirred)
{
    size_t thread_count = program_check_sleepers(program, parking->sleepers.items, parking->sleepers.count), kept = 0;
    uint32_t weight = sweep_weight(clock, &parking->swept);
    for (size_t i = 0; i < parking->sleepers.count; i++) {
        struct repeat repeat = parking->repeats.items[i];
        if (!thread_count || !parking->sleepers.items[i].task) {
            ARRAY_PUSH(stirred, repeat.tid);
            continue;
        }
        parking->sleepers.items[kept] = parking->sleepers.items[i];
        parking->repeats.items[kept++] = repeat;
        repeat.weight = weight;
        ARRAY_PUSH(&repeats->repeats, repeat);
    }
    parking->sleepers.count = parking->repeats.count = kept;
    sweep_mark_done(clock, &parking->swept);
    return thread_count;
}

void parking_deinit(struct parking *parking)
{
    free(parking->sleepers.items);
    free(parking->repeats.items);
}
