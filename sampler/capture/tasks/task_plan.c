#include "sampler/capture/tasks/task_plan.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

#define IDLE_AFTER_NS NS_PER_S

enum {
    MAX_WINDOW = 1 << 20,
    COMPARED_AT_ONCE = 64,
    MAX_ABSENCES = 6,
    MAX_PLANNED = 1 << 20, /* Beyond this, ids that have left the listing are forgotten at once. */
    MIN_CROWD = 64,
    SURVEY_PACE = 16,       /* In allowances. */
    MAX_SURVEYED = 1 << 15, /* In a whole recording. */
};

static void set_habit(struct task_plan *plan, struct planned_task *task, enum task_habit habit)
{
    plan->habit_counts[TAKE_VALUE(task->habit, habit)]--;
    plan->habit_counts[habit]++;
}

static void set_signature(struct task_plan *plan, struct planned_task *task, uint64_t signature)
{
    uint64_t earlier = TAKE_VALUE(task->signature, signature), count = map_get(&plan->crowds, earlier);
    if (count > 1)
        map_put(&plan->crowds, earlier, count - 1);
    else if (count)
        map_remove(&plan->crowds, earlier);
    map_increase(&plan->crowds, signature, signature != 0);
}

static void add_listing(struct task_plan *plan, uint64_t id)
{
    uint64_t position = map_get(&plan->positions, id);
    if (!position) {
        ARRAY_PUSH(&plan->tasks, (struct planned_task){.id = id, .changed_ns = plan->now_ns, .is_read = true});
        ARRAY_PUSH(&plan->due_looks, plan->look);
        position = plan->tasks.count;
        map_put(&plan->positions, id, position);
        plan->habit_counts[HABIT_BUSY]++;
    }
    struct planned_task *task = &plan->tasks.items[position - 1];
    /* If it did not just move, this is a new task with the id of an old one. */
    if (!task->listings++ && task->delisted_look != plan->look)
        task->changed_ns = plan->now_ns;
    task->absences = 0;
}

static void remove_listing(struct task_plan *plan, uint64_t id)
{
    struct planned_task *task = &plan->tasks.items[map_get(&plan->positions, id) - 1];
    task->listings--;
    task->delisted_look = plan->look;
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
                remove_listing(plan, old_id);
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
    plan->habit_counts[task->habit]--;
    set_signature(plan, task, 0);
    map_remove(&plan->positions, task->id);
    plan->due_looks.items[index] = plan->due_looks.items[--plan->due_looks.count];
    *task = plan->tasks.items[--plan->tasks.count];
    if (index < plan->tasks.count)
        map_put(&plan->positions, task->id, index + 1);
}

static uint32_t window_for(double count, double allowance)
{
    return count <= allowance ? 1 : (uint32_t)fmin(ceil(count / allowance), MAX_WINDOW);
}

/* Each habit has its share of the allowance. What one does not need goes to the first that does. */
static void choose_windows(const struct task_plan *plan, double allowance, uint32_t windows[HABIT_COUNT])
{
    static const double shares[HABIT_COUNT] = {[HABIT_BUSY] = 0.65, [HABIT_ALONE] = 0.15, [HABIT_IN_CROWD] = 0.2};
    double spare = 0;
    for (int i = 0; i < HABIT_COUNT; i++)
        spare += fmax(shares[i] * allowance - (double)plan->habit_counts[i], 0);
    for (int i = 0; i < HABIT_COUNT; i++) {
        double count = (double)plan->habit_counts[i], own = shares[i] * allowance;
        double extra = fmin(fmax(count - own, 0), spare);
        windows[i] = (double)plan->tasks.count <= allowance ? 1 : window_for(count, own + extra);
        spare -= extra;
    }
}

/* `draw` is from 0 up to 1. */
static void open_window(struct task_plan *plan, size_t index, uint32_t window, double draw)
{
    struct planned_task *task = &plan->tasks.items[index];
    task->is_read = false;
    task->window = window;
    task->window_end = plan->look + window;
    plan->due_looks.items[index] = plan->look + MIN((uint32_t)(draw * window), window - 1);
}

