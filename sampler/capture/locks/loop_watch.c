#include "sampler/capture/locks/loop_watch.h"

#include <sys/param.h>

#include "base/memory.h"
#include "sampler/capture/followed.h"

/* A search looks at every thread, so among many it is made less often. */
#define SEARCH_INTERVAL_NS (20 * NS_PER_MS)
#define REST_PER_SEARCH 100
#define MAX_REST_NS NS_PER_S

void loop_watch_deinit(struct loop_watch *watch)
{
    if (watch->loops)
        watch->kind->close(watch->loops);
    map_deinit(&watch->keys_by_pthread);
    map_deinit(&watch->running);
}

static struct loop_reading read_loop(struct lock_table *table, uint64_t key)
{
    return table->loops.kind->read(table->loops.loops, &table->cache, key);
}

struct lock_reading loop_watch_read(struct lock_table *table, uint64_t key)
{
    struct loop_reading reading = read_loop(table, key);
    if (!reading.is_in_callback)
        return (struct lock_reading){0};
    return (struct lock_reading){.is_held = true,
                                 .owner = (pid_t)map_get(&table->tids_by_pthread, reading.pthread),
                                 .generation = reading.generation};
}

/* A thread that is on a CPU may have left its callback since the capture. But even between two callbacks it is keeping
 * the loop busy. */
void loop_watch_mark(struct lock_table *table, struct event *event)
{
    struct capture *capture = &event->capture;
    uint64_t key = capture->pthread ? map_get(&table->loops.keys_by_pthread, capture->pthread) : 0;
    if (!key)
        return;
    lock_table_begin_reading(table, event->tid);
    struct loop_reading reading = read_loop(table, key);
    if (reading.is_in_callback || (reading.is_running && capture->state == THREAD_RUNNING)) {
        capture->held_loop = key;
        map_put(&table->loops.running, key, true);
    }
}

static void review(struct followed_process *process, uint64_t key, event_list *events)
{
    struct loop_watch *watch = &process->locks.loops;
    struct loop_reading reading = read_loop(&process->locks, key);
    if (reading.pthread)
        map_put(&watch->keys_by_pthread, reading.pthread, key);
    if (map_get(&watch->running, key) == reading.is_running)
        return;
    if (reading.is_running)
        map_put(&watch->running, key, true);
    else
        map_remove(&watch->running, key);
    struct event *event = event_new(EVENT_LOOP, clock_now_ns(), process->pid, 0);
    event->loop = (struct loop_change){key, reading.is_running};
    ARRAY_PUSH(events, event);
}

static void search(struct followed_process *process, event_list *events)
{
    struct lock_table *table = &process->locks;
    AUTO_FREE loop_key_list keys = {0};
    const char *problem = table->loops.kind->find(table->loops.loops, process->reader_tid, &keys);
    if (problem && !TAKE_VALUE(table->loops.has_reported_problem, true))
        ARRAY_PUSH(events, event_new_note("%s", problem));
    CLEANUP(map_deinit) struct map is_found = {0};
    ARRAY_EACH(key, &keys) {
        map_put(&is_found, *key, true);
        lock_table_discover(table, *key, LOCK_LOOP);
    }
    if (!keys.count && !table->loops.has_any)
        return;
    table->loops.has_any = false;
    map_deinit(&table->loops.keys_by_pthread);
    lock_table_begin_reading(table, process->reader_tid);
    for (size_t i = table->locks.count; i-- > 0;) {
        const struct watched_lock *lock = &table->locks.items[i];
        if (!lock_kind_is_loop(lock->lock.kind))
            continue;
        review(process, lock->lock.runtime_address, events);
        /* The next poll ends the last hold of a thread that has gone. */
        if (map_get(&is_found, lock->lock.runtime_address) || lock->hold.owner)
            table->loops.has_any = true;
        else
            lock_table_remove(table, i);
    }
}

void loop_watch_update(struct followed_process *process, event_list *events)
{
    struct loop_watch *watch = &process->locks.loops;
    const struct event_loops *kind = event_loops_of(&process->runtime);
    if (!watch->is_wanted || !kind || process->died_ns || clock_now_ns() < watch->search_due_ns)
        return;
    if (!watch->loops) {
        watch->kind = kind;
        watch->opened_ns = clock_now_ns();
        watch->loops = kind->open(&process->runtime, process->pid);
    }
    uint64_t started_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    size_t known_count = process->locks.locks.count;
    search(process, events);
    /* A new loop's callbacks are told apart exactly only from the second search on, so that one comes soon. */
    watch->is_hurried = !watch->is_hurried && process->locks.locks.count > known_count;
    uint64_t rest_ns =
        watch->is_hurried ? 0 : (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns) * REST_PER_SEARCH;
    /* Some loops show only while they are idle, which the first searches may miss. */
    uint64_t now_ns = clock_now_ns(), most_rest_ns = MIN((now_ns - watch->opened_ns) / 2, MAX_REST_NS);
    watch->search_due_ns = now_ns + MAX(SEARCH_INTERVAL_NS, MIN(rest_ns, most_rest_ns));
}
