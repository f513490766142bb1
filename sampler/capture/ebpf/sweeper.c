#include "sampler/capture/ebpf/sweeper.h"

#include <bpf/bpf.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "sampler/kernel_clock.h"

enum {
    /* A thread that changes state under our hands is tried again. After that, its sample is lost. */
    MAX_ROUNDS = 4,
    READ_SIZE = 64 << 10,
    /* Listing one thread alone costs as much as listing this many with their process. */
    THREADS_PER_LISTING = 24,
};

struct swept_thread {
    uint64_t swept_serial;
    uint64_t listed_round;
    uint64_t runtime_state;
    struct bpf_link *iterator; /* Over it alone, or NULL. */
    bool is_parked, was_repeated;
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
    /* Even a glance at a thread's task costs a cache miss. So threads that stay asleep are parked: they are not listed
     * again until a tracepoint tells us that they have been woken. */
    ARRAY(struct repeat) parked;
    pid_list unparked;
    uint64_t round;
    bool has_displaced;
    ARRAY(char) output;
    ARRAY(struct swept_thread *) to_capture;
};

struct error *sweeper_open(struct backend_context *context, struct program *program, struct followed_process *process,
                           struct sweeper **result)
{
    struct bpf_link *iterator;
    TRY(program_open_iterator(program, process->pid, 0, &iterator));
    *result = must_alloc(sizeof **result);
    **result = (struct sweeper){.context = context, .program = program, .process = process, .iterator = iterator};
    return NULL;
}

static void free_thread(struct swept_thread *thread)
{
    bpf_link__destroy(thread->iterator);
    free(thread);
}

void sweeper_close(struct sweeper *sweeper)
{
    if (!sweeper)
        return;
    MAP_FREE(&sweeper->threads, free_thread);
    thread_reader_deinit(&sweeper->reader);
    bpf_link__destroy(sweeper->iterator);
    free(sweeper->parked.items);
    free(sweeper->unparked.items);
    free(sweeper->output.items);
    free(sweeper->to_capture.items);
    free(sweeper);
}

static void unpark(struct sweeper *sweeper, struct swept_thread *thread)
{
    if (!TAKE_VALUE(thread->is_parked, false))
        return;
    ARRAY_PUSH(&sweeper->unparked, (pid_t)thread->listing.header.tid);
}

void sweeper_forget_captures(struct sweeper *sweeper)
{
    MAP_EACH(entry, &sweeper->threads) {
        struct swept_thread *thread = entry->pointer;
        thread->is_captured = false;
        unpark(sweeper, thread);
    }
    sweeper->parked.count = 0;
}

static void run_iterator(struct sweeper *sweeper, struct bpf_link *iterator)
{
    AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(iterator));
    for (ssize_t size = 1; size > 0; sweeper->output.count += size > 0 ? (size_t)size : 0) {
        ARRAY_RESERVE(&sweeper->output, sweeper->output.count + READ_SIZE);
        size = read(fd, sweeper->output.items + sweeper->output.count, READ_SIZE);
    }
}

/* `thread_count` is what the process has now, if that is known. */
static void list_threads(struct sweeper *sweeper, size_t thread_count)
{
    sweeper->output.count = 0;
    if (thread_count != sweeper->threads.count || sweeper->unparked.count * THREADS_PER_LISTING >= thread_count) {
        run_iterator(sweeper, sweeper->iterator);
        return;
    }
    ARRAY_EACH(tid, &sweeper->unparked) {
        struct swept_thread *thread = map_get_pointer(&sweeper->threads, (uint64_t)*tid);
        if (!thread->iterator)
            error_free(program_open_iterator(sweeper->program, 0, *tid, &thread->iterator));
        if (thread->iterator)
            run_iterator(sweeper, thread->iterator);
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
        if (thread)
            thread->listing.header.ts_ns = header->ts_ns;
        else
            program_forget_listing(sweeper->program, (pid_t)header->tid);
        return thread;
    }
    size_t size =
        sweeper->context->stacks->kernel ? sizeof thread->listing : offsetof(struct thread_listing, kernel_frames);
    if (!thread) {
        thread = must_zalloc(sizeof *thread);
        map_put_pointer(&sweeper->threads, header->tid, thread);
        ARRAY_PUSH(&sweeper->unparked, (pid_t)header->tid);
    }
    memcpy(&thread->listing, header, size);
    thread->state = states[header->activity];
    thread->is_captured = thread->was_repeated = false;
    *offset += size;
    const struct thread_identity *identity = &thread->listing.thread;
    lock_table_note_thread(&sweeper->process->locks, (pid_t)identity->tid, (pid_t)identity->inner_tid,
                           identity->pthread);
    return thread;
}