/* Steps of the golden ratio from a random start spread the readings evenly, so a crowd's weight hardly varies. */
static double next_draw(struct task_plan *plan)
{
    plan->random += HASH_GOLDEN_RATIO;
    return ldexp((double)(plan->random >> 11), -53);
}

/* The tasks from `first` on are new. Neighbours in the listing are read together, as they share pages. */
static void survey(struct task_plan *plan, size_t first, double allowance)
{
    size_t count = plan->tasks.count - first;
    if ((double)count <= allowance * (plan->look == 1 ? 1 : SURVEY_PACE))
        return;
    bool is_affordable = plan->surveyed_count + count <= MAX_SURVEYED;
    if (!is_affordable && plan->look > 1)
        return;
    plan->surveyed_count += is_affordable ? count : 0;
    double start = next_draw(plan);
    for (size_t i = 0; i < count; i++) {
        plan->tasks.items[first + i].changed_ns = 0;
        set_habit(plan, &plan->tasks.items[first + i], HABIT_IN_CROWD);
        if (is_affordable)
            open_window(plan, first + i, window_for((double)count, allowance * SURVEY_PACE),
                        fmod(start + (double)i / (double)count, 1));
    }
}

static enum task_habit habit_of(const struct task_plan *plan, const struct planned_task *task)
{
    if (!task->listings || (task->changed_ns && plan->now_ns < task->changed_ns + IDLE_AFTER_NS))
        return HABIT_BUSY;
    return !task->signature || map_get(&plan->crowds, task->signature) >= MIN_CROWD ? HABIT_IN_CROWD : HABIT_ALONE;
}

void task_plan_look(struct task_plan *plan, const task_id_list *ids, double allowance, uint64_t now_ns,
                    planned_task_list *due)
{
    plan->look++;
    plan->now_ns = now_ns;
    plan->random = plan->random ?: hash_u64(now_ns);
    for (size_t i = plan->tasks.count; plan->tasks.count > MAX_PLANNED && i-- > 0;)
        if (!plan->tasks.items[i].listings)
            remove_task(plan, i);
    size_t known_count = plan->tasks.count;
    follow_listing(plan, ids);
    survey(plan, known_count, allowance);
    /* All whose windows end are sorted first, as how many have each habit decides the next windows. */
    plan->attended.count = 0;
    for (size_t i = 0; i < plan->tasks.count; i++) {
        if (plan->due_looks.items[i] != plan->look)
            continue;
        struct planned_task *task = &plan->tasks.items[i];
        if (task->is_read && !task->listings && (!plan->reuses_ids || task->absences++ == MAX_ABSENCES)) {
            remove_task(plan, i--);
            continue;
        }
        if (task->is_read)
            set_habit(plan, task, habit_of(plan, task));
        ARRAY_PUSH(&plan->attended, (uint32_t)i);
    }

    uint32_t windows[HABIT_COUNT];
    choose_windows(plan, allowance, windows);
    size_t busy_due = due->count = 0;
    ARRAY_EACH(index, &plan->attended) {
        struct planned_task *task = &plan->tasks.items[*index];
        if (task->is_read)
            open_window(plan, *index, windows[task->habit], next_draw(plan));
        if (plan->due_looks.items[*index] != plan->look)
            continue;
        task->is_read = true;
        plan->due_looks.items[*index] = task->window_end;
        if (!task->listings && !plan->reuses_ids)
            continue;
        ARRAY_PUSH(due, task);
        /* A busy task may soon end, and one that has is missed. */
        if (task->habit == HABIT_BUSY) {
            due->items[due->count - 1] = due->items[busy_due];
            due->items[busy_due++] = task;
        }
    }
}

void task_plan_note(struct task_plan *plan, struct planned_task *task, uint64_t signature)
{
    if (task->signature == (signature | 1))
        return;
    if (task->signature)
        task->changed_ns = plan->now_ns;
    set_signature(plan, task, signature | 1);
}

void task_plan_deinit(struct task_plan *plan)
{
    free(plan->tasks.items);
    free(plan->due_looks.items);
    free(plan->attended.items);
    free(plan->listed.items);
    map_deinit(&plan->positions);
    map_deinit(&plan->crowds);
}
