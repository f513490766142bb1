#include "sampler/pipeline/ledgers/resident.h"

#include <sys/param.h>

void resident_ledger_deinit(struct resident_ledger *ledger)
{
    map_deinit(&ledger->first_bytes);
    map_deinit(&ledger->last_bytes);
}

void resident_ledger_add(struct resident_ledger *ledger, const struct event *event)
{
    struct profile *profile = ledger->profile;
    uint64_t pid = (uint64_t)event->pid, bytes = event->resident_bytes, last_bytes = map_get(&ledger->last_bytes, pid);
    /* A launched command begins with nothing. Any other process has memory from before, or from its parent. */
    if (!last_bytes && !scope_launched(ledger->scope, event->pid))
        map_put(&ledger->first_bytes, pid, last_bytes = bytes);
    map_put(&ledger->last_bytes, pid, bytes);
    profile->net_growth_bytes += (int64_t)(bytes - last_bytes);
    profile->peak_growth_bytes = MAX(profile->peak_growth_bytes, profile->net_growth_bytes);
    if (!profile->has_timeline)
        return;
    struct event_label label = {.name = profile_add_string(profile, COUNTER_NAME_RESIDENT),
                                .category = profile_add_string(profile, CATEGORY_MEMORY)};
    ARRAY_PUSH(&profile->counters, (struct counter_value){.ts_ns = MAX(event->ts_ns, profile->start_ns),
                                                          .value = (double)bytes,
                                                          .label = label,
                                                          .pid = event->pid});
}

void resident_ledger_close(struct resident_ledger *ledger, const struct event *event)
{
    uint64_t pid = (uint64_t)event->pid;
    /* A child that exits gives back what it grew by. A root's growth is kept, or every leak would read as 0 once the
     * program ended. */
    if (!scope_has_root(ledger->scope, event->pid))
        ledger->profile->net_growth_bytes -=
            (int64_t)(map_get(&ledger->last_bytes, pid) - map_get(&ledger->first_bytes, pid));
    map_remove(&ledger->first_bytes, pid);
    map_remove(&ledger->last_bytes, pid);
}
