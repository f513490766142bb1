#include "sampler/capture/ptrace/thread_table.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

#define PARK_AFTER_NS NS_PER_S

enum {
    MIN_THREADS_TO_PARK = 32
};

static int open_file(const struct watched_thread *thread, const char *name)
{
    return file_open(O_RDONLY, "/proc/%d/task/%d/%s", thread->pid, thread->tid, name);
}

bool watched_thread_read_stat(struct watched_thread *thread)
{
    AUTO_CLOSE int borrowed_fd = thread->stat_fd < 0 ? open_file(thread, "stat") : -1;
    thread->growth.counted_ns = clock_now_ns();
    return proc_reread_stat(MAX(thread->stat_fd, borrowed_fd), &thread->stat);
}

static bool read_schedule(struct watched_thread *thread, struct schedule *schedule)
{
    AUTO_CLOSE int borrowed_fd = thread->schedule_fd < 0 ? open_file(thread, "schedstat") : -1;
    int fd = MAX(thread->schedule_fd, borrowed_fd);
    /* A kernel without schedstat still has CPU time, in hundredths of a second. */
    if (fd < 0) {
        bool is_alive = watched_thread_read_stat(thread);
        *schedule = (struct schedule){.run_ns = thread->stat.cpu_ns, .slices = thread->schedule.slices + 1};
        return is_alive;
    }
    char text[80], *next = text;
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    if (size <= 0)
        return false;
    text[size] = '\0';
    schedule->run_ns = strtoull(next, &next, 10);
    schedule->wait_ns = strtoull(next, &next, 10);
    schedule->slices = strtoull(next, &next, 10);
    return true;
}

void watched_thread_account(struct watched_thread *thread)
{
    struct schedule schedule;
    if (!read_schedule(thread, &schedule)) {
        thread->is_gone = true;
        return;
    }
    if (schedule.run_ns != thread->schedule.run_ns || schedule.slices != thread->schedule.slices)
        thread->active_ns = clock_now_ns();
    /* CPU time can go back when another thread execs and takes over this one's id. */
    thread->progress_ns = schedule.run_ns > thread->schedule.run_ns ? schedule.run_ns - thread->schedule.run_ns : 0;
    thread->owed_ns += (int64_t)thread->progress_ns;
    thread->schedule = schedule;
}

void watched_thread_refresh(struct watched_thread *thread)
{
    watched_thread_account(thread);
    thread->is_gone |= !watched_thread_read_stat(thread);
}

void watched_thread_remember_capture(struct watched_thread *thread, long system_call, bool was_stopped)
{
    thread->is_captured = true;
    thread->captured_slices = thread->schedule.slices;
    thread->captured_call = system_call;
    thread->was_stopped = was_stopped;
}

enum thread_state watched_thread_state(const struct watched_thread *thread)
{
    switch (thread->stat.state) {
    case 'R':
        return THREAD_RUNNABLE;
    case 'D':
        return THREAD_DISK;
    case 'T':
    case 't':
        return THREAD_STOPPED;
    default:
        return THREAD_SLEEPING;
    }
}

static void look_at(const struct thread_table *table, struct watched_thread *thread)
{
    uint64_t active_ns = thread->active_ns;
    watched_thread_account(thread);
    /* `stat` costs more to read. A sleeper that has not been on a CPU since is where it was, and so is a thread that
     * has long waited for one. */
    bool is_waiting =
        thread->stat.state == 'R' && !table->watches_faults && clock_now_ns() - active_ns > MAX_SCHEDULER_TICK_NS;
    bool is_asleep = thread->stat.state == 'S' && (!table->watches_wakeups || thread->is_parked);
    if (thread->active_ns != active_ns || !(is_waiting || is_asleep))
        thread->is_gone |= !watched_thread_read_stat(thread);
    thread->is_parked &= thread->active_ns == active_ns;
}

