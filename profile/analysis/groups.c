#include "profile/analysis/groups.h"

#include "base/memory.h"

static int compare_groups(const void *first, const void *second)
{
    const struct group_total *a = first, *b = second;
    return COMPARE(b->total, a->total) ?: strcmp(a->name, b->name);
}

group_total_list groups_rank(const struct profile *profile, enum grouping grouping)
{
    group_total_list groups = {0};
    CLEANUP(map_deinit) struct map places = {0};
    CLEANUP(map_deinit) struct map processes = {0};
    ARRAY_EACH(sample, &profile->samples) {
        const struct thread *thread = &profile->threads.items[sample->thread];
        uint32_t name = grouping == GROUP_BY_PROGRAM ? thread->process_name : thread->cgroup;
        if (name == STRING_EMPTY || sample->is_suspended)
            continue;
        struct group_total *group =
            MAP_ITEM(&places, name, &groups, (struct group_total){.name = profile_string(profile, name)});
        group->total += sample->weight;
        group->running += sample->state == THREAD_RUNNING ? sample->weight : 0;
        group->process_count += map_add(&processes, map_key_of_pair(name, (uint32_t)thread->pid));
    }
    ARRAY_SORT(&groups, compare_groups);
    return groups;
}
