#include "render/report/dump_report.h"

#include <string.h>

#include "base/files.h"
#include "render/report/dump_tasks.h"
#include "render/report/locks_report.h"

static const char *lock_phrase(const struct profile *profile, uint32_t lock)
{
    return lock == LOCK_NONE                  ? "a lock"
           : locks_is_main_gil(profile, lock) ? "the GIL"
                                              : profile_lock_name(profile, lock);
}

/* NULL if --thread left it out, or it has exited. */
static const struct inspected_thread *find_thread(const struct inspection *inspection, pid_t tid)
{
    return ARRAY_FIND(thread, &inspection->threads,
                      inspection->profile.threads.items[thread->sample.thread].tid == tid);
}

static char *thread_phrase(const struct inspection *inspection, pid_t tid)
{
    const struct profile *profile = &inspection->profile;
    const struct inspected_thread *thread = find_thread(inspection, tid);
    if (!thread)
        return must_format("%d", tid);
    return must_format("%d \"%s\"", tid, profile_string(profile, profile->threads.items[thread->sample.thread].name));
}

/* Such as "waits for a (held by 7 "b")", or for a deadlock "waits for a, held by 7 "b"". */
static char *describe_blocker(const struct inspection *inspection, const struct inspected_thread *thread, bool is_aside)
{
    AUTO_FREE char *blocker = thread_phrase(inspection, thread->blocker);
    if (thread->awaits_exit)
        return must_format("waits for %s to end", blocker);
    return must_format(is_aside ? "waits for %s (held by %s)" : "waits for %s, held by %s",
                       lock_phrase(&inspection->profile, thread->sample.waits_for), blocker);
}

/* What follows a thread's state, such as ", holds a and b, waits for c"; or "". */
static char *describe_locks(const struct inspection *inspection, const struct inspected_thread *thread)
{
    const struct profile *profile = &inspection->profile;
    AUTO_FREE char *holds = must_strdup("");
    for (size_t i = 0; i < thread->holds.count; i++) {
        const char *joint = i + 1 < thread->holds.count ? ", " : " and ";
        must_append(&holds, "%s%s", i ? joint : ", holds ", lock_phrase(profile, thread->holds.items[i]));
    }
    if (thread->sample.waits_for == LOCK_NONE)
        return TAKE_POINTER(holds);
    const char *wanted = lock_phrase(profile, thread->sample.waits_for);
    if (!thread->blocker && thread->inner_blocker)
        return must_format("%s, waits for %s (held by %d, which is not in this dump)", holds, wanted,
                           thread->inner_blocker);
    if (!thread->blocker)
        return must_format("%s, waits for %s%s", holds, wanted,
                           profile_lock_is_global(profile, thread->sample.waits_for) ? "" : " (holder not known)");
    AUTO_FREE char *wait = describe_blocker(inspection, thread, true);
    return must_format("%s, %s", holds, wait);
}

static void write_deadlock(struct document *document, const struct inspection *inspection, const wait_cycle *cycle)
{
    document_section(document);
    if (cycle->count == 1)
        document_add(document, BLOCK_HEADING, "Deadlock: a thread waits for itself");
    else
        document_add(document, BLOCK_HEADING, "Deadlock: %zu threads wait for each other", cycle->count);
    for (size_t i = 0; i < cycle->count; i++) {
        const struct inspected_thread *thread = find_thread(inspection, cycle->items[i]);
        AUTO_FREE char *waiter = thread_phrase(inspection, cycle->items[i]);
        AUTO_FREE char *wait = thread ? describe_blocker(inspection, thread, false) : must_strdup("waits for a lock");
        document_line(document, "    %s %s", waiter, wait);
    }
}

/* Call it for each of a thread's frames from the leaf, with `taken` at 0 first. NULL if the frame has no locals. */
static const local_list *next_locals(const struct inspected_thread *thread, const struct frame *frame, size_t *taken)
{
    return frame->kind == FRAME_INTERPRETED && *taken < thread->locals.count ? &thread->locals.items[(*taken)++] : NULL;
}

void dump_report_write_frame(struct document *document, const struct frame_names *names, uint32_t id,
                             struct view_options options)
{
    const struct frame *frame = profile_frame(names->profile, id);
    options.by_line = true;
    AUTO_FREE char *text = frame_names_text(names, id, &options);
    const char *path = profile_string(names->profile, frame->module), *module = path_basename(path);
    bool is_native = frame->kind == FRAME_PROGRAM || frame->kind == FRAME_LIBRARY;
    bool has_line = frame->file != STRING_EMPTY && frame->line;
    bool is_named_after_module = strncmp(text, module, strlen(module)) == 0 && text[strlen(module)] == '+';
    if (is_native && *module && !has_line && !is_named_after_module && !frame_names_shows_module(names, id))
        document_line(document, "    %s (%s)", text, options.has_full_paths ? path : module);
    else
        document_line(document, "    %s", text);
}

