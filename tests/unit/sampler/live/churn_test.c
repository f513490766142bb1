/* An endless recording of a target that uses nothing twice, with a memory so short that it forgets all the time. */
#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/edit/window.h"
#include "sampler/recorder.h"
#include "support/python.h"

enum {
    JOB_COUNT = 70,
    NO_NUMBER = -1
};

static long number_after(const char *text, const char *prefix)
{
    const char *found = strstr(text, prefix);
    if (!found)
        return NO_NUMBER;
    char *end;
    long number = strtol(found + strlen(prefix), &end, 10);
    return end == found + strlen(prefix) ? NO_NUMBER : number;
}

static bool has_string(const struct profile *profile, const char *text)
{
    return interner_find(&profile->strings, text, strlen(text), &(uint32_t){0});
}

static int count_open_plugins(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    cr_assert_not_null(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char path[512] = "";
        count += readlinkat(dirfd(folder), entry->d_name, path, sizeof path - 1) > 0 &&
                 number_after(path, "/plugin_") != NO_NUMBER;
    }
    closedir(folder);
    return count;
}

struct findings {
    double in_jobs, in_plugins, in_main;
};

static void check_sample(const struct profile *sum, const struct sample *sample, struct findings *findings)
{
    long work = NO_NUMBER, plugin = NO_NUMBER;
    for (uint32_t stack = sample->stack; stack; stack = sum->stacks.items[stack].caller) {
        const struct frame *frame = profile_frame(sum, sum->stacks.items[stack].frame);
        const char *name = profile_string(sum, frame->name), *file = profile_string(sum, frame->file);
        if (strcmp(name, "plugin_a_burn") == 0)
            plugin = number_after(profile_string(sum, frame->module), "/plugin_");
        if (frame->language == LANGUAGE_PYTHON && strncmp(name, "work_", strlen("work_")) == 0) {
            work = number_after(name, "work_");
            cr_assert_eq(number_after(file, "<job "), work, "%s is in %s", name, file);
        }
        findings->in_main += frame->language == LANGUAGE_PYTHON && strcmp(name, "run_job") == 0;
        /* Code that was forgotten and not sent again would be unknown, and would call the frames that are known. */
        cr_assert(stack == sample->stack || strcmp(name, FRAME_NAME_UNKNOWN) != 0);
    }
    long thread = number_after(profile_string(sum, sum->threads.items[sample->thread].name), "job-");
    cr_assert(work == NO_NUMBER || thread == NO_NUMBER || thread == work, "work_%ld ran on job-%ld", work, thread);
    cr_assert(plugin == NO_NUMBER || plugin == work, "work_%ld called plugin_%ld", work, plugin);
    findings->in_jobs += work != NO_NUMBER && thread == work;
    findings->in_plugins += plugin != NO_NUMBER;
}

static void check_spans(const struct profile *sum)
{
    long previous_job = NO_NUMBER, batch_count = 0;
    ARRAY_EACH(span, &sum->spans) {
        const char *name = profile_string(sum, span->label.name);
        const struct thread *thread = &sum->threads.items[span->thread];
        long batch = number_after(name, "batch "), job = number_after(name, "job ");
        if (batch != NO_NUMBER) {
            batch_count++;
            cr_assert(thread->tid == thread->pid && span->label.argument_count == 1);
            const struct argument *argument = &sum->arguments.items[span->label.first_argument];
            cr_assert_str_eq(profile_string(sum, argument->key), "first");
            cr_assert_eq(number_after(profile_string(sum, argument->text), "job "), batch);
            continue;
        }
        cr_assert(job != NO_NUMBER && (previous_job == NO_NUMBER || job == previous_job + 1), "%s follows job %ld",
                  name, previous_job);
        cr_assert_eq(number_after(profile_string(sum, thread->name), "job-"), job);
        previous_job = job;
    }
    cr_assert_gt(batch_count, 3);
}

static void add_segment(struct window *window, struct profile *segment)
{
    uint64_t end_ns = window_facts(window).end_ns;
    cr_assert(!end_ns || segment->start_ns == end_ns, "segments have a gap or overlap");
    window_add(window, segment);
}

static struct recorder *start(struct recorder_options *options, struct profile *profile)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    options->backend = strcmp(backend_selected(), "ebpf") == 0 ? BACKEND_EBPF : BACKEND_PTRACE;
    options->scope.pid_count = 1;
    options->sampling.is_endless = options->threads.keeps_apart = true;
    options->sampling.recall_ns = 30 * NS_PER_MS;
    profile_init(profile, true);
    struct recorder *recorder = NULL;
    struct error *error = recorder_start(options, profile, &recorder);
    cr_assert_null(error, "%s", error->message);
    return recorder;
}

/* Returns how many spans it had. */
static size_t cut_soon(struct recorder *recorder, struct window *window)
{
    recorder_catch_up(recorder);
    struct profile segment;
    if (!recorder_cut(recorder, &segment))
        return 0;
    size_t count = segment.spans.count;
    ARRAY_EACH(sample, &segment.samples) {
        cr_assert(sample->ts_ns - segment.start_ns < segment.duration_ns, "a sample is outside its segment");
    }
    add_segment(window, &segment);
    return count;
}

