#include "sampler/pipeline/task_samples.h"

#include <inttypes.h>

#include "base/memory.h"
#include "sampler/pipeline/thread_naming.h"

static void push_items(struct sample_maker *maker, const struct process_image *image, struct runtime_item *items,
                       size_t count, struct stack_builder *builder)
{
    enum runtime_id id = RUNTIME_NONE + 1;
    while (runtimes[id] != image->runtime.binary->runtime)
        id++;
    struct capture frames = {.runtime_items = {items, count, count}};
    runtimes[id]->push_frames(maker->stacks->runtime_frames[id], &frames, NULL, builder);
}

/* `dump` shows a task's stack with no marker. */
static struct stack_builder build(struct sample_maker *maker, struct process_image *image, const struct task *task)
{
    struct stack_builder builder = {.space = &image->space};
    if (!maker->sampling->is_single_sweep)
        namer_push_marker(&maker->stacks->namer, task->kind->marker, &builder);
    if (task->is_truncated)
        namer_push_marker(&maker->stacks->namer, FRAME_NAME_TRUNCATED, &builder);
    push_items(maker, image, task->items.items, task->items.count, &builder);
    return builder;
}

/* A task whose loop is not running is put down to the main thread. */
static pid_t find_thread(const struct process_image *image, uint64_t pthread)
{
    MAP_EACH(entry, &image->threads) {
        const struct known_thread *thread = entry->pointer;
        if (pthread && thread->pthread == pthread && !thread->has_gone &&
            thread->seen_ns + NS_PER_S > host_now_ns(image->host))
            return (pid_t)entry->key;
    }
    return image->pid;
}

static void add_sample(struct sample_maker *maker, struct process_image *image, pid_t tid, uint64_t ts_ns,
                       const struct task *task)
{
    struct profile *profile = maker->profile;
    struct known_thread *thread = process_image_thread(image, tid);
    if (!thread->is_wanted)
        return;
    struct stack_builder builder = build(maker, image, task);
    profile->tallies[TALLY_TRUNCATED] += task->is_truncated * task->weight;
    profile->tallies[TALLY_UNNAMED] += builder.has_unnamed * task->weight;
    if (profile->has_timeline)
        ts_ns = thread->sampled_ns = ts_ns > thread->sampled_ns ? ts_ns : thread->sampled_ns;
    struct sample sample = {
        .ts_ns = ts_ns,
        .weight = (double)task->weight,
        .thread = process_image_thread_entry(image, profile, maker->processes->threads->keeps_apart ? tid : 0),
        .stack = builder.stack,
        .state = task->state == TASK_READY ? THREAD_RUNNABLE : THREAD_SLEEPING,
        .task = profile->has_timeline ? profile_add_string(profile, task->name) : STRING_EMPTY,
        .is_suspended = true,
    };
    profile_add_sample(profile, &sample);
}

void task_samples_add(struct sample_maker *maker, struct process_image *image, struct event *event)
{
    struct task_report *report = &event->tasks;
    if (!image || !image->runtime.binary)
        return;
    if (maker->sampling->is_single_sweep) {
        ARRAY_EACH(task, &report->list) {
            struct stack_builder own = {.space = &image->space};
            push_items(maker, image, task->items.items, task->own_count, &own);
            task->own_stack = own.stack;
            task->stack = build(maker, image, task).stack;
        }
        return;
    }
    uint64_t lost_weight = report->torn_weight + report->unlisted_weight + report->dropped_weight;
    maker->has_seen_task |= report->list.count || lost_weight;
    maker->has_thinned_tasks_out |= report->is_thinned_out;
    maker->torn_task_weight += report->torn_weight;
    maker->unlisted_task_weight += report->unlisted_weight;
    maker->profile->tallies[TALLY_LOST] += lost_weight;
    uint64_t pthread = 0;
    pid_t tid = image->pid;
    ARRAY_EACH(task, &report->list) {
        if (TAKE_VALUE(pthread, task->pthread) != task->pthread)
            tid = find_thread(image, task->pthread);
        if (!process_image_thread(image, tid)->naming_due_ns)
            thread_naming_update(maker->processes, image, tid, NULL, event->ts_ns);
        add_sample(maker, image, tid, event->ts_ns, task);
    }
}

