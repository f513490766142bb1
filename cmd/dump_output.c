#include "cmd/dump_output.h"

#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/dump_locks.h"
#include "profile/names/frame_names.h"

/* Goes through a thread's frames from the leaf. */
struct frame_cursor {
    const struct profile *profile;
    const struct inspected_thread *thread;
    uint32_t rest;
    size_t python_frames;

    uint32_t frame_id;
    const struct frame *frame;
    const local_list *locals; /* NULL unless they were read. */
};

static struct frame_cursor cursor_start(const struct profile *profile, const struct inspected_thread *thread)
{
    return (struct frame_cursor){.profile = profile, .thread = thread, .rest = thread->sample.stack};
}

static bool cursor_next(struct frame_cursor *cursor)
{
    if (cursor->rest == STACK_EMPTY)
        return false;
    const struct stack_node *node = &cursor->profile->stacks.items[cursor->rest];
    cursor->rest = node->caller;
    cursor->frame_id = node->frame;
    cursor->frame = profile_frame(cursor->profile, node->frame);
    bool has_locals = cursor->frame->kind == FRAME_INTERPRETED && cursor->python_frames < cursor->thread->locals.count;
    cursor->locals = has_locals ? &cursor->thread->locals.items[cursor->python_frames++] : NULL;
    return true;
}

static const struct thread *identity_of(const struct profile *profile, const struct inspected_thread *thread)
{
    return &profile->threads.items[thread->sample.thread];
}

static void print_frame(const struct frame_cursor *cursor, const struct frame_names *names, struct view_options options)
{
    const struct frame *frame = cursor->frame;
    options.by_line = true;
    AUTO_FREE char *text = frame_names_text(names, cursor->frame_id, &options);
    const char *path = profile_string(cursor->profile, frame->module), *module = path_basename(path);
    bool is_native = frame->kind == FRAME_PROGRAM || frame->kind == FRAME_LIBRARY;
    bool has_line = frame->file != STRING_EMPTY && frame->line;
    bool is_named_after_module = strncmp(text, module, strlen(module)) == 0 && text[strlen(module)] == '+';
    if (is_native && *module && !has_line && !is_named_after_module &&
        !frame_names_shows_module(names, cursor->frame_id))
        message_line(stdout, "    %s (%s)", text, options.has_full_paths ? path : module);
    else
        message_line(stdout, "    %s", text);
    if (!cursor->locals)
        return;
    ARRAY_EACH(local, cursor->locals) {
        message_line(stdout, "        %s %s = %s", local->is_argument ? "arg" : "var", local->name, local->value);
    }
}

static void print_thread(const struct inspection *inspection, const struct inspected_thread *thread,
                         const struct frame_names *names, const struct view_options *options)
{
    const struct profile *profile = &inspection->profile;
    const struct thread *identity = identity_of(profile, thread);
    AUTO_FREE char *locks = dump_describe_locks(inspection, thread);
    putchar('\n');
    message_line(stdout, "Thread %d \"%s\": %s%s", identity->tid, profile_string(profile, identity->name),
                 thread_state_name(thread->sample.state), locks);
    if (thread->sample.stack == STACK_EMPTY)
        puts("    " FRAME_NAME_UNKNOWN);
    for (struct frame_cursor cursor = cursor_start(profile, thread); cursor_next(&cursor);)
        print_frame(&cursor, names, *options);
}

void dump_print_text(const struct inspection *inspection, const struct view_options *options)
{
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, &inspection->profile);
    ARRAY_EACH(process, &inspection->processes) {
        if (process != inspection->processes.items)
            putchar('\n');
        message_line(stdout, "Process %d: %s", process->pid, process->command ? process->command : "");
        if (process->runtime_version)
            message_line(stdout, "%s %s%s", process->runtime_name, process->runtime_version,
                         process->has_global_lock ? "" : ", without a GIL");
        ARRAY_EACH(thread, &inspection->threads) {
            if (identity_of(&inspection->profile, thread)->pid == process->pid)
                print_thread(inspection, thread, &names, options);
        }
    }
    /* Last, where a long dump leaves it on the screen. */
    dump_print_deadlocks(inspection);
}