static void finish(struct recorder *recorder, struct window *window, struct profile *sum)
{
    struct profile segment;
    if (recorder_stop_and_cut(recorder, &segment))
        add_segment(window, &segment);
    window_extract(window, 0, UINT64_MAX, true, sum);
    window_free(window);
}

TestEachBackend(endless, names_stay_right_while_old_ones_are_forgotten)
{
    setenv("PYTHONPATH", SOURCE_DIR "/sdk/python", true);
    struct workload workload = python_start(python_system(), "py_endless_churn.py", workload_path("plugin_a.so"), "0");
    AUTO_FREE char *address = must_format("perfspy-test-%d", getpid());
    struct recorder_options options = {.scope = {.kind = SCOPE_TREE, .pids = &workload.pid},
                                       .sampling.rate_hz = 1000,
                                       .stacks.native = true,
                                       .trace.address = address};
    CLEANUP(profile_deinit) struct profile profile, sum;
    struct recorder *recorder = start(&options, &profile);
    struct window *window = window_new(UINT64_MAX, SIZE_MAX);
    uint64_t deadline_ns = clock_now_ns() + 60 * NS_PER_S;
    size_t span_count = 0;
    /* On a busy machine, a cut can be late, and have much to remember. */
    while (span_count < JOB_COUNT || count_open_plugins() > JOB_COUNT / 2) {
        cr_assert_lt(clock_now_ns(), deadline_ns, "%zu spans, %d open plugins", span_count, count_open_plugins());
        span_count += cut_soon(recorder, window);
    }
    size_t thread_count = profile.threads.count;
    finish(recorder, window, &sum);
    workload_finish(&workload);

    struct findings findings = {0};
    ARRAY_EACH(sample, &sum.samples) {
        check_sample(&sum, sample, &findings);
    }
    cr_assert(findings.in_jobs > 5 && findings.in_plugins > 0 && findings.in_main > 0, "%g, %g and %g",
              findings.in_jobs, findings.in_plugins, findings.in_main);
    check_spans(&sum);
    cr_assert_lt(thread_count, sum.threads.count * 2 / 3);
    cr_assert_not(has_string(&profile, profile_string(&sum, sum.spans.items[0].label.name)));
}

static void cut_until_weight(struct recorder *recorder, struct window *window, double weight)
{
    for (uint64_t deadline_ns = clock_now_ns() + 60 * NS_PER_S; window_facts(window).weight < weight;) {
        cr_assert_lt(clock_now_ns(), deadline_ns);
        cut_soon(recorder, window);
    }
}

TestEachBackend(endless, a_lock_is_watched_for_as_long_as_it_is_sampled)
{
    struct workload workload = workload_start("lock_convoy");
    struct recorder_options options = {
        .scope.pids = &workload.pid,
        .sampling = {.mode = MODE_WALL, .rate_hz = 500},
        .locks = {.is_wanted = true, .names = ARGV("g_cache"), .name_count = 1, .role = LOCK_ROLE_HOLDER}};
    CLEANUP(profile_deinit) struct profile profile, sum;
    struct recorder *recorder = start(&options, &profile);
    struct window *window = window_new(UINT64_MAX, SIZE_MAX);
    cut_until_weight(recorder, window, 20);
    recorder_suspend(recorder);
    cut_soon(recorder, window);
    struct window_facts before = window_facts(window);
    recorder_resume(recorder);
    recorder_catch_up(recorder);
    struct profile segment;
    cr_assert(recorder_cut(recorder, &segment));
    uint64_t gap_ns = segment.start_ns - before.end_ns;
    window_add(window, &segment);
    cut_until_weight(recorder, window, before.weight + 20);

    recorder_suspend(recorder);
    cut_soon(recorder, window);
    cr_assert_not(recorder_is_finished(recorder));
    workload_finish(&workload);
    cr_assert(recorder_is_finished(recorder), "an exit must be seen while sampling is stopped");
    finish(recorder, window, &sum);

    const struct profile_lock *lock = &sum.locks.items[sum.samples.items[0].lock];
    cr_assert_str_eq(profile_string(&sum, lock->name), "g_cache");
    /* On a busy machine, the time in which perfspy did not get to run is left out too. */
    uint64_t late_ns = sum.tallies[TALLY_LATE_TICKS] * (uint64_t)sum.ns_per_weight;
    cr_assert_leq(lock->watched_ns, sum.duration_ns - gap_ns);
    cr_assert_geq(lock->watched_ns + late_ns, sum.duration_ns - gap_ns);
    cr_assert_eq(lock->held_ns, (uint64_t)(profile_total_weight(&sum) * sum.ns_per_weight));
    cr_assert(has_string(&sum, "Nothing was sampled for a part of this time."));
}
