/* CPython as a runtime. */
#pragma once

#include "sampler/runtime.h"
#include "sampler/task.h"
#include "symbolize/runtimes/python/interpreter.h"
#include "symbolize/runtimes/python/objects.h"

extern const struct runtime python_runtime;
extern const struct event_loops python_event_loops;
extern const struct lock_namer python_lock_namer;
extern const struct object_locks python_object_locks;

static inline const struct python_interpreter *python_interpreter_of(const struct runtime_instance *instance)
{
    return instance->binary->details;
}

/* Where _PyRuntime is. */
static inline uint64_t python_runtime_address(const struct runtime_instance *instance)
{
    return python_interpreter_of(instance)->runtime_elf_address + instance->load_bias;
}

/* A reader that goes through `memory`, and so through its thread. */
static inline struct python_reader python_cached_reader(const struct runtime_instance *instance,
                                                        struct remote_cache *memory)
{
    struct python_reader reader = python_reader_for(python_interpreter_of(instance), memory->tid);
    reader.cache = memory;
    return reader;
}

/* Makes the item for a frame with these members, where `copy` is its `frame_bytecode_index` or 0. Fails if `code` is no
 * code object. If its names cannot be read, the item's value is 0. */
bool python_frame_item(const struct task_reading *reading, uint64_t code, uint64_t instruction, uint32_t copy,
                       struct runtime_item *item);

/* Appends the guards of the blocks in which a generator is suspended. */
void python_read_generator_guards(const struct runtime_instance *instance, struct remote_cache *memory,
                                  uint64_t generator, guard_list *guards);

/* From heap/census.c. */
MUST_CHECK struct error *python_take_census(const struct runtime_instance *instance, pid_t tid, struct census *census);

/* From reader.c and stack.c. See struct runtime for what each call promises. */
void python_read_thread(const struct runtime_instance *instance, const struct runtime_reading *reading,
                        struct event *event, uint64_t stack_start, uint64_t *state);
void python_name_unread_code(const struct runtime_instance *instance, const struct runtime_reading *reading,
                             struct event *event, pid_t tid);
void *python_frames_open(struct namer *namer, upkeep *clients);
void python_frames_close(void *frames);
void python_frames_add_code(void *frames, struct copied_code *copy, uint64_t now_ns);
void python_frames_push(void *frames, const struct capture *capture, const struct native_stack *native,
                        struct stack_builder *builder);
