#include "sampler/inspect_tasks.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

/* `tid` is 0 unless the task is from that thread's capture. */
static void add_task(struct inspection *inspection, pid_t pid, pid_t tid, const struct task *task)
{
    /* A suspended greenlet can be in compiled code alone, and is listed with no frames. */
    if (task->stack == STACK_EMPTY && task->state == TASK_RUNNING)
        return;
    struct inspected_task added = {
        .pid = pid,
        .tid = tid,
        .kind = task->kind->name,
        .plural = task->kind->plural,
        .state = task->state == TASK_RUNNING ? "running"
                 : task->state == TASK_READY ? "ready"
                                             : "waiting",
        .name = profile_add_string(&inspection->profile, task->name),
        .awaits = profile_add_string(&inspection->profile, task->awaits),
        .stack = task->stack,
        .own_stack = task->own_stack,
        .id = task->id,
        .pthread = task->pthread,
    };
    ARRAY_PUSH(&inspection->tasks, added);
}

void inspection_add_tasks(struct inspection *inspection, const struct event *event)
{
    if (event->type == EVENT_CAPTURE) {
        if (event->capture.task)
            add_task(inspection, event->pid, event->tid, event->capture.task);
        return;
    }
    const struct task_report *report = &event->tasks;
    ARRAY_EACH(task, &report->list) {
        add_task(inspection, event->pid, 0, task);
    }
    if (report->torn_count)
        profile_add_note(&inspection->profile,
                         "%" PRIu64 " of the %s of process %d changed each time they were read, and are left out.",
                         report->torn_count, report->kind->plural, event->pid);
    if (report->unlisted_count || report->dropped_weight)
        profile_add_note(&inspection->profile,
                         "%" PRIu64 " of the %s of process %d were not found or read in time, and are left out.",
                         report->unlisted_count + report->dropped_weight, report->kind->plural, event->pid);
}

static uint64_t key_of(pid_t pid, uint64_t address)
{
    return hash_u64((uint64_t)pid) + address;
}

static int compare_tasks(const void *a, const void *b, void *profile)
{
    const struct inspected_task *first = a, *second = b;
    return inspected_task_compare_place(first, second)
               ?: strverscmp(profile_string(profile, first->name), profile_string(profile, second->name));
}

void inspection_settle_tasks(struct inspection *inspection, bool are_threads_chosen)
{
    CLEANUP(map_deinit) struct map tids = {0};
    ARRAY_EACH(thread, &inspection->threads) {
        const struct thread *identity = &inspection->profile.threads.items[thread->sample.thread];
        if (thread->pthread)
            map_put(&tids, key_of(identity->pid, thread->pthread), (uint64_t)identity->tid);
        if (identity->tid == identity->pid)
            map_put(&tids, key_of(identity->pid, 0), (uint64_t)identity->tid);
    }
    /* A task that a thread was caught running is in the listing too, as it was a moment later. */
    CLEANUP(map_deinit) struct map captured = {0};
    ARRAY_EACH(task, &inspection->tasks) {
        if (task->tid && task->id)
            map_put(&captured, key_of(task->pid, task->id), true);
    }
    ARRAY_KEEP(task, &inspection->tasks, task->tid || !map_get(&captured, key_of(task->pid, task->id)));
    ARRAY_EACH(task, &inspection->tasks) {
        task->tid = task->tid ?: (pid_t)map_get(&tids, key_of(task->pid, task->pthread)) ?: are_threads_chosen ? 0 : task->pid;
    }
    ARRAY_KEEP(task, &inspection->tasks, task->tid);
    if (inspection->tasks.count)
        qsort_r(inspection->tasks.items, inspection->tasks.count, sizeof *inspection->tasks.items, compare_tasks,
                &inspection->profile);
}
