#include "sampler/ebpf/sweeper.h"

#include <bpf/bpf.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    /* A thread that changes state under our hands is tried again. After that, its next sample makes up for it. */
    MAX_ROUNDS = 4,
    READ_SIZE = 64 << 10,
};

struct swept_thread {
    struct sweep_mark swept;
    uint64_t listed_round;
    uint64_t python_thread;
    bool is_captured; /* As `listing` has it. */
    enum thread_state state;
    struct thread_listing listing;
};

struct sweeper {
    struct backend_context *context;
    struct program *program;
    struct followed_process *process;
    struct bpf_link *iterator;
    struct thread_reader reader;
    struct map threads; /* By tid. */
    uint64_t round;
    ARRAY(char) output;
    ARRAY(struct swept_thread *) to_capture;
};

struct error *sweeper_open(struct backend_context *context, struct program *program, struct followed_process *process,
                           struct sweeper **result)
{
    struct bpf_link *iterator;
    TRY(program_open_iterator(program, process->pid, &iterator));
    *result = must_alloc(sizeof **result);
    **result = (struct sweeper){.context = context, .program = program, .process = process, .iterator = iterator};
    return NULL;
}

void sweeper_close(struct sweeper *sweeper)
{
    if (!sweeper)
        return;
    MAP_EACH(entry, &sweeper->threads) {
        free(entry->pointer);
    }
    map_deinit(&sweeper->threads);
    thread_reader_deinit(&sweeper->reader);
    bpf_link__destroy(sweeper->iterator);
    free(sweeper->output.items);
    free(sweeper->to_capture.items);
    free(sweeper);
}

void sweeper_forget_captures(struct sweeper *sweeper)
{
    MAP_EACH(entry, &sweeper->threads) {
        struct swept_thread *thread = entry->pointer;
        thread->is_captured = false;
    }
}

static void run_iterator(struct sweeper *sweeper)
{
    AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(sweeper->iterator));
    sweeper->output.count = 0;
    for (ssize_t size = 0; size >= 0; sweeper->output.count += (size_t)size) {
        ARRAY_RESERVE(&sweeper->output, sweeper->output.count + READ_SIZE);
        if ((size = read(fd, sweeper->output.items + sweeper->output.count, READ_SIZE)) <= 0)
            break;
    }
}

/* Takes in the listing at `offset` of the output, and moves that on. */
static struct swept_thread *read_listing(struct sweeper *sweeper, size_t *offset)
{
    static const enum thread_state states[] = {
        [ACTIVITY_ON_CPU] = THREAD_RUNNING,    [ACTIVITY_DISPLACED] = THREAD_RUNNING,
        [ACTIVITY_RUNNABLE] = THREAD_RUNNABLE, [ACTIVITY_SLEEPING] = THREAD_SLEEPING,
        [ACTIVITY_DISK] = THREAD_DISK,         [ACTIVITY_STOPPED] = THREAD_STOPPED,
    };
    const struct listing_header *header = (const void *)(sweeper->output.items + *offset);
    struct swept_thread *thread = map_get_pointer(&sweeper->threads, header->tid);
    if (header->activity == ACTIVITY_UNCHANGED) {
        *offset += sizeof *header;
        if (!thread)
            program_forget_listing(sweeper->program, (pid_t)header->tid);
        return thread;
    }
    size_t size =
        sweeper->context->options->kernel ? sizeof thread->listing : offsetof(struct thread_listing, kernel_frames);
    if (!thread) {
        thread = must_zalloc(sizeof *thread);
        map_put_pointer(&sweeper->threads, header->tid, thread);
    }
    memcpy(&thread->listing, header, size);
    thread->state = states[header->activity];
    thread->is_captured = false;
    *offset += size;
    const struct thread_identity *identity = &thread->listing.thread;
    lock_table_meet_thread(&sweeper->process->locks, (pid_t)identity->tid, (pid_t)identity->inner_tid,
                           identity->thread_pointer);
    return thread;
}

static void forget_unlisted(struct sweeper *sweeper)
{
    pid_list gone = {0};
    MAP_EACH(entry, &sweeper->threads) {
        if (((struct swept_thread *)entry->pointer)->listed_round != sweeper->round)
            ARRAY_PUSH(&gone, (pid_t)entry->key);
    }
    ARRAY_EACH(tid, &gone) {
        free(map_get_pointer(&sweeper->threads, (uint64_t)*tid));
        map_remove(&sweeper->threads, (uint64_t)*tid);
    }
    free(gone.items);
}

