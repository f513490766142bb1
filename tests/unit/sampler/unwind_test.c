/* Replays real captures through the unwinder. */
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/capture/backend.h"
#include "sampler/pipeline/pipeline.h"
#include "support/recording.h"

enum {
    CAPTURE_COUNT = 200
};

struct replay {
    struct recorder_options options;
    struct backend_context context;
    void *backend;
    struct profile profile;
    struct pipeline pipeline;
};

typedef void check_function(const struct address_space *space, struct capture *capture);

static void *run_backend(void *backend)
{
    ptrace_backend.run(backend);
    return NULL;
}

static void check_captures_until_enough(struct replay *replay, check_function *check)
{
    for (size_t checked = 0; checked < CAPTURE_COUNT; usleep(1000)) {
        cr_assert_not(replay->context.is_finished, "the workload exited");
        event_list events = event_queue_take(&replay->context.queue);
        ARRAY_EACH(entry, &events) {
            struct event *event = *entry;
            if (event->type != EVENT_CAPTURE) {
                pipeline_handle(&replay->pipeline, event);
                continue;
            }
            check(&process_table_find(&replay->pipeline.processes, event->pid)->space, &event->capture);
            checked++;
        }
        event_list_deinit(&events);
    }
}

static void check_captures_of(struct workload workload, check_function *check)
{
    struct replay replay = {.options = {.scope = {.pids = &workload.pid, .pid_count = 1}, .sampling.rate_hz = 2000}};
    const struct recorder_options *options = &replay.options;
    replay.context = (struct backend_context){&options->scope, &options->sampling, &options->stacks, &options->locks,
                                              .stop_fd = eventfd(0, EFD_CLOEXEC)};
    CLEANUP(module_set_deinit) struct module_set modules = {0};
    profile_init(&replay.profile, false);
    followed_add(&replay.context.followed, workload.pid, true);
    cr_assert_null(event_queue_init(&replay.context.queue));
    cr_assert_null(pipeline_init(&replay.pipeline, options,
                                 &(struct pipeline_setup){.host = &real_host, .modules = &modules}, &replay.profile));
    cr_assert_null(ptrace_backend.open(&replay.context, &replay.backend));

    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_signal, NULL);
    pthread_t thread;
    ptrace_backend.start(replay.backend);
    cr_assert_eq(pthread_create(&thread, NULL, run_backend, replay.backend), 0);
    check_captures_until_enough(&replay, check);
    eventfd_write(replay.context.stop_fd, 1);
    pthread_join(thread, NULL);

    ptrace_backend.close(replay.backend);
    followed_deinit(&replay.context.followed);
    event_queue_deinit(&replay.context.queue);
    pipeline_deinit(&replay.pipeline);
    runtime_binaries_deinit(&replay.context.runtime_binaries);
    profile_deinit(&replay.profile);
    workload_finish(&workload);
}

static void check_agreement(const struct address_space *space, struct capture *capture)
{
    struct unwinder cached, oracle;
    unwinder_init(&cached);
    unwinder_init(&oracle);
    oracle.uses_libunwind_only = true;
    const struct native_stack *ours = unwinder_unwind(&cached, space, &capture->registers, &capture->stack);
    const struct native_stack *theirs = unwinder_unwind(&oracle, space, &capture->registers, &capture->stack);
    bool is_same = ours->is_complete && theirs->is_complete && ours->frames.count == theirs->frames.count;
    for (size_t i = 0; is_same && i < ours->frames.count; i++)
        is_same = ours->frames.items[i].runtime_address == theirs->frames.items[i].runtime_address &&
                  ours->frames.items[i].stack_pointer == theirs->frames.items[i].stack_pointer;
    cr_assert(is_same, "the cache gave %zu frames and libunwind %zu", ours->frames.count, theirs->frames.count);
    unwinder_deinit(&cached);
    unwinder_deinit(&oracle);
}

Test(rule_cache, agrees_with_libunwind_on_cpp)
{
    check_captures_of(workload_start("shapes"), check_agreement);
}

Test(rule_cache, agrees_with_libunwind_through_a_signal_frame)
{
    check_captures_of(workload_start("in_signal_handler"), check_agreement);
}

Test(rule_cache, agrees_with_libunwind_on_recursion_and_the_vdso)
{
    check_captures_of(workload_start("stall_meter"), check_agreement);
}

Test(rule_cache, agrees_with_libunwind_on_a_large_stripped_program)
{
    require_program("perl");
    check_captures_of(workload_start_command(ARGV("perl", "-e",
                                                  "$| = 1; $SIG{TERM} = sub { exit }; print qq(ready\\n);"
                                                  "while (1) { %h = map { sprintf('%f', $_) =~ /(\\d)\\.(.*)/ } 1..999;"
                                                  "eval 'sort { $b cmp $a } keys %h' }")),
                      check_agreement);
}

/* Swapping words about keeps them plausible, so the unwinder follows them rather than giving up at once. */
static void check_scrambled(const struct address_space *space, struct capture *capture)
{
    static uint64_t seed = 1;
    uint64_t *words = (uint64_t *)capture->stack.bytes.items;
    size_t count = capture->stack.bytes.count / sizeof *words;
    cr_assert_gt(count, 0);
    for (size_t i = 0; i < count / 4; i++)
        words[random_next(&seed) % count] = words[random_next(&seed) % count];
    capture->registers.values[random_next(&seed) % REGISTER_COUNT] = words[random_next(&seed) % count];

    struct unwinder unwinder;
    unwinder_init(&unwinder);
    unwinder.uses_libunwind_only = random_next(&seed) % 2;
    const struct native_stack *stack = unwinder_unwind(&unwinder, space, &capture->registers, &capture->stack);
    bool is_sane = stack->frames.count >= 1 && stack->frames.count <= UNWIND_MAX_FRAMES;
    for (size_t i = 1; i < stack->frames.count; i++)
        is_sane &= stack->frames.items[i].mapping != NULL;
    cr_assert(is_sane);
    unwinder_deinit(&unwinder);
}

Test(unwinder, ends_a_corrupt_stack_without_leaving_the_mapped_code)
{
    check_captures_of(workload_start("in_signal_handler"), check_scrambled);
}
