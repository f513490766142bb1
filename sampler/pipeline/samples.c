#include "sampler/pipeline/samples.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/pipeline/growth_stack.h"
#include "sampler/pipeline/locks/long_holds.h"
#include "sampler/pipeline/task_samples.h"
#include "sampler/pipeline/thread_naming.h"

/* One thread at one instant, as its last capture has it. */
struct moment {
    struct process_image *image;
    pid_t tid;
    struct known_thread *thread;
    struct sample sample;
    uint64_t guessed_weight;
    struct heap_block block;
    uint16_t tick;  /* The sample has it only with a timeline. */
    uint32_t index; /* Of the last sample that it became, plus one. */
};

/* The sample lacks only its thread and its stack. Returns its index plus one, or 0 if it is not wanted or
 * went into the log of the heap. */
static uint32_t keep_sample(struct sample_maker *maker, struct moment *moment, const struct made_stack *made)
{
    struct profile *profile = maker->profile;
    struct known_thread *thread = moment->thread;
    struct sample *sample = &moment->sample;
    maker->has_rejected_thread |= !thread->is_wanted;
    if (!thread->is_wanted || sample->weight == 0 ||
        (!mode_traits(profile->mode)->has_running && sample->state == THREAD_RUNNING))
        return 0;
    sample->thread =
        process_image_thread_entry(moment->image, profile, maker->processes->threads->keeps_apart ? moment->tid : 0);
    sample->stack = made->stack;
    sample->task = profile->has_timeline ? made->task : STRING_EMPTY;
    thread->sampled_ns = sample->ts_ns;

    uint64_t weight = (uint64_t)sample->weight;
    profile->tallies[TALLY_TRUNCATED] += made->is_truncated * weight;
    profile->tallies[TALLY_UNNAMED] += made->has_unnamed * weight;
    advisor_count(&maker->stacks->namer.advisor, made->flaws, sample->weight);
    profile->tallies[TALLY_GUESSED] += made->is_guessed ? weight : moment->guessed_weight;
    if (!moment->block.key)
        return profile_add_sample(profile, sample) + 1;
    heap_ledger_add(maker->heap, moment->image, moment->block, sample);
    return 0;
}

static bool add_sample(struct sample_maker *maker, struct moment *moment, uint32_t lock)
{
    struct profile *profile = maker->profile;
    struct known_thread *thread = moment->thread;
    struct sample *sample = &moment->sample;
    sample->lock = lock;
    if (profile->has_timeline && sample->state != THREAD_RUNNING)
        sample->wait_kind = thread->wait_kind;
    moment->index = keep_sample(maker, moment, &thread->last);
    if (!moment->index)
        return false;
    thread->awaits_wake = sample->state == THREAD_SLEEPING || sample->state == THREAD_DISK;
    bool is_plain = !profile->has_timeline && !maker->locks->is_wanted && !thread->waits_for && !thread->last.flaws &&
                    !thread->last.is_truncated && !thread->last.has_unnamed && !thread->last.is_guessed;
    thread->merged_sample = is_plain ? moment->index : 0;
    return true;
}

static uint64_t length_ns(const struct sample_maker *maker, const struct moment *moment)
{
    return (uint64_t)moment->sample.weight * NS_PER_S / maker->sampling->rate_hz;
}

static void count_holder(struct sample_maker *maker, struct moment *moment, struct known_lock *lock)
{
    const struct lock_options *options = maker->locks;
    if (options->lists_holds || options->times_holds)
        long_holds_add_sighting(lock, (struct sighting){moment->sample.ts_ns, moment->tid, moment->thread->last.stack,
                                                        moment->thread->last.task, moment->sample.state});
    if (options->lists_holds)
        return;
    maker->profile->locks.items[lock->id].held_ns += length_ns(maker, moment);
    if (options->role == LOCK_ROLE_HOLDER)
        add_sample(maker, moment, lock->id);
    else if (options->role == LOCK_ROLE_ANY)
        moment->sample.held = profile_add_lock_set(maker->profile, moment->sample.held, lock->id);
}

