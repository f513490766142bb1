/* What a wall-clock recording says of each sleeper's wait and of its end, against a workload that knows both. */
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/recorder.h"
#include "support/recording.h"

TestSuite(wakes, .timeout = 60);

static const struct truth {
    const char *thread;
    enum wait_kind kind;
    enum wake_source source;
    enum wait_kind via;
    const char *waker;
} truths[] = {
    {"nap", WAIT_TIMER, WAKE_BY_TIMER, WAIT_NONE, ""},
    {"empty_poll", WAIT_TIMER, WAKE_BY_TIMER, WAIT_NONE, ""},
    {"timeout", WAIT_EVENT, WAKE_BY_TIMER, WAIT_NONE, ""},
    {"alarm", WAIT_SIGNAL, WAKE_BY_TIMER, WAIT_SIGNAL, ""},
    {"pipe", WAIT_PIPE, WAKE_BY_THREAD, WAIT_PIPE, "sender"},
    {"polled_pipe", WAIT_EVENT, WAKE_BY_THREAD, WAIT_PIPE, "sender"},
    {"unix", WAIT_SOCKET, WAKE_BY_THREAD, WAIT_SOCKET, "sender"},
    {"loopback", WAIT_SOCKET, WAKE_BY_THREAD, WAIT_SOCKET, "sender"},
    {"polled_loopback", WAIT_EVENT, WAKE_BY_THREAD, WAIT_SOCKET, "sender"},
    {"eventfd", WAIT_EVENT, WAKE_BY_THREAD, WAIT_EVENT, "sender"},
    {"polled_signal", WAIT_EVENT, WAKE_BY_THREAD, WAIT_SIGNAL, "sender"},
    {"child", WAIT_CHILD_EXIT, WAKE_BY_THREAD, WAIT_CHILD_EXIT, "leaver"},
    {"join", WAIT_THREAD_EXIT, WAKE_BY_THREAD, WAIT_THREAD_EXIT, "leaver"},
};

struct plan {
    const pid_t *pids;
    size_t pid_count;
    uint64_t duration_ms;
    bool is_merged;   /* It has no timeline. */
    bool ends_target; /* As soon as it has had a wake. */
};

#define record_wall(...) record_as_planned((struct plan){.pids = __VA_ARGS__})

static struct profile record_as_planned(struct plan plan)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    struct recorder_options options = {
        .scope = {.kind = SCOPE_PIDS, .pids = plan.pids, .pid_count = plan.pid_count},
        .backend = strcmp(backend_selected(), "ebpf") == 0 ? BACKEND_EBPF : BACKEND_PTRACE,
        .sampling = {MODE_WALL, 200, plan.duration_ms * NS_PER_MS, !plan.is_merged},
        .threads.keeps_apart = true,
    };
    struct profile profile;
    profile_init(&profile, !plan.is_merged);
    struct recorder *recorder;
    struct error *error = recorder_start(&options, &profile, &recorder);
    cr_assert_null(error, "%s", error ? error->message : "");
    while (clock_now_ns() < profile.start_ns + options.sampling.duration_ns && !recorder_is_finished(recorder)) {
        poll(&(struct pollfd){.fd = recorder_fd(recorder), .events = POLLIN}, 1, 20);
        recorder_work(recorder);
        if (profile.wakes.count && TAKE_VALUE(plan.ends_target, false))
            kill(plan.pids[0], SIGTERM);
    }
    recorder_stop(recorder);
    cr_assert_gt(profile.samples.count, 0);
    return profile;
}

static bool is_named(const struct profile *profile, uint32_t thread, const char *name)
{
    return strcmp(profile_string(profile, profile->threads.items[thread].name), name) == 0;
}

static void expect_kind(const struct profile *profile, const char *thread, enum wait_kind kind)
{
    size_t asleep = 0, right = 0;
    ARRAY_EACH(sample, &profile->samples) {
        if (sample->state != THREAD_SLEEPING || !is_named(profile, sample->thread, thread))
            continue;
        asleep++;
        right += sample->wait_kind == kind;
    }
    cr_expect(asleep && right >= asleep * 9 / 10, "%s waits for %s in %zu of %zu samples", thread,
              wait_traits(kind)->noun, right, asleep);
}

TestEachBackend(wakes, each_sleeper_has_the_kind_of_its_wait)
{
    struct workload workload = workload_start("wakers");
    /* After this, the stuck threads are in restart_syscall. */
    workload_await_sleepers(&workload, COUNT_OF(truths));
    kill(workload.pid, SIGSTOP);
    while (workload_count_threads(&workload, "T") < (int)COUNT_OF(truths))
        poll(NULL, 0, 1);
    kill(workload.pid, SIGCONT);
    CLEANUP(profile_deinit) struct profile profile = record_wall(&workload.pid, 1, 600);
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        if (truths[i].kind != WAIT_THREAD_EXIT) /* That is a futex, which the tests of locks tell apart. */
            expect_kind(&profile, truths[i].thread, truths[i].kind);
    expect_kind(&profile, "stuck_sleep", WAIT_TIMER);
    expect_kind(&profile, "stuck_poll", WAIT_EVENT);
    ARRAY_EACH(sample, &profile.samples) {
        cr_assert(sample->state != THREAD_RUNNING || sample->wait_kind == WAIT_NONE);
    }
}

