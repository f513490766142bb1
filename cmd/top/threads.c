#include "cmd/top/threads.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/target/proc.h"
#include "sampler/target/process_command.h"

/* The kernel charges CPU time in ticks of 10 ms, which are too coarse for less. */
#define SHORTEST_CHARGE_NS (400 * NS_PER_MS)
#define STATE_UNKNOWN "unknown"
#define STATE_EXITED "exited"

enum {
    MAX_BUSY_READS = 200,
    MAX_OTHER_READS = 200
};

static struct thread_row *find(const struct thread_list *table, pid_t tid)
{
    uint64_t entry = map_get(&table->by_tid, (uint64_t)tid);
    return entry ? &table->rows.items[entry - 1] : NULL;
}

static struct thread_row *add(struct thread_list *table, struct thread_row row)
{
    row.name = interner_keep(&table->names, row.name);
    ARRAY_PUSH(&table->rows, row);
    map_put(&table->by_tid, (uint64_t)row.tid, table->rows.count);
    return &table->rows.items[table->rows.count - 1];
}

static void list_process(struct thread_list *table, const struct thread_list *earlier, struct map *listed, pid_t pid)
{
    if (!pid || !map_add(listed, (uint64_t)pid))
        return;
    AUTO_FREE pid_list tids = {0};
    proc_list_threads(pid, &tids);
    ARRAY_EACH(tid, &tids) {
        const struct thread_row *known = find(earlier, *tid);
        struct thread_row row = known ? *known : (struct thread_row){.tid = *tid, .name = "", .state = STATE_UNKNOWN};
        row.pid = pid;
        row.cpu = row.holding = row.waiting = row.weight = 0;
        add(table, row);
    }
}

/* Whether all CPU time has samples. With a lock option or in some modes, a thread can run and leave none. */
static bool samples_tell_cpu(const struct profile *profile)
{
    return profile->lock_role == LOCK_ROLE_ANY && mode_includes_cpu_time(profile->mode);
}

static void add_holding(struct map *holding_ns, const struct profile *profile, uint32_t thread, uint64_t ns)
{
    map_increase(holding_ns, (uint32_t)profile->threads.items[thread].tid, ns);
}

void thread_list_add_holding(struct map *holding_ns, const struct profile *profile)
{
    /* In a profile of holders, a thread that holds two locks has two samples of one instant. Those of one lock share
     * an instant only if they came too late for an earlier segment. */
    AUTO_FREE struct sample *last = must_zalloc((profile->threads.count + 1) * sizeof *last);
    ARRAY_EACH(sample, &profile->samples) {
        bool is_holder = sample->held != LOCK_SET_EMPTY || profile->lock_role == LOCK_ROLE_HOLDER;
        if (!is_holder || (last[sample->thread].ts_ns == sample->ts_ns && last[sample->thread].lock != sample->lock))
            continue;
        last[sample->thread] = *sample;
        add_holding(holding_ns, profile, sample->thread, (uint64_t)(sample->weight * profile->ns_per_weight));
    }
    /* Earlier segments could not know that their samples were of a releaser. */
    ARRAY_EACH(hold, &profile->holds) {
        if (hold->is_by_releaser && profile->lock_role == LOCK_ROLE_ANY && hold->ts_ns < profile->start_ns)
            add_holding(holding_ns, profile, hold->thread, MIN(hold->duration_ns, profile->start_ns - hold->ts_ns));
    }
}

static void add_samples(struct thread_list *table, const struct profile *recent)
{
    ARRAY_EACH(sample, &recent->samples) {
        const struct thread *thread = &recent->threads.items[sample->thread];
        struct thread_row *row = find(table, thread->tid);
        if (!row)
            row = add(table,
                      (struct thread_row){.pid = thread->pid, .tid = thread->tid, .name = "", .state = STATE_EXITED});
        if (thread->name != STRING_EMPTY) {
            row->name = interner_keep(&table->names, profile_string(recent, thread->name));
            row->has_sampled_name = true;
        }
        double ns = sample->weight * recent->ns_per_weight;
        row->weight += sample->weight;
        row->cpu += sample->state == THREAD_RUNNING ? ns : 0;
        row->waiting += sample->waits_for != LOCK_NONE ? ns : 0;
    }
}

/* The time that was sampled. After a loss on the wall clock, that is what a thread that was there throughout has. */
static double sampled_ns(const struct thread_list *table, const struct profile *recent)
{
    if (!recent->tallies[TALLY_LOST] || !mode_samples_all_time(recent->mode) || recent->lock_role != LOCK_ROLE_ANY)
        return (double)recent->duration_ns;
    double weight = 0;
    ARRAY_EACH(row, &table->rows) {
        weight = MAX(weight, row->weight);
    }
    return weight * recent->ns_per_weight;
}