/* The stack that ends in the task's outermost frame, or STACK_EMPTY. Native frames and markers may lie in between, so
 * it is found by its frame and not by its depth. */
static uint32_t find_task_root(struct sample_maker *maker, struct process_image *image, struct capture *capture,
                               uint32_t stack)
{
    const struct profile *profile = maker->profile;
    struct runtime_item *root = NULL;
    uint32_t count = 0, wanted = capture->task->running_count ?: UINT32_MAX;
    ARRAY_EACH(item, &capture->runtime_items) {
        if (item->kind == ITEM_FRAME && count++ < wanted)
            root = item;
    }
    struct stack_builder alone = {.space = &image->space};
    push_items(maker, image, root, root != NULL, &alone);
    uint32_t found = STACK_EMPTY;
    for (; alone.stack != STACK_EMPTY && stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller)
        if (profile->stacks.items[stack].frame == profile->stacks.items[alone.stack].frame)
            found = stack;
    return found;
}

/* Puts the frames of `stack`, from those of `root` on, above `base`. */
static uint32_t graft(struct profile *profile, uint32_t stack, uint32_t root, uint32_t base)
{
    AUTO_FREE ARRAY(uint32_t) frames = {0};
    for (; stack >= root; stack = profile->stacks.items[stack].caller)
        ARRAY_PUSH(&frames, profile->stacks.items[stack].frame);
    while (frames.count)
        base = profile_add_stack(profile, base, frames.items[--frames.count]);
    return base;
}

void task_samples_place(struct sample_maker *maker, struct process_image *image, struct capture *capture,
                        struct made_stack *made)
{
    struct task *task = capture->task;
    if (maker->profile->has_timeline || maker->tasks->are_named)
        made->task = profile_add_string(maker->profile, task->name);
    uint32_t root =
        maker->tasks->are_sampled && image->runtime.binary ? find_task_root(maker, image, capture, made->stack) : 0;
    if (root == STACK_EMPTY)
        return;
    struct stack_builder base = build(maker, image, task);
    task->stack = graft(maker->profile, made->stack, root, base.stack);
    if (maker->sampling->is_single_sweep) {
        task->own_stack = graft(maker->profile, made->stack, root, STACK_EMPTY);
        return;
    }
    maker->has_seen_task = true;
    maker->late_task_weight += task->is_late * capture->weight;
    made->stack = task->stack;
    made->has_unnamed |= base.has_unnamed;
    made->is_truncated = task->is_truncated || (made->is_truncated && !task->running_count);
}

void task_samples_add_notes(struct sample_maker *maker)
{
    struct profile *profile = maker->profile;
    if (!maker->tasks->are_sampled || maker->sampling->is_single_sweep)
        return;
    if (!maker->has_seen_task) {
        profile_add_note(profile, "No tasks were found, so only threads were sampled. If the target's children have "
                                  "the tasks, add --subprocesses.");
        return;
    }
    profile_add_note(profile, "Each task has its full weight, under the task that awaits it. A handler's width is its "
                              "latency, or more where its children run at once.");
    if (maker->has_thinned_tasks_out)
        profile_add_note(profile, "There were too many tasks to read each at every tick. They were read at random "
                                  "ticks, idle ones least often, and weigh that much more.");
    if (maker->late_task_weight)
        profile_add_note(profile,
                         "In %" PRIu64
                         " samples, a running task moved on before its parents were read. It is under those "
                         "that its function's other tasks had, or under " FRAME_NAME_TRUNCATED " if they differ.",
                         maker->late_task_weight);
    if (maker->torn_task_weight)
        profile_add_note(profile, "%" PRIu64 " samples of tasks count as lost, as those changed while they were read.",
                         maker->torn_task_weight);
    if (maker->unlisted_task_weight)
        profile_add_note(profile, "About %" PRIu64 " samples of tasks count as lost, as those were not found in time.",
                         maker->unlisted_task_weight);
}
