#include "cmd/dump_locks.h"

#include <string.h>

#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "profile/analysis/holds.h"

static const char *lock_phrase(const struct profile *profile, uint32_t lock)
{
    if (lock == LOCK_NONE)
        return "a lock";
    const char *name = profile_string(profile, profile->locks.items[lock].name);
    return strcmp(name, GIL_NAME) == 0 ? "the GIL" : name;
}

/* NULL if --thread left it out, or it has exited. */
static const struct inspected_thread *find_thread(const struct inspection *inspection, pid_t tid)
{
    ARRAY_EACH(thread, &inspection->threads) {
        if (inspection->profile.threads.items[thread->sample.thread].tid == tid)
            return thread;
    }
    return NULL;
}

static char *thread_phrase(const struct inspection *inspection, pid_t tid)
{
    const struct profile *profile = &inspection->profile;
    const struct inspected_thread *thread = find_thread(inspection, tid);
    if (!thread)
        return must_format("%d", tid);
    return must_format("%d \"%s\"", tid, profile_string(profile, profile->threads.items[thread->sample.thread].name));
}

char *dump_describe_locks(const struct inspection *inspection, const struct inspected_thread *thread)
{
    const struct profile *profile = &inspection->profile;
    AUTO_FREE char *holds = must_strdup("");
    for (size_t i = 0; i < thread->holds.count; i++) {
        AUTO_FREE char *earlier = holds;
        const char *joint = i + 1 < thread->holds.count ? ", " : " and ";
        holds = must_format("%s%s%s", earlier, i ? joint : ", holds ", lock_phrase(profile, thread->holds.items[i]));
    }
    if (thread->sample.waits_for == LOCK_NONE)
        return TAKE_POINTER(holds);
    const char *wanted = lock_phrase(profile, thread->sample.waits_for);
    if (!thread->blocker && thread->inner_blocker)
        return must_format("%s, waits for %s (held by %d, which is not in this dump)", holds, wanted,
                           thread->inner_blocker);
    if (!thread->blocker) {
        bool is_gil = lock_name_is_gil(profile_lock_name(profile, thread->sample.waits_for));
        return must_format("%s, waits for %s%s", holds, wanted, is_gil ? "" : " (holder not known)");
    }
    AUTO_FREE char *blocker = thread_phrase(inspection, thread->blocker);
    return must_format("%s, waits for %s (held by %s)", holds, wanted, blocker);
}

static void print_cycle(const struct inspection *inspection, const wait_cycle *cycle)
{
    if (cycle->count == 1)
        puts("\nDeadlock: a thread waits for itself");
    else
        printf("\nDeadlock: %zu threads wait for each other\n", cycle->count);
    for (size_t i = 0; i < cycle->count; i++) {
        const struct inspected_thread *thread = find_thread(inspection, cycle->items[i]);
        AUTO_FREE char *waiter = thread_phrase(inspection, cycle->items[i]);
        AUTO_FREE char *holder = thread_phrase(inspection, cycle->items[(i + 1) % cycle->count]);
        message_line(stdout, "    %s waits for %s, held by %s", waiter,
                     lock_phrase(&inspection->profile, thread ? thread->sample.waits_for : LOCK_NONE), holder);
    }
}

void dump_print_deadlocks(const struct inspection *inspection)
{
    ARRAY_EACH(cycle, &inspection->deadlocks) {
        print_cycle(inspection, cycle);
    }
}
