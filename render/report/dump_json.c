#include "render/report/dump_report.h"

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
        const local_list *locals = dump_next_locals(thread, frame, &taken);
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
    return JSON_OBJECT_OF({"processes", processes}, {"threads", threads}, {"deadlocks", deadlocks},
                          {"notes", json_of_notes(&inspection->profile)});
}