/* Returns whether the moment became an ordinary sample, rather than a sample of a lock or none. */
static bool count_moment(struct sample_maker *maker, struct moment *moment)
{
    const struct lock_options *options = maker->locks;
    const struct known_lock *awaited = moment->thread->waits_for;
    if (awaited && lock_ledger_count_wait(maker->ledger, moment->image, moment->tid, moment->thread, &moment->sample))
        add_sample(maker, moment, awaited->id);
    ARRAY_EACH(lock, &moment->thread->holds) {
        count_holder(maker, moment, *lock);
    }
    ARRAY_EACH(lock, &moment->image->locks.ownerless) {
        if ((*lock)->owner == moment->tid)
            count_holder(maker, moment, *lock);
    }
    bool is_ordinary = options->role == LOCK_ROLE_ANY && !options->lists_holds && add_sample(maker, moment, LOCK_NONE);
    struct sample seen = moment->sample;
    seen.tick = moment->tick;
    releasers_see_thread(maker->ledger, moment->image, moment->tid, moment->thread, &seen,
                         is_ordinary ? moment->index : 0);
    return is_ordinary;
}

/* Where only holders are wanted, most threads need not be unwound. */
static bool needs_stack(const struct sample_maker *maker, const struct moment *moment, const struct capture *capture)
{
    const struct lock_options *options = maker->locks;
    /* A sleeping thread is unwound even if --thread leaves it out, as it may be renamed while it sleeps. */
    if (!moment->thread->is_wanted && capture->state == THREAD_RUNNING)
        return false;
    if (releasers_need_stack(maker->ledger, moment->image, capture->state))
        return true;
    if (options->role == LOCK_ROLE_WAITER)
        return capture->wait.address != 0 || (options->times_holds && moment->thread->holds.count);
    return (options->role == LOCK_ROLE_ANY && !options->lists_holds) || moment->thread->holds.count ||
           moment->image->locks.ownerless.count || lock_ledger_needs_wait_stack(maker->ledger, moment->image, capture);
}

static struct made_stack make_stack(struct sample_maker *maker, struct process_image *image, struct event *event)
{
    if (mode_trigger(maker->sampling->mode) == TRIGGER_GROWTH)
        return growth_stack_make(maker->stacks, image, event);
    struct made_stack made = stack_maker_make(maker->stacks, image, event);
    if (event->capture.task)
        task_samples_place(maker, image, &event->capture, &made);
    return made;
}

static struct sample begin_sample(const struct sample_maker *maker, const struct event *event, uint64_t weight,
                                  enum thread_state state)
{
    uint16_t tick = maker->profile->has_timeline ? event->tick : 0;
    return (struct sample){.ts_ns = event->ts_ns, .weight = (double)weight, .state = state, .tick = tick};
}

bool sample_maker_add_capture(struct sample_maker *maker, struct process_image *image, struct event *event,
                              struct sample *sample)
{
    struct profile *profile = maker->profile;
    if (!image) {
        if (maker->has_seen_program)
            profile->tallies[TALLY_LOST] += event->capture.weight;
        return false;
    }
    lock_selection_update(maker->selection, image);
    struct known_thread *thread = process_image_thread(image, event->tid);
    thread->seen_ns = event->ts_ns;
    thread->inner_tid = event->capture.inner_tid;
    thread->pthread = event->capture.pthread;
    thread_naming_update(maker->processes, image, event->tid, event->name, event->ts_ns);
    thread->wait_kind = event->capture.wait_kind;
    struct moment moment = {image,
                            event->tid,
                            thread,
                            begin_sample(maker, event, event->capture.weight, event->capture.state),
                            event->capture.guessed_weight,
                            event->capture.block,
                            .tick = event->tick};
    thread->merged_sample = 0;
    lock_ledger_read_holds(maker->ledger, image, event, thread);
    thread->last =
        needs_stack(maker, &moment, &event->capture) ? make_stack(maker, image, event) : (struct made_stack){0};
    lock_ledger_read_wait(maker->ledger, image, event, thread);
    if (thread->last.lacks_registers && maker->register_requests)
        register_requests_add(maker->register_requests, event->tid);
    bool is_sample = count_moment(maker, &moment);
    *sample = moment.sample;
    return is_sample;
}

