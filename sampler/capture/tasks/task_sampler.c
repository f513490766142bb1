#include "sampler/capture/tasks/task_sampler.h"

#include <sched.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/capture/tasks/task_plan.h"
#include "sampler/capture/thread_reader.h"

/* Of one CPU, for each process and kind. Listing costs what it costs, so looks are skipped to keep it within its share.
 */
#define LISTING_SHARE 0.01
#define READING_SHARE 0.016

#define FIRST_READING_COST_NS (20 * NS_PER_US)
#define MAX_LOOK_NS (10 * NS_PER_S)
#define MIN_MOVE_INTERVAL_NS (50 * NS_PER_MS)
#define MIN_HINT_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_HINT_INTERVAL_NS NS_PER_S

enum {
    MAX_ATTEMPTS = 4,
    MANY_TASKS = 2048, /* With more, a look waits until its allowance is within the share. */
    MIN_ALLOWANCE = 8, /* Tasks that each look may read, whatever they cost. */
};

/* The tasks of one kind. */
struct population {
    const struct task_kind *kind;
    void *self;
    task_id_list ids;
    struct task_plan plan;
    double listing_cost_ns, reading_cost_ns; /* Moving averages, for a look and for a task. */
    uint32_t owed_weight;                    /* Of the ticks since the last look. */
    const char *problem;                     /* The last that was reported. */
    bool has_pointed_out, has_thinned_out;
};

struct task_sampler {
    ARRAY(struct population) populations;
    struct thread_reader look_reader, capture_reader; /* Each fetches ahead what it needed last time. */
    planned_task_list due;
    uint64_t hint_due_ns, hint_interval_ns, moved_ns;
};

void task_sampler_free(struct task_sampler *sampler)
{
    if (!sampler)
        return;
    ARRAY_EACH(population, &sampler->populations) {
        population->kind->close(population->self);
        free(population->ids.items);
        task_plan_deinit(&population->plan);
    }
    thread_reader_deinit(&sampler->look_reader);
    thread_reader_deinit(&sampler->capture_reader);
    free(sampler->populations.items);
    free(sampler->due.items);
    free(sampler);
}

/* NULL if the process has no runtime yet. */
static struct task_sampler *sampler_of(struct followed_process *process)
{
    if (process->tasks || !process->runtime.binary)
        return process->tasks;
    process->tasks = must_zalloc(sizeof *process->tasks);
    for (const struct task_kind *const *kind = process->runtime.binary->runtime->task_kinds; kind && *kind; kind++)
        ARRAY_PUSH(&process->tasks->populations,
                   (struct population){*kind, (*kind)->open(), .plan.reuses_ids = (*kind)->reuses_ids,
                                       .reading_cost_ns = FIRST_READING_COST_NS});
    return process->tasks;
}

/* The result points to `code`. */
static struct task_reading begin_reading(struct backend_context *context, struct followed_process *process,
                                         struct thread_reader *reader, struct runtime_reading *code)
{
    *code = thread_reader_begin(reader, context);
    code->reads_locals = false;
    remote_cache_begin(code->memory, process->reader_tid);
    return (struct task_reading){&process->runtime,
                                 code,
                                 process->pid,
                                 process->reader_tid,
                                 context->sampling->has_timeline || context->sampling->is_single_sweep ||
                                     context->tasks.are_named,
                                 context->sampling->is_single_sweep,
                                 process->stat.flags & PF_FORKNOEXEC};
}

static void read_task(struct population *population, const struct task_reading *reading, struct task *task)
{
    bool was_suspended = false;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        task_deinit(task);
        population->kind->read(population->self, reading, task);
        if (task->state != TASK_TORN)
            break;
        was_suspended |= task->own_count != 0;
    }
    /* A brief task often ends while it is being read. Its time is then lost, and must be counted so. */
    if (was_suspended && task->state == TASK_ENDED && !reading->is_only_look)
        task->state = TASK_TORN;
}

/* A task that joins others has no samples of its own to get right, and one that loops may be in the same place each
 * time. But the first is then often seen to change, and the second loses nothing by being read seldom. */
static uint64_t signature_of(const struct task *task)
{
    return hash_bytes(task->items.items ?: (const void *)"", task->items.count * sizeof *task->items.items) +
           2 * (uint64_t)task->state;
}

/* A running task is in its thread's sample, and one that joins others is in theirs. */
static bool is_wanted(const struct backend_context *context, const struct task *task)
{
    return task->state == TASK_WAITING || task->state == TASK_READY ||
           (context->sampling->is_single_sweep && (task->state == TASK_JOINING || task->state == TASK_RUNNING));
}

static void read_due(struct backend_context *context, struct task_sampler *sampler, struct population *population,
                     const struct task_reading *reading, struct task_report *report)
{
    uint64_t deadline_ns = clock_now_ns() + MAX_LOOK_NS;
    ARRAY_EACH(entry, &sampler->due) {
        if (clock_now_ns() > deadline_ns) {
            report->unlisted_count++;
            report->unlisted_weight += (uint64_t)(*entry)->window * population->owed_weight;
            continue;
        }
        struct task task = {.kind = population->kind, .id = (*entry)->id};
        read_task(population, reading, &task);
        task.weight = (uint64_t)(*entry)->window * population->owed_weight;
        task_plan_note(&population->plan, *entry, signature_of(&task));
        report->is_thinned_out |= (*entry)->window > 1;
        report->torn_count += task.state == TASK_TORN;
        report->torn_weight += task.state == TASK_TORN ? task.weight : 0;
        if (is_wanted(context, &task))
            ARRAY_PUSH(&report->list, task);
        else
            task_deinit(&task);
    }
}