static bool copy_thread(struct sweeper *sweeper, struct swept_thread *thread, uint32_t weight, event_list *events)
{
    const struct thread_listing *listing = &thread->listing;
    struct event *event = event_new(EVENT_CAPTURE, clock_now_ns(), 0, 0);
    event_set_thread(event, &listing->thread, listing->registers);
    event->capture.weight = weight;
    event->capture.state = thread->state;
    for (size_t i = 0; i < listing->kernel_frame_count; i++)
        ARRAY_PUSH(&event->capture.kernel_frames, listing->kernel_frames[i]);
    thread_reader_read(&sweeper->reader, sweeper->context, event, listing->stack_start, &thread->python_thread);
    thread->is_captured = program_has_stood_still(sweeper->program, event->tid);
    if (thread->is_captured)
        ARRAY_PUSH(events, event);
    else
        event_free(event);
    return thread->is_captured;
}

/* Those that are about to change go first. */
static int compare_urgency(const void *a, const void *b)
{
    return COMPARE((*(struct swept_thread *const *)a)->listing.header.activity,
                   (*(struct swept_thread *const *)b)->listing.header.activity);
}

static bool capture_listed(struct sweeper *sweeper, const struct sweep_clock *clock, event_list *events)
{
    bool is_complete = true;
    ARRAY_SORT(&sweeper->to_capture, compare_urgency);
    ARRAY_EACH(entry, &sweeper->to_capture) {
        struct swept_thread *thread = *entry;
        const struct thread_listing *listing = &thread->listing;
        uint32_t weight = sweep_weight(clock, &thread->swept);
        if (listing->header.activity == ACTIVITY_ON_CPU
                ? program_capture_on(sweeper->program, listing->cpu, (pid_t)listing->header.tid, weight)
                : copy_thread(sweeper, thread, weight, events))
            sweep_mark_done(clock, &thread->swept);
        else
            is_complete = false;
    }
    return is_complete;
}

/* A thread that is running waits for no lock. */
static bool is_of_no_interest(const struct sweeper *sweeper, const struct sweep_clock *clock,
                              const struct swept_thread *thread)
{
    return clock->is_extra && thread->state == THREAD_RUNNING &&
           !lock_table_wants_capture(&sweeper->process->locks, (pid_t)thread->listing.header.tid);
}

static bool sweep_once(struct sweeper *sweeper, const struct sweep_clock *clock, struct event *repeats,
                       event_list *events)
{
    run_iterator(sweeper);
    sweeper->round++;
    sweeper->to_capture.count = 0;
    size_t listed_count = 0;
    for (size_t offset = 0; offset < sweeper->output.count;) {
        pid_t tid = (pid_t)((const struct listing_header *)(sweeper->output.items + offset))->tid;
        struct swept_thread *thread = read_listing(sweeper, &offset);
        if (!thread)
            continue;
        listed_count++;
        thread->listed_round = sweeper->round;
        if (sweep_has_done(clock, &thread->swept) || is_of_no_interest(sweeper, clock, thread))
            continue;
        if (!thread->is_captured) {
            ARRAY_PUSH(&sweeper->to_capture, thread);
            continue;
        }
        ARRAY_PUSH(&repeats->repeats, (struct repeat){tid, sweep_weight(clock, &thread->swept), thread->state});
        sweep_mark_done(clock, &thread->swept);
    }
    bool is_complete = capture_listed(sweeper, clock, events);
    if (listed_count != sweeper->threads.count)
        forget_unlisted(sweeper);
    return is_complete;
}

bool sweeper_sweep(struct sweeper *sweeper, const struct sweep_clock *clock, event_list *events)
{
    struct event *repeats = event_new(EVENT_REPEATS, clock_now_ns(), sweeper->process->pid, 0);
    ARRAY_RESERVE(&repeats->repeats, sweeper->threads.count);
    ARRAY_PUSH(events, repeats);
    for (int round = 0; round < MAX_ROUNDS; round++)
        if (sweep_once(sweeper, clock, repeats, events))
            return true;
    return false;
}