void sample_maker_add_repeats(struct sample_maker *maker, struct process_image *image, const struct event *event)
{
    ARRAY_EACH(repeat, &event->repeats) {
        struct known_thread *thread = image ? map_get_pointer(&image->threads, (uint64_t)repeat->tid) : NULL;
        struct sample sample = begin_sample(maker, event, repeat->weight, repeat->state);
        if (thread)
            thread->seen_ns = event->ts_ns;
        if (thread && event->ts_ns >= thread->naming_due_ns)
            thread_naming_update(maker->processes, image, repeat->tid, NULL, event->ts_ns);
        struct sample *merged =
            thread && thread->merged_sample ? &maker->profile->samples.items[thread->merged_sample - 1] : NULL;
        if (merged && merged->state == sample.state)
            merged->weight += sample.weight;
        else if (thread)
            count_moment(maker, &(struct moment){image, repeat->tid, thread, sample, .tick = event->tick});
        else if (maker->has_seen_program)
            maker->profile->tallies[TALLY_LOST] += repeat->weight;
    }
}

/* A thread with two locks may have samples from later than these, and its samples must stay in time order. */
static void add_held_sample(struct sample_maker *maker, struct moment moment, struct made_stack made)
{
    struct profile *profile = maker->profile;
    moment.sample.ts_ns = MAX(moment.sample.ts_ns, moment.thread->sampled_ns);
    if (!profile->has_timeline)
        moment.sample.tick = moment.sample.wait_kind = 0;
    if (made.stack == STACK_EMPTY)
        made.stack = profile_add_stack(profile, STACK_EMPTY, profile_add_marker(profile, FRAME_NAME_UNKNOWN));
    keep_sample(maker, &moment, &made);
}

static void add_releaser_samples(struct sample_maker *maker, const struct event *event)
{
    struct profile *profile = maker->profile;
    AUTO_FREE holder_sample_list samples = releasers_see_wake(maker->ledger, event);
    struct process_image *image = process_table_find(maker->processes, event->wake.waker_pid);
    pid_t tid = event->wake.waker_tid;
    ARRAY_EACH(held, &samples) {
        if (held->index) {
            /* A file that has the sample already misses this: see holds_mark_releasers(). */
            struct sample *sample = &profile->samples.items[held->index - 1];
            sample->held = profile_add_lock_set(profile, sample->held, held->sample.lock);
        } else if (maker->locks->role == LOCK_ROLE_HOLDER && !maker->locks->lists_holds) {
            struct moment moment = {image, tid, process_image_thread(image, tid), .sample = held->sample};
            add_held_sample(maker, moment, held->stack);
        }
    }
}

static void keep_wake(struct sample_maker *maker, struct process_image *image, const struct event *event)
{
    struct known_thread *thread = map_get_pointer(&image->threads, (uint64_t)event->tid);
    const struct wake_report *wake = &event->wake;
    bool is_sighting = wake->source == WAKE_OWNER_SEEN;
    if ((!maker->profile->has_wakes && !is_sighting) || !thread || !thread->awaits_wake || !thread->entry)
        return;
    thread->awaits_wake = is_sighting;
    uint32_t name = *wake->waker_name
                        ? thread_naming_add_kernel_name(maker->processes, wake->waker_pid, wake->waker_name)
                        : STRING_EMPTY;
    ARRAY_PUSH(&maker->profile->wakes, (struct wake){event->ts_ns, thread->entry - 1, wake->waker_pid, wake->waker_tid,
                                                     name, wake->source, wake->via});
}

void sample_maker_add_wake(struct sample_maker *maker, struct process_image *image, const struct event *event)
{
    add_releaser_samples(maker, event);
    if (image)
        keep_wake(maker, image, event);
}
