#include "render/export/pprof_samples.h"

#include <string.h>

#include "base/memory.h"

static int compare_strings(const struct profile *profile, uint32_t a, uint32_t b)
{
    return a == b ? 0 : strcmp(profile_string(profile, a), profile_string(profile, b));
}

static int compare_locks(const struct profile *profile, uint32_t a, uint32_t b)
{
    return compare_strings(profile, profile->locks.items[a].name, profile->locks.items[b].name);
}

static int compare_lock_sets(const struct profile *profile, uint32_t a, uint32_t b)
{
    const struct lock_set_node *sets = profile->lock_sets.items;
    for (; a != LOCK_SET_EMPTY && b != LOCK_SET_EMPTY; a = sets[a].rest, b = sets[b].rest) {
        int order = compare_locks(profile, sets[a].lock, sets[b].lock);
        if (order)
            return order;
    }
    return COMPARE(a, b);
}

static int compare_samples(const void *first, const void *second, void *context)
{
    const struct profile *profile = context;
    const struct pprof_sample *a = first, *b = second;
    const struct thread *a_thread = &profile->threads.items[a->like->thread];
    const struct thread *b_thread = &profile->threads.items[b->like->thread];
    int order = COMPARE(a->node, b->node);
    order = order ?: COMPARE(a_thread->pid, b_thread->pid);
    order = order ?: COMPARE(a_thread->tid, b_thread->tid);
    order = order ?: compare_strings(profile, a_thread->name, b_thread->name);
    order = order ?: compare_strings(profile, a_thread->process_name, b_thread->process_name);
    order = order ?: COMPARE(a->like->state, b->like->state);
    order = order ?: compare_locks(profile, a->like->lock, b->like->lock);
    order = order ?: compare_locks(profile, a->like->waits_for, b->like->waits_for);
    return order ?: compare_lock_sets(profile, a->like->held, b->like->held);
}

pprof_sample_list pprof_samples_merge(const struct profile *profile, const struct view *view)
{
    /* Merging by ids first leaves few to sort. */
    pprof_sample_list list = {0};
    struct interner kinds = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        const uint32_t kind[] = {view->sample_nodes[i], sample->thread,    sample->state,
                                 sample->lock,          sample->waits_for, sample->held};
        uint32_t index = interner_add(&kinds, kind, sizeof kind);
        if (index >= list.count)
            ARRAY_PUSH(&list, (struct pprof_sample){view->sample_nodes[i], sample, sample->weight});
        else
            list.items[index].weight += sample->weight;
    }
    interner_deinit(&kinds);
    if (!list.count)
        return list;

    qsort_r(list.items, list.count, sizeof *list.items, compare_samples, (void *)profile);
    struct pprof_sample *last = list.items;
    for (size_t i = 1; i < list.count; i++) {
        if (compare_samples(last, &list.items[i], (void *)profile) == 0)
            last->weight += list.items[i].weight;
        else
            *++last = list.items[i];
    }
    list.count = (size_t)(last - list.items) + 1;
    return list;
}