static void add_new_threads(struct thread_table *table)
{
    AUTO_FREE pid_list tids = {0};
    proc_list_threads(table->pid, &tids);
    ARRAY_EACH(tid, &tids) {
        if (map_get(&table->tids, (uint64_t)*tid))
            continue;
        struct watched_thread thread = {.tid = *tid, .pid = table->pid, .is_new = true};
        thread.schedule_fd = proc_keep_if_plenty(open_file(&thread, "schedstat"));
        thread.stat_fd = proc_keep_if_plenty(open_file(&thread, "stat"));
        look_at(table, &thread);
        ARRAY_PUSH(&table->threads, thread);
        map_put(&table->tids, (uint64_t)*tid, table->threads.count);
    }
}

static void remove_gone_threads(struct thread_table *table)
{
    for (size_t i = table->threads.count; i-- > 0;) {
        struct watched_thread *thread = &table->threads.items[i];
        if (!thread->is_gone)
            continue;
        table->orphaned_bytes += thread->growth.owed_bytes + thread->growth.follow_up_bytes;
        close_pointee(&thread->stat_fd);
        close_pointee(&thread->schedule_fd);
        map_remove(&table->tids, (uint64_t)thread->tid);
        *thread = table->threads.items[--table->threads.count];
        if (i < table->threads.count)
            map_put(&table->tids, (uint64_t)thread->tid, i + 1);
    }
}

static void look_at_those(struct thread_table *table, bool is_parked)
{
    ARRAY_EACH(thread, &table->threads) {
        if (thread->is_parked == is_parked)
            look_at(table, thread);
    }
}

/* Looks at the threads that are not parked, and returns the process's CPU time that no living thread accounts for. The
 * process's clock is read first, so a race can only make that too small. */
static uint64_t look_at_unparked(struct thread_table *table)
{
    uint64_t unexplained_ns = proc_cpu_time_ns(table->pid);
    look_at_those(table, false);
    return unexplained_ns - ARRAY_SUM(uint64_t, thread, &table->threads, thread->schedule.run_ns);
}

static void look_at_many(struct thread_table *table)
{
    if ((int64_t)(look_at_unparked(table) - table->unexplained_ns) > 0 && pacer_is_due(&table->pacer, &real_host)) {
        pacer_begin(&table->pacer, &real_host);
        look_at_those(table, true);
        table->unexplained_ns = look_at_unparked(table);
        pacer_end(&table->pacer, &real_host);
    }
    uint64_t now_ns = clock_now_ns();
    ARRAY_EACH(thread, &table->threads) {
        thread->is_parked = thread->stat.state == 'S' && now_ns - thread->active_ns > PARK_AFTER_NS;
    }
}

void thread_table_update(struct thread_table *table, unsigned thread_count)
{
    if (table->threads.count < MIN_THREADS_TO_PARK) {
        ARRAY_EACH(thread, &table->threads) {
            look_at(table, thread);
        }
    } else {
        look_at_many(table);
    }
    size_t earlier_count = table->threads.count;
    remove_gone_threads(table);
    if (table->threads.count != earlier_count || table->threads.count != thread_count)
        add_new_threads(table);
}

void thread_table_restart_accounts(struct thread_table *table)
{
    add_new_threads(table);
    ARRAY_EACH(thread, &table->threads) {
        look_at(table, thread);
        thread->owed_ns = 0;
        if (thread->stat.state == 'S')
            thread->active_ns = 0;
    }
}

void thread_table_deinit(struct thread_table *table)
{
    ARRAY_EACH(thread, &table->threads) {
        thread->is_gone = true;
    }
    remove_gone_threads(table);
    free(table->threads.items);
    map_deinit(&table->tids);
}

struct watched_thread *thread_table_find(const struct thread_table *table, pid_t tid)
{
    uint64_t position = map_get(&table->tids, (uint64_t)tid);
    return position ? &table->threads.items[position - 1] : NULL;
}
