#include "sampler/capture/ebpf/admission.h"

#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "profile/language.h"

/* A child of a followed process is known from its fork. Roll calls find those that were moved in or out. */
#define CGROUP_ROLL_CALL_NS (200 * NS_PER_MS)
#define SYSTEM_ROLL_CALL_NS NS_PER_S

/* `capture` is its first, or NULL. */
static struct followed_process *admit(struct collector *collector, pid_t pid, const struct event *capture)
{
    struct followed_process *process = followed_add(&collector->context->followed, pid, false);
    process->may_have_ended &= pid != 0;
    /* /proc may have the name of its next program already. */
    bool has_name = capture && (capture->tid == pid || !process->stat.state);
    char program[PROC_NAME_SIZE];
    snprintf(program, sizeof program, "%s", !pid ? "outside" : has_name ? capture->name : process->stat.name);
    /* As in "kworker/3:1" and "ksoftirqd/3", what follows the slash tells the threads of one kind apart. */
    if (capture && capture->capture.whereabouts == IN_KERNEL_THREAD)
        program[strcspn(program, "/")] = '\0';
    AUTO_FREE event_list events = {0};
    births_describe(&collector->births, pid, program, &events);
    ARRAY_EACH(event, &events) {
        collector_report_code(collector, process, *event);
    }
    process->has_new_code = false;
    return process;
}

/* An interpreter's frames are captured only once the BPF programs know of it. Otherwise the first samples of each
 * worker in a pool would have native frames in their place. */
static void admit_interpreters(struct collector *collector)
{
    AUTO_FREE pid_list members = {0};
    crowd_list(collector->context->followed.crowd, &members);
    ARRAY_EACH(pid, &members) {
        AUTO_FREE char *path = proc_read_binary_path(*pid);
        if (path && language_is_runtime_binary(path) && !followed_find(&collector->context->followed, *pid))
            admit(collector, *pid, NULL);
    }
}

/* Kernel threads have no stacks that a sweep could read, and our own sweeping thread would only ever see itself. */
static struct error *call_roll(struct collector *collector)
{
    struct followed *followed = &collector->context->followed;
    AUTO_FREE pid_list members = {0};
    CLEANUP(map_deinit) struct map is_member = {0};
    crowd_list(followed->crowd, &members);
    collector->roll_call_ns =
        clock_now_ns() + (followed->crowd->scope->cgroup ? CGROUP_ROLL_CALL_NS : SYSTEM_ROLL_CALL_NS);
    ARRAY_EACH(pid, &members) {
        struct proc_stat stat;
        map_put(&is_member, (uint64_t)*pid, true);
        if (!followed_find(followed, *pid) && *pid != getpid() && proc_read_stat(*pid, &stat) &&
            !proc_has_exited(&stat) && !(stat.flags & PF_KTHREAD))
            TRY(program_follow(collector->program, admit(collector, *pid, NULL)));
    }
    ARRAY_EACH(process, &followed->processes) {
        if (!map_get(&is_member, (uint64_t)(*process)->pid))
            (*process)->died_ns = (*process)->died_ns ?: clock_now_ns();
    }
    return NULL;
}

struct error *admission_open(struct collector *collector)
{
    const struct followed *followed = &collector->context->followed;
    if (!followed->is_lazy)
        return call_roll(collector);
    admit_interpreters(collector);
    return followed->crowd->folder_fd < 0 ? NULL : program_set_cgroup(collector->program, followed->crowd->folder_fd);
}

/* Returns false if the process has left the crowd. */
static bool report_cgroup(struct backend_context *context, struct followed_process *process, const struct event *event)
{
    struct crowd *crowd = context->followed.crowd;
    if (!process->pid || process->cgroup == event->capture.cgroup)
        return true;
    const char *path = crowd_cgroup_path(crowd, event->capture.cgroup, event->ts_ns), *folder = crowd->scope->cgroup;
    /* A sweep takes whoever answered the last roll call. On the CPU clock, the BPF programs have checked. */
    if (!path && folder && !context->followed.is_lazy) {
        process->died_ns = process->died_ns ?: clock_now_ns();
        context->passed_over_weight += event->capture.weight;
        return false;
    }
    process->cgroup = event->capture.cgroup;
    struct event *move = event_new(EVENT_CGROUP, event->ts_ns, process->pid, process->pid);
    move->cgroup = must_strdup(path ?: folder ? cgroup_path(crowd->mount, folder) : "[unknown]");
    event_queue_push(&context->queue, move);
    return true;
}

bool admission_see(struct collector *collector, const struct event *event)
{
    struct followed *followed = &collector->context->followed;
    struct followed_process *process = followed_find(followed, event->pid);
    if (event->type == EVENT_CAPTURE) {
        if (!process && followed->is_lazy)
            process = admit(collector, event->pid, event);
        return !process || report_cgroup(collector->context, process, event);
    }
    bool is_birth = event->type == EVENT_FORK && event->pid == event->tid;
    bool is_of_process =
        is_birth || event->type == EVENT_PROGRAM || event->type == EVENT_MAPPING || event->type == EVENT_EXIT;
    if (!followed->is_lazy || !is_of_process)
        return true;
    if (!event->pid)
        return false;
    births_note(&collector->births, event);
    if (process && is_birth)
        collector_drop(collector, process, event->ts_ns); /* Its pid has gone to a new one. */
    else if (process && event->type == EVENT_EXIT)
        process->may_have_ended = true;
    return !is_birth;
}

void admission_review(struct collector *collector, uint64_t settled_ns)
{
    struct backend_context *context = collector->context;
    struct crowd *crowd = context->followed.crowd;
    struct error *error = NULL;
    births_forget_ended(&collector->births, settled_ns);
    if (crowd_reopen(crowd) && context->followed.is_lazy)
        error = program_set_cgroup(collector->program, crowd->folder_fd);
    if (!context->followed.is_lazy && settled_ns >= collector->roll_call_ns)
        error = call_roll(collector);
    if (error)
        event_queue_push(&context->queue,
                         event_make_passing(event_new_note("Some processes are missed: %s.", error->message)));
    error_free(error);
}

void admission_recover(struct collector *collector)
{
    births_deinit(&collector->births);
    collector->roll_call_ns = 0;
    ARRAY_EACH(process, &collector->context->followed.processes) {
        (*process)->may_have_ended = (*process)->pid != 0;
    }
}