static json_t *string_json(const struct profile *profile, uint32_t id)
{
    return json_of_text(id == STRING_EMPTY ? NULL : profile_string(profile, id));
}

static json_t *locals_json(const local_list *locals)
{
    json_t *result = json_array();
    ARRAY_EACH(local, locals) {
        json_array_append_new(result, json_pack("{so so sb}", "name", json_of_text(local->name), "value",
                                                json_of_text(local->value), "is_argument", local->is_argument));
    }
    return result;
}

static json_t *frame_json(const struct frame_cursor *cursor)
{
    const struct frame *frame = cursor->frame;
    json_t *result = json_object();
    json_object_set_new(result, "name", string_json(cursor->profile, frame->name));
    json_object_set_new(result, "file", string_json(cursor->profile, frame->file));
    json_object_set_new(result, "line", frame->line ? json_integer(frame->line) : json_null());
    json_object_set_new(result, "module", string_json(cursor->profile, frame->module));
    if (cursor->locals)
        json_object_set_new(result, "locals", locals_json(cursor->locals));
    return result;
}

static json_t *lock_json(const struct profile *profile, uint32_t lock)
{
    return string_json(profile, profile->locks.items[lock].name);
}

static json_t *deadlocks_json(const struct inspection *inspection)
{
    json_t *deadlocks = json_array();
    ARRAY_EACH(cycle, &inspection->deadlocks) {
        json_t *tids = json_array();
        ARRAY_EACH(tid, cycle) {
            json_array_append_new(tids, json_integer(*tid));
        }
        json_array_append_new(deadlocks, tids);
    }
    return deadlocks;
}

static json_t *holds_json(const struct profile *profile, const struct inspected_thread *thread)
{
    json_t *holds = json_array();
    ARRAY_EACH(lock, &thread->holds) {
        json_array_append_new(holds, lock_json(profile, *lock));
    }
    return holds;
}

static json_t *thread_json(const struct frame_names *names, const struct inspected_thread *thread,
                           const struct view_options *options)
{
    const struct profile *profile = names->profile;
    json_t *result = json_object(), *stack = json_array(), *frames = json_array();
    for (struct frame_cursor cursor = cursor_start(profile, thread); cursor_next(&cursor);) {
        AUTO_FREE char *text = frame_names_text(names, cursor.frame_id, options);
        json_array_insert_new(stack, 0, json_string(text));
        json_array_insert_new(frames, 0, frame_json(&cursor));
    }
    const struct thread *identity = identity_of(profile, thread);
    json_object_set_new(result, "pid", json_integer(identity->pid));
    json_object_set_new(result, "tid", json_integer(identity->tid));
    json_object_set_new(result, "name", json_of_string(profile, identity->name));
    json_object_set_new(result, "state", json_string(thread_state_name(thread->sample.state)));
    json_object_set_new(result, "stack", stack);
    json_object_set_new(result, "frames", frames);
    json_object_set_new(result, "holds", holds_json(profile, thread));
    json_object_set_new(result, "waits_for", lock_json(profile, thread->sample.waits_for));
    json_object_set_new(result, "blocked_by", thread->blocker ? json_integer(thread->blocker) : json_null());
    return result;
}

json_t *dump_json(const struct inspection *inspection, const struct view_options *options)
{
    const struct profile *profile = &inspection->profile;
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    json_t *result = json_object(), *processes = json_array(), *threads = json_array();
    ARRAY_EACH(process, &inspection->processes) {
        json_array_append_new(processes,
                              json_pack("{si so so}", "pid", process->pid, "command", json_of_text(process->command),
                                        "python_version", json_of_text(process->runtime_version)));
    }
    ARRAY_EACH(thread, &inspection->threads) {
        json_array_append_new(threads, thread_json(&names, thread, options));
    }
    json_object_set_new(result, "processes", processes);
    json_object_set_new(result, "threads", threads);
    json_object_set_new(result, "deadlocks", deadlocks_json(inspection));
    json_object_set_new(result, "notes", json_of_notes(profile));
    return result;
}
