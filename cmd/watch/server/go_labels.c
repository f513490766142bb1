#include "cmd/watch/server/go_labels.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/mutex.h"

#define OTHER_VALUE "[other]"

enum {
    MAX_VALUES = 32,            /* Of each kind. */
    MAX_VALUES_IN_CROWD = 1024, /* Of programs and of cgroups. */
    MAX_VALUE_BYTES = 128,
    MAX_PATH_BYTES = 512,
};

void go_labels_deinit(struct go_labels *labels)
{
    interner_deinit(&labels->processes);
    interner_deinit(&labels->cgroups);
    interner_deinit(&labels->threads);
    interner_deinit(&labels->locks);
}

/* "Thread-12 (serve)" becomes "Thread-N (serve)". The caller frees it. */
static char *without_numbers(const char *name)
{
    char *result = must_zalloc(strlen(name) + 1), *end = result;
    for (const char *at = name; *at; at++)
        if (!isdigit((unsigned char)*at))
            *end++ = *at;
        else if (!isdigit((unsigned char)at[1]))
            *end++ = 'N';
    return result;
}

static uint32_t bound(struct interner *sent, struct profile *profile, uint32_t value, bool is_of_crowd)
{
    const char *text = profile_string(profile, value);
    size_t size = strlen(text);
    uint32_t id;
    if (size && interner_count(sent) < (is_of_crowd ? MAX_VALUES_IN_CROWD : MAX_VALUES) &&
        size <= (is_of_crowd ? MAX_PATH_BYTES : MAX_VALUE_BYTES))
        interner_add(sent, text, size);
    return !size || interner_find(sent, text, size, &id) ? value : profile_add_string(profile, OTHER_VALUE);
}

static void bound_thread(struct go_labels *labels, struct profile *profile, struct thread *thread)
{
    AUTO_FREE char *pool = without_numbers(profile_string(profile, thread->name));
    uint32_t name = thread->name == thread->process_name ? thread->name : profile_add_string(profile, pool);
    thread->name = bound(&labels->threads, profile, name, false);
    thread->process_name = bound(&labels->processes, profile, thread->process_name, profile->merges_programs);
    thread->cgroup = bound(&labels->cgroups, profile, thread->cgroup, true);
    thread->pid = thread->tid = 0;
}

void go_labels_bound(struct go_labels *labels, struct profile *profile)
{
    /* Only threads with samples are sent, so only they use up values. */
    AUTO_FREE bool *is_done = must_zalloc(profile->threads.count * sizeof *is_done);
    HOLD_MUTEX(&labels->lock);
    ARRAY_EACH(sample, &profile->samples) {
        if (!TAKE_VALUE(is_done[sample->thread], true))
            bound_thread(labels, profile, &profile->threads.items[sample->thread]);
    }
    ARRAY_EACH(change, &profile->heap.changes) {
        if (!TAKE_VALUE(is_done[change->thread], true))
            bound_thread(labels, profile, &profile->threads.items[change->thread]);
    }
    ARRAY_EACH(lock, &profile->locks) {
        lock->name = bound(&labels->locks, profile, lock->name, false);
    }
}
