#include "sampler/capture/followed.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

void followed_deinit(struct followed *followed)
{
    while (followed->processes.count)
        followed_remove(followed, followed->processes.count - 1);
    free(followed->processes.items);
    map_deinit(&followed->by_pid);
    if (followed->crowd)
        crowd_close(followed->crowd);
    free(followed->crowd);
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

/* False if it has gone. */
static bool update_cpu(const struct followed *followed, struct followed_process *process)
{
    uint64_t own_ns = proc_cpu_time_ns(process->pid);
    uint64_t children_ns = MAX(process->stat.children_cpu_ns, process->ended_children_cpu_ns);
    if (own_ns)
        process->cpu_ns = own_ns + (followed->includes_children ? children_ns : 0);
    return own_ns;
}

struct followed_process *followed_add(struct followed *followed, pid_t pid, bool is_root)
{
    struct followed_process *process =
        MUST_COPY((struct followed_process){.pid = pid, .is_root = is_root, .reader_tid = pid});
    process->stat_fd = followed->is_lazy ? -1 : proc_keep_if_plenty(proc_open_stat(pid));
    process->may_have_ended = !read_stat(process) || process->stat.flags & PF_EXITING;
    process->ended_children_cpu_ns = process->stat.children_cpu_ns;
    /* The process began before we were counting, for example while perfspy was suspended. */
    if (followed->counts_cpu && !followed->crowd && followed->is_counting &&
        process->stat.start_ticks + 1 < followed->counting_since_ticks && update_cpu(followed, process))
        followed->baseline_cpu_ns += process->cpu_ns;
    ARRAY_PUSH(&followed->processes, process);
    map_put_pointer(&followed->by_pid, (uint64_t)pid, process);
    return process;
}

void followed_add_descendants(struct followed *followed)
{
    AUTO_FREE pid_list children = {0};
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
    lock_table_deinit(&process->locks);
    task_sampler_free(process->tasks);
    close_pointee(&process->stat_fd);
    free(process);
}

static void pass_on_cpu(struct followed *followed, struct followed_process *process)
{
    struct followed_process *parent = process->is_root ? NULL : followed_find(followed, process->stat.parent);
    *(parent && !parent->has_passed_on_cpu ? &parent->ended_children_cpu_ns : &followed->departed_cpu_ns) +=
        process->cpu_ns;
    process->has_passed_on_cpu = true;
}

static uint64_t total_cpu_ns(struct followed *followed)
{
    if (followed->crowd)
        return followed->counts_cpu * crowd_cpu_ns(followed->crowd);
    uint64_t total = 0;
    /* Children first, so that one that has ended is in its parent's time at once. */
    for (size_t i = followed->counts_cpu ? followed->processes.count : 0; i-- > 0;) {
        struct followed_process *process = followed->processes.items[i];
        if (process->has_passed_on_cpu)
            continue;
        if (update_cpu(followed, process) && !process->died_ns)
            total += process->cpu_ns;
        else
            pass_on_cpu(followed, process);
    }
    return total + followed->departed_cpu_ns;
}

/* The time of a child that ended earlier reaches its parent only when that waits for it. */
static void count_zombies(struct followed *followed, struct followed_process *parent)
{
    AUTO_FREE pid_list children = {0};
    proc_list_children(parent->pid, &children);
    parent->ended_children_cpu_ns = parent->stat.children_cpu_ns;
    ARRAY_EACH(child, &children) {
        const struct followed_process *known = followed_find(followed, *child);
        struct proc_stat stat;
        if ((!known || known->has_passed_on_cpu) && proc_read_stat(*child, &stat) && proc_has_exited(&stat))
            parent->ended_children_cpu_ns += proc_cpu_time_ns(*child) + stat.children_cpu_ns;
    }
}

void followed_check_all(struct followed *followed)
{
    uint64_t now_ns = clock_now_ns();
    ARRAY_EACH(entry, &followed->processes) {
        struct followed_process *process = *entry;
        /* A main thread that has exited leaves the others to run on. */
        if (!followed->is_lazy || process->may_have_ended)
            process->may_have_ended = !followed_check(process, now_ns) || process->stat.flags & PF_EXITING;
    }
}

void followed_start_counting(struct followed *followed)
{
    followed_check_all(followed);
    ARRAY_EACH(process, &followed->processes) {
        if (followed->counts_cpu && followed->includes_children)
            count_zombies(followed, *process);
    }
    followed->baseline_cpu_ns = total_cpu_ns(followed) - followed->used_cpu_ns;
    followed->counting_since_ticks = clock_read_ns(CLOCK_BOOTTIME) / proc_tick_ns();
    followed->is_counting = true;
}

void followed_stop_counting(struct followed *followed)
{
    followed_check_all(followed);
    followed_count_cpu(followed);
    followed->is_counting = false;
}

void followed_count_cpu(struct followed *followed)
{
    uint64_t total = total_cpu_ns(followed);
    if (followed->is_counting && total > followed->baseline_cpu_ns + followed->used_cpu_ns)
        followed->used_cpu_ns = total - followed->baseline_cpu_ns;
}
