/* The memory of a Python process: its frames, code, variables, `with` blocks, locks and thread names. The walk is the
 * one that BPF runs. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "fuzz/targets/fake_memory.h"
#include "fuzz/targets/live_python.h"
#include "sampler/capture/thread_reader.h"
#include "sampler/lock_namer.h"
#include "sampler/pipeline/stack_maker.h"
#include "sampler/runtimes/python/python.h"
#include "symbolize/runtimes/python/builds.h"

enum reading {
    READ_FRAMES,
    READ_NAMES,
    READ_LOCKS, /* Its seed is most of the heap, so only one Python gives one. */
};

/* The lines of memory follow. */
struct start {
    uint32_t build, reading;
    uint64_t runtime_address, pthread, any_register;
};

static bool read_names(const struct runtime_instance *python)
{
    CLEANUP(runtime_thread_name_list_deinit) runtime_thread_name_list names = {0};
    python_runtime.read_thread_names(python, FAKE_PID, &names);
    return names.count > 0;
}

static bool read_locks(const struct runtime_instance *python)
{
    CLEANUP(lock_list_deinit) lock_list listed = {0};
    CLEANUP(lock_list_deinit) lock_list named = {0};
    void *heap = python_lock_namer.open_heap(python, FAKE_PID);
    python_lock_namer.list(heap, NULL, &listed);
    error_free(python_lock_namer.resolve(heap, "Thread._started", true, &named, &(bool){false}));
    python_lock_namer.close_heap(heap);
    return listed.count && named.count;
}

static void name_frames(const event_list *codes, const struct event *capture)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    CLEANUP(stack_maker_deinit) struct stack_maker maker;
    upkeep clients = {0};
    FUZZ_REQUIRE(fuzz_succeeded(stack_maker_init(&maker, &profile, &(struct stack_choices){0}, &clients)));
    free(clients.items);
    ARRAY_EACH(event, codes) {
        stack_maker_add_code(&maker, &(*event)->code, 0);
    }
    struct process_image image = {.namers_read_ns = UINT64_MAX};
    FUZZ_REQUIRE(stack_maker_make(&maker, &image, capture).stack != STACK_EMPTY);
}

static void read_guarded_locks(const struct runtime_instance *python, struct remote_cache *memory,
                               const guard_list *guards)
{
    AUTO_FREE guarded_lock_list locks = {0};
    python_object_locks.find_guarded(python, memory, guards, &locks);
    ARRAY_EACH(guarded, &locks) {
        struct object_lock_reading reading = python_object_locks.read(memory, &guarded->lock);
        FUZZ_REQUIRE(reading.is_held || !reading.owner_pthread);
    }
}

static bool read_frames(const struct runtime_instance *python, const struct start *start)
{
    struct backend_context context = {.sampling = &(struct sampling){0},
                                      .stacks = &(struct stack_choices){.reads_locals = true}};
    struct followed_process *process = followed_add(&context.followed, FAKE_PID, true);
    process->runtime = *python;
    process->locks.wants_all_guards = true;
    struct event *event = event_new(EVENT_CAPTURE, 0, FAKE_PID, FAKE_PID);
    event->capture.pthread = start->pthread;
    event->capture.registers.values[0] = start->any_register;
    CLEANUP(thread_reader_deinit) struct thread_reader reader = {0};
    thread_reader_read(&reader, &context, event, 0, &(uint64_t){0});
    name_frames(&context.queue.unpublished, event);
    read_guarded_locks(python, &reader.cache, &event->capture.guards);
    const struct capture *capture = &event->capture;
    bool is_whole = capture->runtime.is_complete && capture->locals.count && capture->locals.items->count;
    event_free(event);
    event_list_deinit(&context.queue.unpublished);
    followed_deinit(&context.followed);
    return is_whole;
}

static bool read_process(const struct start *start)
{
    const struct python_build *build = &python_builds[start->build % python_build_count];
    struct python_interpreter interpreter = {
        .layout = build->layout, .objects = &build->objects, .interpreter_modules = build->objects.interpreter_modules};
    struct runtime_instance python = {&(struct runtime_binary){.runtime = &python_runtime, .details = &interpreter},
                                      start->runtime_address};
    if (start->reading == READ_LOCKS)
        return read_locks(&python);
    return start->reading ? read_names(&python) : read_frames(&python, start);
}

static bool run(const uint8_t *data, size_t size)
{
    struct start start;
    if (size < sizeof start)
        return false;
    memcpy(&start, data, sizeof start);
    fake_memory_set(data + sizeof start, size - sizeof start);
    bool was_understood = read_process(&start);
    fake_memory_set(NULL, 0);
    return was_understood;
}

static struct start read_start(FILE *output)
{
    struct start start = {0};
    uint32_t minor, is_free_threaded;
    FUZZ_REQUIRE(fscanf(output, "%u %u %" SCNu64 " %" SCNu64, &minor, &is_free_threaded, &start.runtime_address,
                        &start.pthread) == 4);
    for (uint32_t i = 0; i < python_build_count; i++)
        if (python_builds[i].layout.minor == minor && python_builds[i].layout.is_free_threaded == is_free_threaded)
            start.build = i;
    return start;
}

/* A seed is what we read of a real process. */
static void add_seeds_from(fuzz_seeds *seeds, char *program, enum reading last)
{
    CLEANUP(live_python_end) struct live_python python = live_python_start(program, "-S", "heap.py");
    for (struct start start = read_start(python.output); start.reading <= last; start.reading++) {
        fuzz_bytes seed = {0};
        fuzz_append(&seed, &start, sizeof start);
        fake_memory_record(python.pid, &seed);
        read_process(&start);
        fake_memory_record(0, NULL);
        ARRAY_PUSH(seeds, seed);
    }
}

static void make_seeds(fuzz_seeds *seeds)
{
    glob_t found = live_python_list("PERFSPY_PYTHONS");
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_seeds_from(seeds, found.gl_pathv[i], i ? READ_NAMES : READ_LOCKS);
    globfree(&found);
}

const struct fuzz_target python_memory_target = {"python_memory", run, make_seeds};