static void expect_wakes(const struct profile *profile, const struct truth *truth)
{
    size_t count = 0, right = 0;
    ARRAY_EACH(wake, &profile->wakes) {
        if (!is_named(profile, wake->thread, truth->thread))
            continue;
        count++;
        right += wake->source == truth->source && wake->via == truth->via &&
                 strcmp(profile_string(profile, wake->waker_name), truth->waker) == 0;
    }
    /* Any signal to the process wakes all who poll a signalfd, and each thread meets a lock of the kernel's at times.
     */
    size_t least = strcmp(truth->thread, "polled_signal") == 0 ? 1 : (count + 1) / 2;
    cr_expect(count && right >= least, "%zu of the %zu wakes of %s are as expected", right, count, truth->thread);
}

Test(wakes, each_wake_has_its_source_and_a_bystander_is_never_the_waker)
{
    backend_select("ebpf");
    struct workload workload = workload_start("wakers");
    pid_t sender = workload_tid(&workload, "sender"), bystander = workload_tid(&workload, "bystander");
    CLEANUP(profile_deinit) struct profile profile = record_wall(&workload.pid, 1, 1000);
    cr_assert(profile.has_wakes);
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        expect_wakes(&profile, &truths[i]);
    ARRAY_EACH(wake, &profile.wakes) {
        cr_assert_neq(wake->waker_tid, bystander, "it woke %s",
                      profile_string(&profile, profile.threads.items[wake->thread].name));
        cr_assert_eq(wake->waker_tid != 0, wake->source == WAKE_BY_THREAD);
        if (strcmp(profile_string(&profile, wake->waker_name), "sender") == 0)
            cr_assert(wake->waker_tid == sender && wake->waker_pid == workload.pid);
    }
}

static size_t count_wakes(const struct profile *profile, const struct sample *from, const struct sample *until)
{
    size_t count = 0;
    ARRAY_EACH(wake, &profile->wakes) {
        count += wake->thread == from->thread && wake->ts_ns >= from->ts_ns && wake->ts_ns < until->ts_ns;
    }
    return count;
}

/* Its threads sleep for microseconds, so many are woken just as they are listed. */
Test(wakes, a_sleeper_that_is_next_seen_awake_has_one_wake_in_between)
{
    backend_select("ebpf");
    struct workload workload = workload_start("switcher", "0");
    CLEANUP(profile_deinit) struct profile profile = record_wall(&workload.pid, 1, 1000);
    AUTO_FREE const struct sample **last = must_zalloc(profile.threads.count * sizeof *last);
    size_t ended = 0, missed = 0;
    ARRAY_EACH(sample, &profile.samples) {
        const struct sample *before = TAKE_VALUE(last[sample->thread], sample);
        if (!before)
            continue;
        size_t count = count_wakes(&profile, before, sample);
        cr_assert_leq(count, before->state == THREAD_SLEEPING || before->state == THREAD_DISK);
        bool has_ended = before->state == THREAD_SLEEPING && sample->state != THREAD_SLEEPING;
        ended += has_ended;
        missed += has_ended && !count;
    }
    cr_assert_gt(ended, 0);
    cr_assert_eq(missed, 0, "%zu of %zu sleeps ended with no wake", missed, ended);
}

Test(wakes, a_sleeper_that_dies_with_its_process_has_no_wake)
{
    backend_select("ebpf");
    struct workload workload = workload_start("wakers");
    CLEANUP(profile_deinit) struct profile profile = record_wall(&workload.pid, 1, 30000, .ends_target = true);
    expect_kind(&profile, "stuck_sleep", WAIT_TIMER);
    ARRAY_EACH(wake, &profile.wakes) {
        cr_assert(!is_named(&profile, wake->thread, "stuck_sleep"));
    }
}

/* With many threads, those that sleep on are parked, and no longer listed. */
Test(wakes, a_parked_thread_has_its_wake_and_is_sampled_again)
{
    backend_select("ebpf");
    struct workload workload = workload_start("wakers", "crowded");
    CLEANUP(profile_deinit) struct profile profile = record_wall(&workload.pid, 1, 600);
    expect_wakes(&profile, &(struct truth){"child", WAIT_CHILD_EXIT, WAKE_BY_THREAD, WAIT_CHILD_EXIT, "leaver"});
    size_t count = 0;
    ARRAY_EACH(wake, &profile.wakes) {
        count += is_named(&profile, wake->thread, "child");
    }
    cr_assert_gt(count, 1);
}

TestEachBackend(wakes, the_processes_of_one_sweep_share_a_tick)
{
    const pid_t pids[] = {workload_start("sleepers", "2").pid, workload_start("sleepers", "2").pid};
    CLEANUP(profile_deinit) struct profile profile = record_wall(pids, COUNT_OF(pids), 300);
    CLEANUP(map_deinit) struct map threads_at_tick = {0};
    ARRAY_EACH(sample, &profile.samples) {
        uint64_t seen = map_get(&threads_at_tick, sample->tick);
        cr_assert(sample->tick && !(seen >> sample->thread & 1), "a thread has tick %u twice", sample->tick);
        map_put(&threads_at_tick, sample->tick, seen | 1ULL << sample->thread);
    }
    size_t whole = 0;
    MAP_EACH(entry, &threads_at_tick) {
        whole += entry->value == (1ULL << profile.threads.count) - 1;
    }
    cr_assert_gt(2 * whole, threads_at_tick.count);
}

TestEachBackend(wakes, samples_without_a_timeline_have_no_tick_kind_or_wake)
{
    struct workload workload = workload_start("sleepers", "2");
    CLEANUP(profile_deinit) struct profile profile = record_wall(&workload.pid, 1, 200, .is_merged = true);
    cr_assert(!profile.has_wakes && !profile.wakes.count);
    ARRAY_EACH(sample, &profile.samples) {
        cr_assert(!sample->tick && !sample->wait_kind);
    }
}