static void write_thread(struct document *document, const struct inspection *inspection,
                         const struct inspected_thread *thread, const struct frame_names *names,
                         const struct view_options *options)
{
    const struct profile *profile = &inspection->profile;
    const struct thread *identity = &profile->threads.items[thread->sample.thread];
    AUTO_FREE char *locks = describe_locks(inspection, thread);
    document_section(document);
    document_line(document, "Thread %d \"%s\": %s%s", identity->tid, profile_string(profile, identity->name),
                  thread_state_name(thread->sample.state), locks);
    if (thread->sample.stack == STACK_EMPTY)
        document_line(document, "    " FRAME_NAME_UNKNOWN);
    size_t taken = 0;
    for (uint32_t stack = thread->sample.stack; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
        uint32_t frame = profile->stacks.items[stack].frame;
        dump_report_write_frame(document, names, frame, *options);
        const local_list *locals = next_locals(thread, profile_frame(profile, frame), &taken);
        for (size_t i = 0; locals && i < locals->count; i++)
            document_line(document, "        %s %s = %s", locals->items[i].is_argument ? "arg" : "var",
                          locals->items[i].name, locals->items[i].value);
    }
}

void dump_report_write(struct document *document, const struct inspection *inspection,
                       const struct view_options *options)
{
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, &inspection->profile);
    ARRAY_EACH(process, &inspection->processes) {
        if (process != inspection->processes.items)
            document_section(document);
        document_add(document, BLOCK_HEADING, "Process %d: %s", process->pid, process->command ?: "");
        if (process->runtime_version)
            document_line(document, "%s %s%s", process->runtime_name, process->runtime_version,
                          process->has_global_lock ? "" : ", without a GIL");
        ARRAY_EACH(thread, &inspection->threads) {
            if (inspection->profile.threads.items[thread->sample.thread].pid == process->pid)
                write_thread(document, inspection, thread, &names, options);
        }
        dump_tasks_write(document, inspection, process->pid, &names, options);
    }
    /* Last, where a long dump leaves them on the screen. */
    ARRAY_EACH(cycle, &inspection->deadlocks) {
        write_deadlock(document, inspection, cycle);
    }
}

static json_t *local_json(const struct local_variable *local)
{
    return JSON_OBJECT_OF({"name", json_of_text(local->name)}, {"value", json_of_text(local->value)},
                          {"is_argument", json_boolean(local->is_argument)});
}

static json_t *frames_json(const struct profile *profile, const struct inspected_thread *thread)
{
    json_t *frames = json_array();
    size_t taken = 0;
    for (uint32_t stack = thread->sample.stack; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
        const struct frame *frame = profile_frame(profile, profile->stacks.items[stack].frame);
        const local_list *locals = next_locals(thread, frame, &taken);
        json_t *values = locals ? JSON_ARRAY_OF(local, locals, SIZE_MAX, local_json(local)) : NULL;
        json_array_insert_new(frames, 0,
                              JSON_OBJECT_OF({"name", json_of_optional_string(profile, frame->name)},
                                             {"file", json_of_optional_string(profile, frame->file)},
                                             {"line", json_of_optional_count(frame->line)},
                                             {"module", json_of_optional_string(profile, frame->module)},
                                             {"locals", values}));
    }
    return frames;
}

static json_t *lock_json(const struct profile *profile, uint32_t lock)
{
    return json_of_optional_string(profile, profile->locks.items[lock].name);
}

static json_t *thread_json(const struct frame_names *names, const struct inspected_thread *thread,
                           const struct view_options *options)
{
    const struct profile *profile = names->profile;
    const struct thread *identity = &profile->threads.items[thread->sample.thread];
    json_t *holds = JSON_ARRAY_OF(lock, &thread->holds, SIZE_MAX, lock_json(profile, *lock));
    return JSON_OBJECT_OF({"pid", json_integer(identity->pid)}, {"tid", json_integer(identity->tid)},
                          {"name", json_of_string(profile, identity->name)},
                          {"state", json_string(thread_state_name(thread->sample.state))},
                          {"stack", json_of_stack(names, thread->sample.stack, options)},
                          {"frames", frames_json(profile, thread)}, {"holds", holds},
                          {"waits_for", lock_json(profile, thread->sample.waits_for)},
                          {"blocked_by", json_of_optional_count((uint64_t)thread->blocker)});
}

static json_t *process_json(const struct inspected_process *process)
{
    return JSON_OBJECT_OF({"pid", json_integer(process->pid)}, {"command", json_of_text(process->command)},
                          {"python_version", json_of_text(process->runtime_version)});
}

json_t *dump_report_json(const struct inspection *inspection, const struct view_options *options)
{
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, &inspection->profile);
    json_t *processes = JSON_ARRAY_OF(process, &inspection->processes, SIZE_MAX, process_json(process));
    json_t *threads = JSON_ARRAY_OF(thread, &inspection->threads, SIZE_MAX, thread_json(&names, thread, options));
    json_t *deadlocks =
        JSON_ARRAY_OF(cycle, &inspection->deadlocks, SIZE_MAX, JSON_ARRAY_OF(tid, cycle, SIZE_MAX, json_integer(*tid)));
    return JSON_OBJECT_OF({"processes", processes}, {"threads", threads},
                          {"tasks", dump_tasks_json(inspection, &names, options)}, {"deadlocks", deadlocks},
                          {"notes", json_of_notes(&inspection->profile)});
}
