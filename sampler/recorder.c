#include "sampler/recorder.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "sampler/capture/backend.h"
#include "sampler/capture/ebpf/program.h"
#include "sampler/capture/mapped_file.h"
#include "sampler/pipeline/pipeline.h"
#include "sampler/pipeline/segmenter.h"
#include "sampler/sources/sources.h"
#include "sampler/target/diagnose.h"

struct recorder_cache {
    struct module_set modules;
    struct program *program; /* Loaded for CPU time, and not in use; or NULL. */
};

struct recorder {
    const struct recorder_options *options;
    struct module_set own_modules; /* Used where there is no cache. */
    struct profile *profile;
    struct pipeline pipeline;
    struct backend_context context;
    const struct backend *backend;
    void *backend_state;
    pthread_t thread;
    bool is_running;
    uint64_t resumed_ns, stop_ns;
    struct backend_progress counted; /* The backend's counts, as far as they have been added to the profile. */
    struct segmenter segmenter;
    struct rlimit file_limit; /* The limit before we raised it, for the next launched command; or zeros. */
};

struct recorder_cache *recorder_cache_new(void)
{
    return must_zalloc(sizeof(struct recorder_cache));
}

void recorder_cache_free(struct recorder_cache *cache)
{
    module_set_deinit(&cache->modules);
    if (cache->program)
        program_unload(cache->program);
    free(cache->program);
    free(cache);
}

static void prepare_own_process(struct recorder *recorder)
{
    /* We hold each of the target's binaries open, and under ptrace two files for each thread. */
    struct rlimit *limit = &recorder->file_limit;
    if (getrlimit(RLIMIT_NOFILE, limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit->rlim_max, limit->rlim_max});
    recorder->context.file_limit = limit->rlim_max ?: UINT64_MAX;
    /* Otherwise each batch of stack copies is given back to the kernel, and faulted in again for the next. */
    mallopt(M_MMAP_THRESHOLD, 2 * STACK_MAX_SIZE);
    mallopt(M_TRIM_THRESHOLD, 16 * STACK_MAX_SIZE);
}

static struct error *open_backend(struct recorder *recorder, const struct backend *backend)
{
    struct backend_context *context = &recorder->context;
    const struct recorder_options *options = recorder->options;
    followed_deinit(&context->followed);
    context->followed.counts_cpu = mode_trigger(options->sampling.mode) == TRIGGER_CPU_TIMER;
    context->followed.is_lazy = scope_is_crowd(&options->scope) && context->followed.counts_cpu;
    context->followed.includes_children = scope_follows_children(&options->scope) && !context->followed.is_lazy;
    if (scope_is_crowd(&options->scope))
        TRY(crowd_open(context->followed.crowd = must_alloc(sizeof(struct crowd)), &options->scope));
    for (size_t i = 0; i < options->scope.pid_count; i++)
        followed_add(&context->followed, options->scope.pids[i], true);
    TRY(backend->open(context, &recorder->backend_state));
    recorder->backend = backend;
    return NULL;
}

static struct error *choose_backend(struct recorder *recorder)
{
    const struct recorder_options *options = recorder->options;
    if (mode_is_of_heap(options->sampling.mode))
        return open_backend(recorder, &heap_backend);
    if (options->backend == BACKEND_PTRACE)
        return open_backend(recorder, &ptrace_backend);
    struct error *ebpf_error = open_backend(recorder, &ebpf_backend);
    if (!ebpf_error || options->backend == BACKEND_EBPF)
        return ebpf_error;
    if (scope_is_crowd(&options->scope))
        return error_hint(error_context(ebpf_error, "%s needs eBPF", options->scope.cgroup ? "--cgroup" : "--system"),
                          "%s, or give one process with --pid.",
                          geteuid() ? "Run perfspy with sudo" : "See `perfspy doctor`");
    if (options->stacks.kernel)
        return error_hint(error_context(ebpf_error, "--kernel needs eBPF"), "Run as root, or leave out --kernel.");

    struct error *error = open_backend(recorder, &ptrace_backend);
    if (!error)
        profile_add_note(recorder->profile, "Sampled with ptrace, as eBPF is not available (%s).", ebpf_error->message);
    error_free(ebpf_error);
    return error;
}

static void *run_backend(void *argument)
{
    struct recorder *recorder = argument;
    recorder->backend->run(recorder->backend_state);
    return NULL;
}

/* The backend keeps the time itself, as the pipeline may be busy loading debug data when it is up. 0 is never. */
static void set_stop_time(struct recorder *recorder, uint64_t stop_ns)
{
    recorder->context.stop_ns = recorder->stop_ns = recorder->pipeline.sources.context.stop_ns =
        stop_ns ? stop_ns : UINT64_MAX;
    timerfd_settime(recorder->context.stop_fd, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = timespec_from_ns(stop_ns)}, NULL);
}