/* Turns the rows' times into fractions. Samples come in whole periods, so they can overshoot. */
static void share_out(struct thread_list *table, const struct profile *recent, const struct map *holding_ns)
{
    double whole_ns = MAX(sampled_ns(table, recent), 1);
    ARRAY_EACH(row, &table->rows) {
        row->cpu /= whole_ns;
        if (!samples_tell_cpu(recent))
            row->cpu = row->charged_cpu;
        else if (recent->tallies[TALLY_LOST] && mode_trigger(recent->mode) == TRIGGER_CPU_TIMER)
            row->cpu = MAX(row->cpu, row->charged_cpu);
        row->cpu = MIN(row->cpu, 1);
        row->holding = MIN((double)map_get(holding_ns, (uint32_t)row->tid) / whole_ns, 1);
        row->waiting = MIN(row->waiting / whole_ns, 1);
    }
}

static const char *state_of_letter(char letter)
{
    if (letter == 'Z' || letter == 'X')
        return STATE_EXITED;
    return thread_state_name(letter == 'R'                    ? THREAD_RUNNING
                             : letter == 'D'                  ? THREAD_DISK
                             : letter == 'T' || letter == 't' ? THREAD_STOPPED
                                                              : THREAD_SLEEPING);
}

static void read_row(struct thread_list *table, struct thread_row *row, bool uses_ptrace)
{
    struct proc_stat stat;
    row->read_ns = clock_now_ns();
    if (!proc_read_stat(row->tid, &stat)) {
        row->state = STATE_EXITED;
        return;
    }
    /* A tracing stop is our own, to sample a thread that was running. */
    row->state = state_of_letter(uses_ptrace && stat.state == 't' ? 'R' : stat.state);
    if (!row->has_sampled_name) {
        process_command_trim_name(row->tid, stat.name);
        row->name = interner_keep(&table->names, stat.name);
    }
    if (row->mark_ns && row->read_ns - row->mark_ns < SHORTEST_CHARGE_NS)
        return;
    if (row->mark_ns && stat.cpu_ns >= row->cpu_ns)
        row->charged_cpu = (double)(stat.cpu_ns - row->cpu_ns) / (double)(row->read_ns - row->mark_ns);
    row->mark_ns = row->read_ns;
    row->cpu_ns = stat.cpu_ns;
}

static int compare_stalest_first(const void *first, const void *second)
{
    const struct thread_row *a = *(struct thread_row *const *)first, *b = *(struct thread_row *const *)second;
    return COMPARE(a->read_ns, b->read_ns) ?: COMPARE(a->tid, b->tid);
}

static void read_some(struct thread_list *table, bool uses_ptrace)
{
    AUTO_FREE ARRAY(struct thread_row *) queue = {0};
    ARRAY_EACH(row, &table->rows) {
        if (strcmp(row->state, STATE_EXITED) != 0)
            ARRAY_PUSH(&queue, row);
    }
    ARRAY_SORT(&queue, compare_stalest_first);
    size_t busy_reads = 0, other_reads = 0;
    ARRAY_EACH(row, &queue) {
        bool is_busy = (*row)->cpu > 0 || (*row)->charged_cpu > 0;
        if (is_busy ? busy_reads++ < MAX_BUSY_READS : other_reads++ < MAX_OTHER_READS)
            read_row(table, *row, uses_ptrace);
    }
}

static bool is_chosen(const struct thread_row *row, const text_list *globs)
{
    char tid[16];
    snprintf(tid, sizeof tid, "%d", row->tid);
    return ARRAY_ANY(glob, globs, fnmatch(*glob, row->name, 0) == 0 || fnmatch(*glob, tid, 0) == 0) || !globs->count ||
           row->weight > 0;
}

void thread_list_init(struct thread_list *table, const struct thread_list *earlier, const struct profile *recent,
                      const struct map *holding_ns, pid_t pid)
{
    *table = (struct thread_list){0};
    CLEANUP(map_deinit) struct map listed = {0};
    list_process(table, earlier, &listed, pid);
    ARRAY_EACH(row, &earlier->rows) {
        list_process(table, earlier, &listed, row->pid);
    }
    ARRAY_EACH(thread, &recent->threads) {
        list_process(table, earlier, &listed, thread->pid);
    }
    add_samples(table, recent);
    read_some(table, strcmp(profile_string(recent, recent->backend), "ptrace") == 0);
    share_out(table, recent, holding_ns);
}

struct thread_list thread_list_choose(const struct thread_list *table, const text_list *globs)
{
    struct thread_list copy = {0};
    ARRAY_EACH(row, &table->rows) {
        if (is_chosen(row, globs))
            add(&copy, *row);
    }
    return copy;
}

void thread_list_deinit(struct thread_list *table)
{
    free(table->rows.items);
    interner_deinit(&table->names);
    map_deinit(&table->by_tid);
}
