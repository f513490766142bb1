#include "sampler/target/offspring.h"

#include "base/map.h"
#include "base/memory.h"

uint64_t offspring_cpu_ns(const pid_list *pids)
{
    AUTO_FREE pid_list family = {0};
    CLEANUP(map_deinit) struct map counted = {0};
    ARRAY_EXTEND(&family, pids->items, pids->count);
    uint64_t total_ns = 0;
    for (size_t i = 0; i < family.count; i++) {
        pid_t pid = family.items[i];
        struct proc_stat stat;
        if (!map_add(&counted, (uint64_t)pid) || !proc_read_stat(pid, &stat))
            continue;
        total_ns += stat.children_cpu_ns + (i < pids->count ? 0 : stat.cpu_ns);
        proc_list_children(pid, &family);
    }
    return total_ns;
}
