/* The readers that search a Python's heap: for asyncio tasks, for greenlets, and for a census. A heap is too large to
 * be an input, so they read a real process, and the input says how that is damaged on the way. Its addresses differ
 * from run to run, so a finding may not come again. */
#include <glob.h>
#include <string.h>

#include "base/memory.h"
#include "fuzz/targets/fake_memory.h"
#include "fuzz/targets/live_python.h"
#include "profile/census.h"
#include "sampler/capture/mapped_file.h"
#include "sampler/capture/thread_reader.h"

enum {
    TASK_KIND_COUNT = 2,
    MAX_PYTHONS = 8
};

struct input {
    struct memory_damage damage;
    uint8_t python;
    uint8_t reading; /* A kind of task, or else the census. */
};

/* They end when we do. */
static pid_t pids[MAX_PYTHONS];
static size_t python_count;

static void start_pythons(void)
{
    glob_t found = live_python_list("PERFSPY_GEVENT_PYTHONS");
    for (; python_count < found.gl_pathc && python_count < MAX_PYTHONS; python_count++) {
        struct live_python python = live_python_start(found.gl_pathv[python_count], "-B", "population.py");
        FUZZ_REQUIRE(fgetc(python.output) == '\n');
        pids[python_count] = python.pid;
    }
    globfree(&found);
}

static bool read_tasks(const struct runtime_instance *python, pid_t pid, const struct task_kind *kind)
{
    struct backend_context context = {.sampling = &(struct sampling){0}, .stacks = &(struct stack_choices){0}};
    CLEANUP(thread_reader_deinit) struct thread_reader reader = {0};
    struct runtime_reading code = thread_reader_begin(&reader, &context);
    remote_cache_begin(code.memory, pid);
    struct task_reading reading = {python, &code, pid, pid, .wants_names = true, .is_only_look = true};
    AUTO_FREE task_id_list ids = {0};
    void *self = kind->open();
    if (kind->is_in_use(self, &reading))
        kind->list(self, &reading, &ids);
    size_t frame_count = 0;
    ARRAY_EACH(id, &ids) {
        CLEANUP(task_deinit) struct task task = {.kind = kind, .id = *id};
        if (*id)
            kind->read(self, &reading, &task);
        frame_count += task.items.count;
    }
    kind->close(self);
    event_list_deinit(&context.queue.unpublished);
    return frame_count > 0;
}

static bool take_census(const struct runtime_instance *python, pid_t pid)
{
    CLEANUP(census_deinit) struct census census;
    census_init(&census);
    if (!fuzz_succeeded(python->binary->runtime->take_census(python, pid, &census)))
        return false;
    census_finish(&census);
    return census.count > 0;
}

static bool run(const uint8_t *data, size_t size)
{
    struct input input;
    if (size < sizeof input)
        return false;
    memcpy(&input, data, sizeof input);
    if (!python_count)
        start_pythons();
    pid_t pid = pids[input.python % python_count];
    CLEANUP(runtime_binaries_deinit) struct runtime_binaries binaries = {0};
    struct runtime_instance python = mapped_file_find_runtime(&binaries, pid);
    FUZZ_REQUIRE(python.binary);
    size_t reading = input.reading % (TASK_KIND_COUNT + 1);
    fake_memory_damage(input.damage);
    bool was_understood = reading < TASK_KIND_COUNT
                              ? read_tasks(&python, pid, python.binary->runtime->task_kinds[reading])
                              : take_census(&python, pid);
    fake_memory_damage((struct memory_damage){0});
    return was_understood;
}

static void make_seeds(fuzz_seeds *seeds)
{
    for (int reading = 0; reading <= TASK_KIND_COUNT; reading++) {
        uint8_t input[sizeof(struct input)] = {[offsetof(struct input, reading)] = (uint8_t)reading};
        fuzz_add_seed(seeds, input, sizeof input);
    }
}

const struct fuzz_target python_heap_target = {"python_heap", run, make_seeds};