static int start_sampling(struct recorder *recorder)
{
    recorder->backend->start(recorder->backend_state);
    followed_start_counting(&recorder->context.followed);
    recorder->resumed_ns = clock_now_ns();
    if (!recorder->profile->start_ns)
        recorder->profile->start_ns = recorder->resumed_ns;
    recorder->segmenter.start_ns = recorder->resumed_ns;
    uint64_t duration_ns = recorder->options->sampling.duration_ns;
    set_stop_time(recorder, duration_ns ? recorder->profile->start_ns + duration_ns : 0);
    int code = pthread_create(&recorder->thread, NULL, run_backend, recorder);
    recorder->is_running = code == 0;
    if (recorder->is_running)
        EVENT_SOURCES_CALL(&recorder->pipeline.sources, start);
    return code;
}

static struct error *set_up(struct recorder *recorder, const struct recorder_options *options)
{
    struct backend_context *context = &recorder->context;
    recorder->options = options;
    context->scope = &options->scope;
    context->sampling = &options->sampling;
    context->stacks = &options->stacks;
    context->locks = &options->locks;
    context->tasks = options->tasks;
    context->calibration = options->calibration;
    context->kept_program = options->cache ? &options->cache->program : NULL;
    context->stop_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    struct error *error = event_queue_init(&context->queue);
    if (!error && context->stop_fd < 0)
        error = error_from_errno(errno, "cannot make a timer");
    return error ? error : choose_backend(recorder);
}

/* Locks are found before the first sample, so that a wrong name is refused and a right one misses nothing. */
static struct error *prime_pipeline(struct recorder *recorder)
{
    struct pipeline *pipeline = &recorder->pipeline;
    const struct recorder_options *options = recorder->options;
    struct pipeline_setup setup = {
        .host = &real_host,
        .modules = options->cache ? &options->cache->modules : &recorder->own_modules,
        .is_ebpf = recorder->backend == &ebpf_backend,
        .has_wakes = recorder->context.has_wakes,
        .register_requests = &recorder->context.register_requests,
        .lock_mailbox = &recorder->context.lock_mailbox,
    };
    TRY(pipeline_init(pipeline, options, &setup, recorder->profile));
    if (recorder->profile->has_timeline) {
        TRY(event_sources_open(&pipeline->sources, &probe_source));
        TRY(event_sources_open(&pipeline->sources, &sdk_source));
    }
    if ((options->locks.is_wanted || pipeline->sources.open.count) && !options->scope.is_launched) {
        event_queue_publish(&recorder->context.queue);
        recorder_work(recorder);
        struct error *error = lock_selection_check(&pipeline->selection, false);
        if (error) {
            error->code = ENOLCK;
            return error;
        }
    }
    return event_sources_prepare(&pipeline->sources);
}

static void release(struct recorder *recorder)
{
    if (recorder->backend)
        recorder->backend->close(recorder->backend_state);
    followed_deinit(&recorder->context.followed);
    wait_kinds_deinit(&recorder->context.wait_kinds);
    lock_order_list orders = lock_mailbox_take(&recorder->context.lock_mailbox);
    ARRAY_FREE(order, &orders, free(order->locks.items));
    event_queue_deinit(&recorder->context.queue);
    close_pointee(&recorder->context.stop_fd);
    if (recorder->context.has_vdso)
        close(recorder->context.vdso_fd);
    if (recorder->pipeline.profile)
        pipeline_deinit(&recorder->pipeline);
    module_set_deinit(&recorder->own_modules);
    runtime_binaries_deinit(&recorder->context.runtime_binaries);
    if (recorder->file_limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &recorder->file_limit);
    free(recorder);
}

struct error *recorder_start(const struct recorder_options *options, struct profile *profile, struct recorder **result)
{
    for (size_t i = 0; i < options->scope.pid_count; i++)
        TRY(diagnose_target(options->scope.pids[i]));
    struct recorder *recorder = must_zalloc(sizeof *recorder);
    prepare_own_process(recorder);
    recorder->profile = profile;
    struct error *error = set_up(recorder, options);
    if (!error)
        error = prime_pipeline(recorder);
    int code = error ? 0 : start_sampling(recorder);
    if (code)
        error = error_from_errno(code, "cannot start a thread");
    if (error) {
        release(recorder);
        return error;
    }
    profile->backend = profile_add_string(profile, recorder->backend->name);
    profile->wall_start_ns = clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - profile->start_ns);
    *result = recorder;
    return NULL;
}

int recorder_fd(const struct recorder *recorder)
{
    return recorder->context.queue.ready_fd;
}

void recorder_work(struct recorder *recorder)
{
    event_list events = event_queue_take(&recorder->context.queue);
    ARRAY_EACH(event, &events) {
        pipeline_handle(&recorder->pipeline, *event);
        event_free(TAKE_POINTER(*event));
    }
    event_list_deinit(&events);
    pipeline_end_batch(&recorder->pipeline);
}

