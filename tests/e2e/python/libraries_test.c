/* What rests on the C library: finding a thread's state in a few reads, and reading the GIL's condition variable. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../workloads/runtimes/gil_model.h"
#include "base/memory.h"
#include "bpf/shared.h"
#include "support/command.h"
#include "support/python.h"
#include "support/scratch.h"
#include "symbolize/remote_memory.h"
#include "symbolize/runtimes/python/builds.h"
#include "symbolize/runtimes/python/gil.h"

enum {
    /* Searching a list of 100 takes at least two reads for each. */
    MAX_LOOKUP_READS = 80
};

/* The walk that both backends run, with its reads counted. */
struct python_walker {
    struct python_walk walk;
    pid_t pid;
    size_t read_count;
};

#define WALKER_FUNCTION static inline
#define WALKER_LARGE_FUNCTION static inline
#define WALKER_REPEAT(count, step, walker) \
    for (__u32 loop_index = 0; loop_index < (count) && !(step)(loop_index, &(walker)); loop_index++) { \
    }

static bool walker_read(struct python_walker *walker, __u64 address, void *buffer, size_t size)
{
    walker->read_count++;
    return remote_read(walker->pid, address, buffer, size);
}

static bool walker_keep_code(struct python_walker *walker)
{
    (void)walker;
    return true;
}

#include "bpf/runtimes/python/thread.h"

static uint64_t find_state_quickly(pid_t pid, struct python_walk walk)
{
    struct python_walker walker = {walk, pid, 0};
    find_thread_states(&walker);
    cr_assert_eq(walker.walk.state_count, 1);
    cr_assert_leq(walker.read_count, MAX_LOOKUP_READS, "it took %zu reads", walker.read_count);
    return walker.walk.thread;
}

TestEachPython(libraries, the_oldest_of_many_threads_is_found_in_a_few_reads)
{
    struct workload crowd = python_start(python, "py_crowd.py");
    struct python_walk walk = {0};
    cr_assert_eq(sscanf(python_truth(&crowd, "oldest"), "%llu %llu %u", &walk.runtime, &walk.pthread, &walk.inner_tid),
                 3);
    for (const struct python_build *build = python_builds; build < python_builds + python_build_count; build++)
        if ((int)build->layout.minor == python->minor && build->layout.is_free_threaded == python->is_free_threaded)
            walk.layout = build->layout;
    find_state_quickly(crowd.pid, walk);
}

static const struct python_layout model_layout = {
    .minor = 10,
    .runtime_gil = offsetof(struct model_runtime, gil),
    .interpreter_threads = offsetof(struct model_interpreter, threads),
    .gil_switch_count = offsetof(struct model_gil, switch_count),
    .gil_condition = offsetof(struct model_gil, condition),
    .gil_mutex = offsetof(struct model_gil, mutex),
    .gil_size = sizeof(struct model_gil),
    .thread_next = offsetof(struct model_thread, next),
    .thread_interpreter = offsetof(struct model_thread, interpreter),
    .thread_frame = offsetof(struct model_thread, frame),
    .thread_id = offsetof(struct model_thread, id),
};

/* What the thread with that name sleeps on, once it does. */
static uint64_t futex_of(const struct workload *workload, const char *name)
{
    workload_await_sleepers(workload, MODEL_WAITER_COUNT + 1);
    const char *path = scratch_format("/proc/%d/task/%d/syscall", workload->pid, workload_tid(workload, name));
    long number;
    uint64_t futex;
    cr_assert(sscanf(scratch_read(path), "%ld %" SCNx64, &number, &futex) == 2 && number == SYS_futex);
    return futex;
}

static void assert_model_is_understood(const char *program, const char *argument)
{
    struct workload model = workload_start_command(ARGV(program, WORKLOAD_UNTIL_FINISHED, argument));
    struct python_walk walk = {.layout = model_layout, .inner_tid = (__u32)model.pid};
    uint64_t state;
    cr_assert_eq(sscanf(python_truth(&model, "model"), "%llu %" SCNu64 " %llu", &walk.runtime, &state, &walk.pthread),
                 3);
    if (*argument) {
        struct python_walker walker = {walk, model.pid, 0};
        look_in_specific_data(&walker);
        cr_assert_eq(walker.walk.specific_state, state);
        return;
    }
    cr_assert_eq(find_state_quickly(model.pid, walk), state);

    CLEANUP(remote_cache_deinit) struct remote_cache cache = {0};
    uint64_t gil = walk.runtime + model_layout.runtime_gil, futex = futex_of(&model, "waiter");
    remote_cache_begin(&cache, model.pid);
    uint64_t generation = python_gil_generation(&cache, &model_layout, gil);
    int sightings = 0;
    for (int i = 0; i < 20; i++) {
        usleep(2000);
        remote_cache_begin(&cache, model.pid);
        cr_assert_eq(python_gil_generation(&cache, &model_layout, gil), generation, "a timeout looks like a release");
        cr_assert_not(python_gil_has_futex(&cache, &model_layout, gil, state));
        sightings += python_gil_has_futex(&cache, &model_layout, gil, futex);
    }
    cr_assert_geq(sightings, 15, "musl's list of waiters changes as we read it, but not that often");
}

Test(libraries, musl_is_understood)
{
    const char *program = workload_compile("musl-gcc", "gil_model.c", "-O1");
    assert_model_is_understood(program, "");
    assert_model_is_understood(program, "late-key");
}

Test(libraries, a_late_key_is_found_in_glibc)
{
    assert_model_is_understood(workload_path("gil_model"), "late-key");
}
