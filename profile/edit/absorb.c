#include "profile/edit/absorb.h"

#include <string.h>

#include "base/memory.h"
#include "profile/edit/copier.h"

static uint64_t thread_key(const struct thread *thread)
{
    return map_key_of_pair((uint32_t)thread->tid, thread->name);
}

/* What the part keeps apart stays apart, so each of the sum's entries is continued at most once. */
static void copy_threads(struct copier *copier)
{
    const struct profile *sum = copier->to;
    CLEANUP(map_deinit) struct map earlier = {0};
    for (size_t id = 0; id < sum->threads.count; id++)
        map_put(&earlier, thread_key(&sum->threads.items[id]), id + 1);
    for (uint32_t id = 0; id < copier->from->threads.count; id++) {
        struct thread thread = copier->from->threads.items[id];
        thread.name = copier_string(copier, thread.name);
        thread.process_name = copier_string(copier, thread.process_name);
        uint32_t found = copier_take_entry(&earlier, thread_key(&thread));
        if (found && memcmp(&sum->threads.items[found - 1], &thread, sizeof thread) == 0)
            copier->threads[id] = found;
        else
            copier_thread(copier, id);
    }
}

void profile_absorb(struct profile *sum, const struct profile *part, uint64_t shift_ns)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, part, sum);
    copier.shift_ns = shift_ns;
    for (uint32_t id = STACK_EMPTY + 1; id < part->stacks.count; id++)
        copier_stack(&copier, id);
    copy_threads(&copier);
    copier_continue_locks(&copier);
    for (uint32_t id = LOCK_NONE + 1; id < part->locks.count; id++)
        copier_add_lock_totals(&copier, id, 1);
    copier_add_contents(&copier);
    copier_add_notes(&copier);
}
