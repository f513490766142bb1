#include "sampler/inspect.h"

#include <poll.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/deadlocks.h"
#include "sampler/event.h"
#include "sampler/inspect_tasks.h"
#include "sampler/target/process_command.h"

#define PATIENCE_NS (2 * NS_PER_S)

enum {
    RETRY_RATE_HZ = 1000,
    MAX_LOOKS = 8,
};

static struct inspected_process *find_process(struct inspection *inspection, pid_t pid)
{
    ARRAY_EACH(process, &inspection->processes) {
        if (process->pid == pid)
            return process;
    }
    ARRAY_PUSH(&inspection->processes,
               (struct inspected_process){
                   .pid = pid, .command = process_command(pid, inspection->keeps_command_line) ?: must_strdup("")});
    return &inspection->processes.items[inspection->processes.count - 1];
}

static void observe(void *context, struct event *event, const struct sample *sample)
{
    struct inspection *inspection = context;
    if (event->type == EVENT_PROGRAM) {
        find_process(inspection, event->pid);
    } else if (event->type == EVENT_MAPPING && event->mapping.runtime.binary) {
        const struct runtime_instance *runtime = &event->mapping.runtime;
        struct inspected_process *process = find_process(inspection, event->pid);
        free(process->runtime_version);
        process->runtime_name = runtime->binary->runtime->name;
        process->runtime_version = must_strdup(runtime->binary->version);
        process->has_global_lock = global_lock_is_on(runtime, proc_live_thread(event->pid));
    } else if (event->type == EVENT_TASKS) {
        inspection_add_tasks(inspection, event);
    } else if (sample) {
        inspection_add_tasks(inspection, event);
        struct capture *capture = &event->capture;
        struct inspected_thread thread = {
            .sample = *sample, .inner_tid = capture->inner_tid, .inner_blocker = capture->wait.inner_owner};
        thread.pthread = capture->pthread;
        thread.blocker_pthread = capture->wait.owner_pthread;
        thread.awaits_exit = capture->wait_kind == WAIT_THREAD_EXIT && capture->wait.is_object;
        thread.awaits_shared_lock = capture->wait.shared_key != 0;
        thread.may_give_up = capture->wait.may_give_up;
        ARRAY_EACH(held, &capture->held) {
            ARRAY_PUSH(&thread.holds, held->id);
        }
        ARRAY_APPEND(&thread.locals, &capture->locals);
        capture->locals.count = 0;
        find_process(inspection, event->pid);
        ARRAY_PUSH(&inspection->threads, thread);
    }
}

static int compare_threads(const void *a, const void *b, void *context)
{
    struct inspection *inspection = context;
    const struct thread *first =
        &inspection->profile.threads.items[((const struct inspected_thread *)a)->sample.thread];
    const struct thread *second =
        &inspection->profile.threads.items[((const struct inspected_thread *)b)->sample.thread];
    if (first->pid != second->pid)
        return COMPARE(find_process(inspection, first->pid), find_process(inspection, second->pid));
    return COMPARE(first->tid == first->pid ? 0 : first->tid, second->tid == second->pid ? 0 : second->tid);
}

static struct error *inspect_once(const struct recorder_options *wanted, struct inspection *inspection)
{
    *inspection = (struct inspection){.keeps_command_line = wanted->threads.keeps_command_line};
    profile_init(&inspection->profile, true);
    struct recorder_options options = *wanted;
    options.sampling.mode = MODE_WALL;
    options.sampling.is_single_sweep = options.threads.keeps_apart = true;
    options.sampling.rate_hz = RETRY_RATE_HZ;
    options.sampling.duration_ns = 0;
    options.locks = (struct lock_options){.is_wanted = true};
    options.tasks = (struct task_options){.are_sampled = true};
    options.observer = (struct observer){observe, inspection};
    if (options.stacks.reads_locals && (options.backend == BACKEND_EBPF || options.stacks.kernel))
        return error_hint(error_usage("--locals needs ptrace, because a thread must stand still while they are read"),
                          "Leave out --locals, or --backend ebpf, --nonblocking and --kernel.");
    if (options.stacks.reads_locals)
        options.backend = BACKEND_PTRACE;

    struct recorder *recorder;
    TRY(recorder_start(&options, &inspection->profile, &recorder));
    for (uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS; !recorder_is_finished(recorder);) {
        if (clock_now_ns() > deadline_ns) {
            /* The backend may only be busy with very many tasks, and this waits for it. */
            recorder_suspend(recorder);
            if (!recorder_is_finished(recorder))
                profile_add_note(&inspection->profile, "Some threads are missing: they would not hold still or stop.");
            break;
        }
        poll(&(struct pollfd){.fd = recorder_fd(recorder), .events = POLLIN}, 1, 100);
        recorder_work(recorder);
    }
    recorder_stop(recorder);
    if (inspection->threads.count)
        qsort_r(inspection->threads.items, inspection->threads.count, sizeof *inspection->threads.items,
                compare_threads, inspection);
    inspection_settle_tasks(inspection, options.threads.glob_count != 0);
    inspection_find_deadlocks(inspection);
    inspection_note_unknown_holders(inspection);
    return NULL;
}

static struct error *inspect_until_clear(const struct recorder_options *options, struct inspection *inspection)
{
    TRY(inspect_once(options, inspection));
    for (int looks = 1; looks < MAX_LOOKS && inspection_may_hide_deadlock(inspection); looks++) {
        inspection_deinit(inspection);
        TRY(inspect_once(options, inspection));
    }
    return NULL;
}

struct error *inspect(const struct recorder_options *options, struct inspection *inspection)
{
    TRY(inspect_until_clear(options, inspection));
    if (!inspection->deadlocks.count)
        return NULL;
    /* Threads are not all read in one instant, so a cycle could be made of waits that never were at the same time. */
    CLEANUP(inspection_deinit) struct inspection earlier = *inspection;
    TRY(inspect_until_clear(options, inspection));
    inspection_confirm_deadlocks(inspection, &earlier);
    return NULL;
}