/* Forgets the threads that have gone, and parks those that have slept from one sweep to the next. */
static void review_unparked(struct sweeper *sweeper, const struct sweep_clock *clock)
{
    size_t kept = 0;
    ARRAY_EACH(tid, &sweeper->unparked) {
        struct swept_thread *thread = map_get_pointer(&sweeper->threads, (uint64_t)*tid);
        thread->is_parked = thread->listed_round == sweeper->round && thread->was_repeated && thread->is_captured &&
                            !clock->is_extra && (thread->state == THREAD_SLEEPING || thread->state == THREAD_STOPPED) &&
                            sweeper->threads.count > THREADS_PER_LISTING && program_park(sweeper->program, *tid);
        if (thread->is_parked) {
            ARRAY_PUSH(&sweeper->parked, (struct repeat){.tid = *tid, .state = thread->state});
            bpf_link__destroy(TAKE_POINTER(thread->iterator));
        } else if (thread->listed_round == sweeper->round) {
            sweeper->unparked.items[kept++] = *tid;
        } else {
            map_remove(&sweeper->threads, (uint64_t)*tid);
            free_thread(thread);
        }
    }
    sweeper->unparked.count = kept;
}

static bool copy_thread(struct sweeper *sweeper, struct swept_thread *thread, const struct sweep_clock *clock,
                        event_list *events)
{
    const struct thread_listing *listing = &thread->listing;
    struct event *event = event_new(EVENT_CAPTURE, kernel_clock_to_ours(listing->header.ts_ns), 0, 0);
    event->tick = clock->tick;
    event_set_thread(event, &listing->thread, listing->registers);
    event->capture.weight = sweep_capture_weight(clock);
    event->capture.state = thread->state;
    event->capture.wait_kind = thread->state == THREAD_DISK && listing->is_in_io_wait ? WAIT_DISK : WAIT_NONE;
    for (size_t i = 0; i < listing->kernel_frame_count; i++)
        ARRAY_PUSH(&event->capture.kernel_frames, listing->kernel_frames[i]);
    thread_reader_read(&sweeper->reader, sweeper->context, event, listing->stack_start, &thread->runtime_state);
    thread->is_captured = program_has_stood_still(sweeper->program, event->tid);
    if (thread->is_captured)
        ARRAY_PUSH(events, event);
    else
        event_free(event);
    return thread->is_captured;
}

/* Threads whose state is about to change go first. */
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
        uint32_t weight = sweep_capture_weight(clock);
        if (listing->header.activity == ACTIVITY_ON_CPU
                ? program_capture_on(sweeper->program, listing->cpu, (pid_t)listing->header.tid, weight, clock->tick)
                : copy_thread(sweeper, thread, clock, events))
            thread->swept_serial = clock->serial;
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
    sweeper->round++;
    sweeper->to_capture.count = 0;
    for (size_t offset = 0; offset < sweeper->output.count;) {
        pid_t tid = (pid_t)((const struct listing_header *)(sweeper->output.items + offset))->tid;
        struct swept_thread *thread = read_listing(sweeper, &offset);
        if (!thread || thread->is_parked)
            continue;
        thread->listed_round = sweeper->round;
        sweeper->has_displaced |= thread->listing.header.activity == ACTIVITY_DISPLACED;
        if (sweep_has_done(clock, thread->swept_serial) || is_of_no_interest(sweeper, clock, thread))
            continue;
        if (!thread->is_captured) {
            ARRAY_PUSH(&sweeper->to_capture, thread);
            continue;
        }
        ARRAY_PUSH(&repeats->repeats, (struct repeat){tid, sweep_weight(clock), thread->state});
        thread->was_repeated = true;
        thread->swept_serial = clock->serial;
    }
    return capture_listed(sweeper, clock, events);
}

/* Repeats the parked threads that are still asleep, and unparks the others. Returns how many threads the process has,
 * or 0 if that is not known. */
static size_t repeat_parked(struct sweeper *sweeper, uint32_t weight, struct event *repeats)
{
    struct program *program = sweeper->program;
    if (!sweeper->parked.count)
        return 0;
    program_collect_woken(program);
    size_t kept = 0;
    ARRAY_EACH(thread, &sweeper->parked) {
        if (program->woken.count && map_get(&program->woken, (uint64_t)thread->tid)) {
            map_remove(&program->woken, (uint64_t)thread->tid);
            unpark(sweeper, map_get_pointer(&sweeper->threads, (uint64_t)thread->tid));
            continue;
        }
        thread->weight = weight;
        ARRAY_PUSH(&repeats->repeats, *thread);
        sweeper->parked.items[kept++] = *thread;
    }
    sweeper->parked.count = kept;
    return kept ? program_count_threads(program, sweeper->parked.items[0].tid) : 0;
}

bool sweeper_sweep(struct sweeper *sweeper, const struct sweep_clock *clock, event_list *events)
{
    struct event *repeats = event_new(EVENT_REPEATS, clock_now_ns(), sweeper->process->pid, 0);
    repeats->tick = clock->tick;
    ARRAY_RESERVE(&repeats->repeats, sweeper->threads.count);
    ARRAY_PUSH(events, repeats);
    size_t thread_count = repeat_parked(sweeper, sweep_weight(clock), repeats);

    bool is_complete = sweeper->has_displaced = false;
    for (int round = 0; round < MAX_ROUNDS && !is_complete; round++) {
        list_threads(sweeper, thread_count);
        is_complete = sweep_once(sweeper, clock, repeats, events);
    }
    review_unparked(sweeper, clock);
    return is_complete;
}

bool sweeper_has_displaced(const struct sweeper *sweeper)
{
    return sweeper->has_displaced;
}