struct error *recorder_check_target(struct recorder *recorder)
{
    recorder_work(recorder);
    if (recorder->context.lacks_heap_library)
        return error_hint(error_new("cannot record the heap: the command did not load perfspy's heap library"),
                          "A program that is static, setuid, 32-bit or built for musl cannot. --mode memory shows "
                          "which code first touches its pages.");
    return lock_selection_check(&recorder->pipeline.selection, true);
}

bool recorder_is_finished(const struct recorder *recorder)
{
    if (recorder->is_running || recorder->context.is_finished || recorder->context.followed.crowd)
        return recorder->context.is_finished;
    return !ARRAY_ANY(process, &recorder->context.followed.processes, followed_check(*process, clock_now_ns()));
}

/* When the backend's thread ends, the kernel lets go of anything that it was tracing. */
void recorder_suspend(struct recorder *recorder)
{
    if (!TAKE_VALUE(recorder->is_running, false))
        return;
    set_stop_time(recorder, MIN(clock_now_ns(), recorder->stop_ns));
    pthread_join(recorder->thread, NULL);
    /* If perfspy itself was stopped at the deadline, the kernel went on counting CPU time and eBPF went on sampling, so
     * the recording really ended later. */
    const uint64_t overrun_ns = 100 * NS_PER_MS;
    if (mode_trigger(recorder->profile->mode) != TRIGGER_SWEEP &&
        recorder->context.stopped_ns > recorder->stop_ns + overrun_ns)
        set_stop_time(recorder, recorder->context.stopped_ns);
    recorder->profile->duration_ns += MAX(recorder->stop_ns, recorder->resumed_ns) - recorder->resumed_ns;
    EVENT_SOURCES_CALL(&recorder->pipeline.sources, suspend);
}

void recorder_resume(struct recorder *recorder)
{
    recorder_work(recorder);
    uint64_t stopped_ns = recorder->stop_ns;
    if (!recorder->options->sampling.is_endless)
        profile_add_note(recorder->profile, "Nothing was sampled while perfspy was suspended.");
    if (start_sampling(recorder) != 0)
        recorder->context.is_finished = true;
    recorder->pipeline.ledger.suspended_ns += recorder->resumed_ns - stopped_ns;
}

static void count_progress(struct recorder *recorder)
{
    const struct backend_progress *progress = &recorder->context.queue.progress;
    for (int i = 0; i < TALLY_COUNT; i++)
        recorder->profile->tallies[i] += progress->tallies[i] - recorder->counted.tallies[i];
    recorder->profile->target_cpu_ns += progress->used_cpu_ns - recorder->counted.used_cpu_ns;
    recorder->counted = *progress;
    time_ledger_settle(&recorder->pipeline.time, progress, !recorder->is_running);
}

static void complete_profile(struct recorder *recorder)
{
    recorder_suspend(recorder);
    TAKE_POINTER(recorder->backend)->close(recorder->backend_state);
    backend_report_progress(&recorder->context, recorder->stop_ns);
    recorder_work(recorder);
    pipeline_finish(&recorder->pipeline, recorder->stop_ns);
    count_progress(recorder);
}

void recorder_stop(struct recorder *recorder)
{
    complete_profile(recorder);
    release(recorder);
}

bool recorder_cut(struct recorder *recorder, struct profile *segment)
{
    recorder_work(recorder);
    count_progress(recorder);
    uint64_t end_ns = recorder->is_running ? recorder->counted.settled_ns : recorder->stop_ns;
    return segmenter_cut(&recorder->segmenter, &recorder->pipeline, end_ns, !recorder->is_running, segment);
}

void recorder_catch_up(struct recorder *recorder)
{
    const uint64_t now_ns = clock_now_ns(), deadline_ns = now_ns + NS_PER_S / 2;
    /* A batch with no events does not wake us. */
    const int rest_ms = 10;
    while (recorder->is_running && recorder->context.queue.progress.settled_ns < now_ns &&
           clock_now_ns() < deadline_ns) {
        poll(&(struct pollfd){.fd = recorder_fd(recorder), .events = POLLIN}, 1, rest_ms);
        recorder_work(recorder);
    }
}

bool recorder_stop_and_cut(struct recorder *recorder, struct profile *segment)
{
    complete_profile(recorder);
    bool has_segment = segmenter_cut(&recorder->segmenter, &recorder->pipeline, recorder->stop_ns, true, segment);
    release(recorder);
    return has_segment;
}

bool recorder_finds_runtime(pid_t pid)
{
    CLEANUP(runtime_binaries_deinit) struct runtime_binaries binaries = {0};
    const struct runtime_binary *binary = mapped_file_find_runtime(&binaries, pid).binary;
    return binary && binary->details;
}

struct error *recorder_probe_ebpf(void)
{
    struct recorder_options options = {.backend = BACKEND_EBPF, .sampling.rate_hz = 1};
    struct recorder *recorder = must_zalloc(sizeof *recorder);
    struct error *error = set_up(recorder, &options);
    release(recorder);
    return error;
}