/* One slow look, such as the first, must not leave the next ones out. */
static void follow_cost(double *average_ns, double cost_ns)
{
    const double pull = 0.1, max_leap = 4, least_ns = 10 * NS_PER_US;
    /* Costly looks are far apart, as while a program imports, so the average must fall quickly once they are over. */
    *average_ns = MIN(*average_ns, MAX(cost_ns * max_leap, *average_ns / 2));
    *average_ns += pull * (MIN(cost_ns, MAX(*average_ns, least_ns) * max_leap) - *average_ns);
}

static void look(struct backend_context *context, struct followed_process *process, struct population *population,
                 const struct task_reading *reading, event_list *events)
{
    struct task_sampler *sampler = process->tasks;
    double span_ns = (double)population->owed_weight * NS_PER_S / context->sampling->rate_hz;
    bool is_over_share = population->plan.tasks.count > MANY_TASKS &&
                         MIN_ALLOWANCE * population->reading_cost_ns > READING_SHARE * span_ns;
    if (population->listing_cost_ns > LISTING_SHARE * span_ns || is_over_share)
        return;
    uint64_t started_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), now_ns = clock_now_ns();
    const char *problem = population->kind->list(population->self, reading, &population->ids);
    if (problem && TAKE_VALUE(population->problem, problem) != problem)
        ARRAY_PUSH(events, event_new_note("%s", problem));
    double allowance = context->sampling->is_single_sweep
                           ? (double)population->ids.count + 1
                           : MAX(READING_SHARE * span_ns / population->reading_cost_ns, MIN_ALLOWANCE);
    task_plan_look(&population->plan, &population->ids, allowance, now_ns, &sampler->due);
    uint64_t listed_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    follow_cost(&population->listing_cost_ns, (double)(listed_ns - started_ns));

    if (sampler->due.count) {
        struct event *event = event_new(EVENT_TASKS, now_ns, process->pid, process->pid);
        event->tasks.kind = population->kind;
        event->tasks.unlisted_count =
            population->kind->count_unlisted ? population->kind->count_unlisted(population->self) : 0;
        event->tasks.unlisted_weight = event->tasks.unlisted_count * population->owed_weight;
        read_due(context, sampler, population, reading, &event->tasks);
        event->tasks.is_thinned_out &= !population->has_thinned_out;
        population->has_thinned_out |= event->tasks.is_thinned_out;
        ARRAY_PUSH(events, event);
        /* A survey's tasks are cheaper each, and would leave the allowance too high. */
        if ((double)sampler->due.count < 2 * allowance)
            follow_cost(&population->reading_cost_ns,
                        (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - listed_ns) / (double)sampler->due.count);
    }
    population->owed_weight = 0;
}

/* A program that is launched has no tasks at first, so this is asked again, ever more seldom. */
static void point_out(struct backend_context *context, struct followed_process *process, event_list *events)
{
    struct task_sampler *sampler = process->tasks;
    if (clock_now_ns() < sampler->hint_due_ns)
        return;
    sampler->hint_interval_ns = MIN(MAX(sampler->hint_interval_ns * 3 / 2, MIN_HINT_INTERVAL_NS), MAX_HINT_INTERVAL_NS);
    sampler->hint_due_ns = clock_now_ns() + sampler->hint_interval_ns;
    struct runtime_reading code;
    struct task_reading reading = begin_reading(context, process, &sampler->look_reader, &code);
    ARRAY_EACH(population, &sampler->populations) {
        if (population->has_pointed_out || !population->kind->is_in_use(population->self, &reading))
            continue;
        population->has_pointed_out = true;
        ARRAY_PUSH(events, event_new_note("The target has %s, and a thread's stack does not show where they wait. "
                                          "Add --tasks to sample them too.",
                                          population->kind->plural));
    }
}

/* Our thread outranks the target's, and wakes where it last ran. There each look would hold up the main thread, which
 * is where most programs have their loop. */
static void step_aside(struct followed_process *process)
{
    if (process->stat.state != 'R' || process->stat.cpu != sched_getcpu() ||
        clock_now_ns() < process->tasks->moved_ns + MIN_MOVE_INTERVAL_NS)
        return;
    process->tasks->moved_ns = clock_now_ns();
    backend_leave_cpu();
}

void task_sampler_tick(struct backend_context *context, struct followed_process *process, uint32_t weight,
                       event_list *events)
{
    const struct task_options *options = &context->tasks;
    struct task_sampler *sampler = options->are_sampled || options->are_pointed_out ? sampler_of(process) : NULL;
    if (!sampler)
        return;
    if (!options->are_sampled) {
        point_out(context, process, events);
        return;
    }
    step_aside(process);
    struct runtime_reading code;
    struct task_reading reading = begin_reading(context, process, &sampler->look_reader, &code);
    ARRAY_EACH(population, &sampler->populations) {
        if (context->sampling->is_single_sweep && population->plan.look)
            continue;
        population->owed_weight += weight;
        look(context, process, population, &reading, events);
    }
}

void task_sampler_place(struct backend_context *context, struct followed_process *process, struct event *event)
{
    struct capture *capture = &event->capture;
    bool is_asked_for = context->tasks.are_sampled || (context->tasks.are_named && capture->held_loop);
    if (!is_asked_for || !capture->runtime.has_frames || !sampler_of(process))
        return;
    struct runtime_reading code;
    struct task_reading reading = begin_reading(context, process, &process->tasks->capture_reader, &code);
    ARRAY_EACH(population, &process->tasks->populations) {
        struct task task = {.kind = population->kind};
        if (task.kind->find_running && task.kind->find_running(population->self, &reading, capture, &task)) {
            capture->task = MUST_COPY(task);
            return;
        }
        task_deinit(&task);
    }
}
