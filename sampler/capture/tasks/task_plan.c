#include "sampler/capture/tasks/task_plan.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

#define IDLE_AFTER_NS (250 * NS_PER_MS)

enum {
    MAX_WINDOW = 1 << 20,
    COMPARED_AT_ONCE = 64,
};

static void set_busy(struct task_plan *plan, struct planned_task *task, bool is_busy)
{
    plan->busy_count += (size_t)is_busy - task->is_busy;
    task->is_busy = is_busy;
}

static void add_listing(struct task_plan *plan, uint64_t id)
{
    uint64_t position = map_get(&plan->positions, id);
    if (!position) {
        ARRAY_PUSH(&plan->tasks, (struct planned_task){.id = id, .window_end = plan->look, .is_read = true});
        ARRAY_PUSH(&plan->due_looks, plan->look);
        position = plan->tasks.count;
        map_put(&plan->positions, id, position);
        if (plan->look > 1) {
            plan->tasks.items[position - 1].changed_ns = plan->now_ns;
            set_busy(plan, &plan->tasks.items[position - 1], true);
        }
    }
    plan->tasks.items[position - 1].listings++;
}

static void follow_listing(struct task_plan *plan, const task_id_list *ids)
{
    task_id_list *old = &plan->listed;
    while (old->count < ids->count)
        ARRAY_PUSH(old, 0);
    for (size_t start = 0; start < old->count; start += COMPARED_AT_ONCE) {
        size_t end = MIN(start + COMPARED_AT_ONCE, old->count);
        if (end <= ids->count &&
            memcmp(old->items + start, ids->items + start, (end - start) * sizeof *ids->items) == 0)
            continue;
        for (size_t i = start; i < end; i++) {
            uint64_t id = i < ids->count ? ids->items[i] : 0, old_id = TAKE_VALUE(old->items[i], id);
            if (old_id && old_id != id)
                plan->tasks.items[map_get(&plan->positions, old_id) - 1].listings--;
            if (id && old_id != id)
                add_listing(plan, id);
        }
    }
    old->count = ids->count;
}

/* The last task takes its place. */
static void remove_task(struct task_plan *plan, size_t index)
{
    struct planned_task *task = &plan->tasks.items[index];
    set_busy(plan, task, false);
    map_remove(&plan->positions, task->id);
    plan->due_looks.items[index] = plan->due_looks.items[--plan->due_looks.count];
    *task = plan->tasks.items[--plan->tasks.count];
    if (index < plan->tasks.count)
        map_put(&plan->positions, task->id, index + 1);
}

/* Each of the two sorts of task may use half of the allowance, and whatever the other does not need. */
static uint32_t choose_window(const struct task_plan *plan, bool is_busy, double allowance)
{
    double all = (double)plan->tasks.count, busy = (double)plan->busy_count;
    double even = all / allowance;
    double busy_window = fmax(1, fmin(even, busy / (allowance / 2)));
    double window = is_busy ? busy_window : (all - busy) / fmax(allowance - busy / busy_window, 1);
    return even <= 1 ? 1 : (uint32_t)fmin(fmax(ceil(window), 1), MAX_WINDOW);
}

void task_plan_look(struct task_plan *plan, const task_id_list *ids, double allowance, uint64_t now_ns,
                    planned_task_list *due)
{
    plan->look++;
    plan->now_ns = now_ns;
    plan->random = plan->random ?: now_ns;
    follow_listing(plan, ids);
    const uint32_t windows[] = {choose_window(plan, false, allowance), choose_window(plan, true, allowance)};
    size_t busy_due = due->count = 0;
    for (size_t i = 0; i < plan->tasks.count; i++) {
        if (plan->due_looks.items[i] != plan->look)
            continue;
        struct planned_task *task = &plan->tasks.items[i];
        if (task->is_read && !task->listings) {
            remove_task(plan, i--);
            continue;
        }
        if (TAKE_VALUE(task->is_read, false)) {
            task->window = windows[task->is_busy];
            task->window_end = plan->look + task->window;
            plan->due_looks.items[i] += (uint32_t)random_between(&plan->random, 0, task->window) % task->window;
            if (plan->due_looks.items[i] != plan->look)
                continue;
        }
        task->is_read = true;
        plan->due_looks.items[i] = task->window_end;
        if (!task->listings)
            continue;
        ARRAY_PUSH(due, task);
        /* A busy task may soon end, and one that has is missed. */
        if (task->is_busy) {
            due->items[due->count - 1] = due->items[busy_due];
            due->items[busy_due++] = task;
        }
    }
}

void task_plan_note(struct task_plan *plan, struct planned_task *task, uint64_t signature)
{
    uint64_t earlier = TAKE_VALUE(task->signature, signature | 1);
    if (earlier && earlier != task->signature)
        task->changed_ns = plan->now_ns;
    set_busy(plan, task, task->changed_ns && plan->now_ns < task->changed_ns + IDLE_AFTER_NS);
}

void task_plan_deinit(struct task_plan *plan)
{
    free(plan->tasks.items);
    free(plan->due_looks.items);
    free(plan->listed.items);
    map_deinit(&plan->positions);
}
