#include "sampler/followed.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

void followed_deinit(struct followed *followed)
{
    while (followed->processes.count)
        followed_remove(followed, followed->processes.count - 1);
    free(followed->processes.items);
    map_deinit(&followed->by_pid);
    *followed = (struct followed){0};
}

static bool read_stat(struct followed_process *process)
{
    if (process->stat_fd >= 0)
        return proc_reread_stat(process->stat_fd, &process->stat);
    /* With no descriptor to hold on to, only its start tells it from a later process with the same pid. */
    struct proc_stat stat;
    errno = 0;
    if (!proc_read_stat(process->pid, &stat))
        return errno == EMFILE;
    if (process->stat.state && stat.start_ticks != process->stat.start_ticks)
        return false;
    process->stat = stat;
    return true;
}

struct followed_process *followed_add(struct followed *followed, pid_t pid, bool is_root)
{
    struct followed_process *process = must_alloc(sizeof *process);
    *process =
        (struct followed_process){.pid = pid, .is_root = is_root, .stat_fd = proc_keep_if_plenty(proc_open_stat(pid))};
    process->reader_tid = pid;
    read_stat(process);
    ARRAY_PUSH(&followed->processes, process);
    map_put_pointer(&followed->by_pid, (uint64_t)pid, process);
    return process;
}

void followed_add_descendants(struct followed *followed)
{
    pid_list children = {0};
    for (size_t i = 0; i < followed->processes.count; i++) {
        children.count = 0;
        proc_list_children(followed->processes.items[i]->pid, &children);
        ARRAY_EACH(child, &children) {
            /* perfspy is among them when it profiles the shell that started it. */
            struct proc_stat stat;
            if (!followed_find(followed, *child) && *child != getpid() && proc_read_stat(*child, &stat) &&
                !proc_has_exited(&stat))
                followed_add(followed, *child, false);
        }
    }
    free(children.items);
}

struct followed_process *followed_find(const struct followed *followed, pid_t pid)
{
    return map_get_pointer(&followed->by_pid, (uint64_t)pid);
}

bool followed_check(struct followed_process *process, uint64_t now_ns)
{
    if (!process->died_ns && (!read_stat(process) || proc_has_exited(&process->stat)))
        process->died_ns = now_ns;
    process->reader_tid = process->stat.state == 'Z' ? proc_live_thread(process->pid) : process->pid;
    return !process->died_ns;
}

void followed_remove(struct followed *followed, size_t index)
{
    struct followed_process **slot = &followed->processes.items[index], *process = *slot;
    memmove(slot, slot + 1, (--followed->processes.count - index) * sizeof(struct followed_process *));
    if (followed_find(followed, process->pid) == process)
        map_remove(&followed->by_pid, (uint64_t)process->pid);
    /* A descendant's time passes to the parent that waits for it. */
    if (process->is_root)
        followed->departed_cpu_ns += process->cpu_ns;
    lock_table_deinit(&process->locks);
    close_pointee(&process->stat_fd);
    free(process);
}

static uint64_t total_cpu_ns(struct followed *followed)
{
    uint64_t total = followed->departed_cpu_ns;
    ARRAY_EACH(entry, &followed->processes) {
        struct followed_process *process = *entry;
        if (!followed->counts_cpu || (process->died_ns && !process->is_root))
            continue;
        uint64_t cpu_ns = proc_cpu_time_ns(process->pid);
        if (cpu_ns)
            process->cpu_ns = cpu_ns + (followed->includes_children ? process->stat.children_cpu_ns : 0);
        if (cpu_ns || process->is_root)
            total += process->cpu_ns;
    }
    return total;
}

void followed_start_counting(struct followed *followed)
{
    followed->baseline_cpu_ns = total_cpu_ns(followed) - followed->used_cpu_ns;
    followed->is_counting = true;
}

void followed_stop_counting(struct followed *followed)
{
    uint64_t now_ns = clock_now_ns();
    ARRAY_EACH(process, &followed->processes) {
        followed_check(*process, now_ns);
    }
    followed_count_cpu(followed);
    followed->is_counting = false;
}

void followed_count_cpu(struct followed *followed)
{
    uint64_t total = total_cpu_ns(followed);
    if (followed->is_counting && total > followed->baseline_cpu_ns + followed->used_cpu_ns)
        followed->used_cpu_ns = total - followed->baseline_cpu_ns;
}
