#include "sampler/runtimes/python/python.h"

#include <stdio.h>

#include "base/memory.h"
#include "bpf/runtimes/settings.h"
#include "sampler/event.h"
#include "sampler/runtimes/python/asyncio/asyncio.h"
#include "sampler/runtimes/python/greenlets/greenlets.h"
#include "symbolize/runtimes/python/gil.h"
#include "symbolize/runtimes/python/thread_names.h"

static bool recognise(const struct elf_file *file, struct runtime_binary *binary)
{
    AUTO_FREE struct python_interpreter *interpreter = must_zalloc(sizeof *interpreter);
    enum python_support support = python_recognise(file, interpreter);
    snprintf(binary->version, sizeof binary->version, "%s", interpreter->version);
    if (support == PYTHON_SUPPORTED)
        binary->details = TAKE_POINTER(interpreter);
    return support != PYTHON_ABSENT;
}

static const struct python_layout *layout_of(const struct runtime_instance *instance)
{
    return &python_interpreter_of(instance)->layout;
}

static void describe_for_bpf(const struct runtime_instance *instance, struct runtime_settings *settings)
{
    settings->id = RUNTIME_PYTHON;
    settings->python = (struct python_process){python_runtime_address(instance), *layout_of(instance)};
}

static void read_thread_names(const struct runtime_instance *instance, pid_t tid, runtime_thread_name_list *names)
{
    python_read_thread_names(python_interpreter_of(instance), tid, python_runtime_address(instance), names);
}

static bool has_gil(const struct runtime_instance *instance, pid_t tid)
{
    return python_has_gil(layout_of(instance), tid, python_runtime_address(instance));
}

static uint64_t gil_size(const struct runtime_instance *instance)
{
    return layout_of(instance)->gil_size;
}

static uint64_t read_word(struct remote_cache *memory, uint64_t address)
{
    uint64_t word;
    return remote_cache_read(memory, address, &word, sizeof word) ? word : 0;
}

static struct global_lock_reading read_gil(const struct runtime_instance *instance, struct remote_cache *memory,
                                           uint64_t gil)
{
    const struct python_layout *layout = layout_of(instance);
    struct global_lock_reading reading = {.release_address = gil + layout->gil_locked};
    int locked;
    if (!remote_cache_read(memory, reading.release_address, &locked, sizeof locked) || locked != 1)
        return reading;
    reading.is_held = true;
    reading.holder_state = read_word(memory, gil + layout->gil_holder);
    reading.holder_pthread = read_word(memory, reading.holder_state + layout->thread_id);
    reading.generation = python_gil_generation(memory, layout, gil);
    return reading;
}

static bool gil_has_futex(const struct runtime_instance *instance, struct remote_cache *memory, uint64_t gil,
                          uint64_t futex)
{
    return python_gil_has_futex(memory, layout_of(instance), gil, futex);
}

static const struct global_lock gil = {has_gil, gil_size, read_gil, gil_has_futex};

/* The first that a thread is running counts: a task may run greenlets, as SQLAlchemy's do. */
static const struct task_kind *const task_kinds[] = {&asyncio_task_kind, &greenlet_task_kind, NULL};

const struct runtime python_runtime = {
    .name = "Python",
    .jit = JIT_PYTHON,
    .recognise = recognise,
    .supported_versions = python_supported_versions,
    .describe_for_bpf = describe_for_bpf,
    .read_thread = python_read_thread,
    .name_unread_code = python_name_unread_code,
    .open_frames = python_frames_open,
    .close_frames = python_frames_close,
    .add_code = python_frames_add_code,
    .push_frames = python_frames_push,
    .read_thread_names = read_thread_names,
    .take_census = python_take_census,
    .object_locks = &python_object_locks,
    .global_lock = &gil,
    .event_loops = &python_event_loops,
    .lock_namer = &python_lock_namer,
    .task_kinds = task_kinds,
};
