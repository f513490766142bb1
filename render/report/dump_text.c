#include <string.h>

#include "base/files.h"
#include "render/report/dump_report.h"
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
    ARRAY_EACH(thread, &inspection->threads) {
        if (inspection->profile.threads.items[thread->sample.thread].tid == tid)
            return thread;
    }
    return NULL;
}

static char *thread_phrase(const struct inspection *inspection, pid_t tid)
{
    const struct profile *profile = &inspection->profile;
    const struct inspected_thread *thread = find_thread(inspection, tid);
    if (!thread)
        return must_format("%d", tid);
    return must_format("%d \"%s\"", tid, profile_string(profile, profile->threads.items[thread->sample.thread].name));
}

/* What follows a thread's state, such as ", holds a and b, waits for c"; or "". */
static char *describe_locks(const struct inspection *inspection, const struct inspected_thread *thread)
{
    const struct profile *profile = &inspection->profile;
    AUTO_FREE char *holds = must_strdup("");
    for (size_t i = 0; i < thread->holds.count; i++) {
        AUTO_FREE char *earlier = holds;
        const char *joint = i + 1 < thread->holds.count ? ", " : " and ";
        holds = must_format("%s%s%s", earlier, i ? joint : ", holds ", lock_phrase(profile, thread->holds.items[i]));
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
    AUTO_FREE char *blocker = thread_phrase(inspection, thread->blocker);
    return must_format("%s, waits for %s (held by %s)", holds, wanted, blocker);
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
        AUTO_FREE char *holder = thread_phrase(inspection, cycle->items[(i + 1) % cycle->count]);
        document_line(document, "    %s waits for %s, held by %s", waiter,
                      lock_phrase(&inspection->profile, thread ? thread->sample.waits_for : LOCK_NONE), holder);
    }
}

/* A native frame that says nothing of where its code is gets the name of its binary. */
static void write_frame(struct document *document, const struct frame_names *names, uint32_t id,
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
        write_frame(document, names, frame, *options);
        const local_list *locals = dump_next_locals(thread, profile_frame(profile, frame), &taken);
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
    }
    /* Last, where a long dump leaves them on the screen. */
    ARRAY_EACH(cycle, &inspection->deadlocks) {
        write_deadlock(document, inspection, cycle);
    }
}
