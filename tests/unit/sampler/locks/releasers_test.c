/* Plays scripted sweeps and wakes to the pipeline, and checks whom it takes for the holder of a lock with no owner. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "profile/edit/cut.h"
#include "profile/edit/filter.h"
#include "sampler/pipeline/locks/known_locks.h"
#include "sampler/pipeline/pipeline.h"
#include "sampler/pipeline/segmenter.h"

/* Threads are numbered from 0. The last is in a process of its own. */
enum {
    THREAD_COUNT = 4,
    FIRST_TID = 5000000,
    OUTSIDER = 9,
    LOCK_ADDRESS = 0x1000,
};

#define PERIOD_NS (10 * NS_PER_MS)

static struct recorder_options options;
static struct profile profile;
static struct module_set modules;
static struct lock_mailbox mailbox;
static struct pipeline pipeline;
static struct known_lock *locks[THREAD_COUNT];
static uint64_t now_ns = NS_PER_S;
static uint16_t tick;

static pid_t pid_of(int thread)
{
    return thread < THREAD_COUNT - 1 ? FIRST_TID : FIRST_TID + thread;
}

static void begin(enum lock_kind kind, enum lock_role role)
{
    options.sampling = (struct sampling){MODE_WALL, 100, .has_timeline = true, .recall_ns = NS_PER_S};
    options.threads.keeps_apart = true;
    options.locks =
        (struct lock_options){.is_wanted = true, .role = role, .times_holds = true, .threshold_ns = 2 * PERIOD_NS};
    profile_init(&profile, true);
    profile.start_ns = now_ns;
    struct pipeline_setup setup = {&real_host, &modules, .is_ebpf = true, .has_wakes = true, .lock_mailbox = &mailbox};
    cr_assert_null(pipeline_init(&pipeline, &options, &setup, &profile));
    for (int i = 0; i < THREAD_COUNT; i++) {
        struct process_image *image = process_table_find(&pipeline.processes, pid_of(i));
        if (!image) {
            image = process_image_new(&real_host, pid_of(i), profile_add_string(&profile, "app"));
            map_put_pointer(&pipeline.processes.images, (uint64_t)pid_of(i), image);
            image->locks.wants_contended = image->locks.may_have_releasers = image->locks.sees_releasers = true;
        }
        struct known_thread *thread = process_image_thread(image, FIRST_TID + i);
        thread->is_wanted = true;
        thread->naming_due_ns = UINT64_MAX;
        locks[i] = known_lock_at(&pipeline.ledger, image, LOCK_ADDRESS, kind, "g_lock");
        known_lock_share(&pipeline.ledger, image, locks[i], 1);
    }
}

static void end(void)
{
    pipeline_deinit(&pipeline);
    profile_deinit(&profile);
    free(lock_mailbox_take(&mailbox).items);
}

TestSuite(releasers, .fini = end);

/* A letter for each thread: W sleeps on the lock, R has been woken from that, O is its recorded owner, and any other
 * runs a function of that name. */
static void sweep_with(const char *letters, uint64_t weight)
{
    tick += weight > 0;
    for (int i = 0; letters[i]; i++) {
        struct known_thread *thread =
            process_image_thread(process_table_find(&pipeline.processes, pid_of(i)), FIRST_TID + i);
        uint32_t frame = profile_add_marker(&profile, (char[]){letters[i], 0});
        thread->last.stack = profile_add_stack(&profile, STACK_EMPTY, frame);
        thread->waits_for = strchr("WR", letters[i]) ? locks[i] : NULL;
        thread->holds.count = 0;
        if (letters[i] == 'O')
            ARRAY_PUSH(&thread->holds, locks[i]);
        struct repeat repeat = {FIRST_TID + i, weight, letters[i] == 'R' ? THREAD_RUNNABLE : THREAD_SLEEPING};
        pipeline_handle(&pipeline, &(struct event){now_ns, EVENT_REPEATS, pid_of(i), .tick = tick,
                                                   .repeats = {.items = &repeat, .count = 1}});
    }
}

static void sweep(const char *letters, int count)
{
    for (int i = 0; i < count; i++) {
        now_ns += PERIOD_NS;
        sweep_with(letters, 1);
    }
}

/* Half a period after the last sweep. */
static void wake_as(int waker, int sleeper, enum wake_source source, enum wait_kind via)
{
    pipeline_handle(&pipeline, &(struct event){now_ns + PERIOD_NS / 2, EVENT_WAKE, pid_of(sleeper), FIRST_TID + sleeper,
                                               .wake = {pid_of(waker), FIRST_TID + waker, "waker", source, via}});
}

static void wake(int waker, int sleeper)
{
    wake_as(waker, sleeper, WAKE_BY_THREAD, WAIT_FUTEX);
}

static char leaf_of(const struct profile *of, uint32_t stack)
{
    return stack == STACK_EMPTY ? '-' : *profile_frame_name(of, profile_leaf(of, stack));
}

/* The letters of the samples, in order. */
static void assert_holders(const struct profile *of, const char *expected)
{
    AUTO_FREE char *letters = must_zalloc(of->samples.count + 1);
    for (size_t i = 0; i < of->samples.count; i++)
        letters[i] = leaf_of(of, of->samples.items[i].stack);
    cr_assert_str_eq(letters, expected);
}

static void finish_with_note(const char *part)
{
    pipeline_finish(&pipeline, now_ns + PERIOD_NS);
    AUTO_FREE char *notes = must_strdup("");
    ARRAY_EACH(note, &profile.notes) {
        must_append(&notes, "%s\n", profile_string(&profile, *note));
    }
    cr_assert(strstr(notes, part), "%s", notes);
}

static uint64_t held_ms(void)
{
    return profile.locks.items[profile.holds.items[0].lock].held_ns / NS_PER_MS;
}

Test(releasers, the_holder_is_the_next_releaser_as_it_was_at_each_tick)
{
    begin(LOCK_FUTEX, LOCK_ROLE_HOLDER);
    sweep("ppp", 2);
    sweep("aWp", 2);
    sweep("bWW", 1);
    wake(0, 1);
    sweep("ppp", 2);
    assert_holders(&profile, "aab");
    cr_assert_eq(profile.holds.count, 1);
    const struct hold *hold = &profile.holds.items[0];
    cr_assert(hold->is_by_releaser && hold->began_earlier && !hold->is_open);
    cr_assert_eq(profile.threads.items[hold->thread].tid, FIRST_TID);
    cr_assert_eq(hold->duration_ns, 25 * NS_PER_MS);
    cr_assert_eq(hold->waiter_count, 2);
    cr_assert_eq(hold_waiters(&profile, hold)[0].waited_ns, 25 * NS_PER_MS);
    cr_assert_eq(hold_waiters(&profile, hold)[1].waited_ns, 10 * NS_PER_MS);
    cr_assert_eq(held_ms(), 30);
}

Test(releasers, ticks_of_a_woken_waiter_or_a_waiting_releaser_are_nobodys)
{
    begin(LOCK_FUTEX, LOCK_ROLE_HOLDER);
    sweep("pRW", 2);
    sweep("WpW", 1);
    sweep("apW", 3);
    wake(0, 2);
    assert_holders(&profile, "aaa");
    const struct hold *hold = &profile.holds.items[0];
    cr_assert(!hold->began_earlier);
    cr_assert_eq(hold->duration_ns, 30 * NS_PER_MS);
    cr_assert_geq(hold->error_ns, 5 * NS_PER_MS);
    cr_assert_eq(hold->waiter_count, 1);
    cr_assert_eq(held_ms(), 30);
    finish_with_note("60 ms, 30 were [handing over] and nobody's hold, and for 0 ");
}

Test(releasers, a_hold_that_follows_a_release_began_after_it_in_whichever_process)
{
    begin(LOCK_FILE, LOCK_ROLE_HOLDER);
    sweep("aWpW", 1);
    wake(0, 3);
    sweep("pWpb", 4);
    wake(3, 1);
    assert_holders(&profile, "abbbb");
    cr_assert_eq(profile.holds.count, 1);
    const struct hold *hold = &profile.holds.items[0];
    cr_assert_eq(profile.threads.items[hold->thread].pid, pid_of(3));
    cr_assert(!hold->began_earlier);
    cr_assert_leq(hold->duration_ns - hold->error_ns, 35 * NS_PER_MS);
    cr_assert_geq(hold->duration_ns + hold->error_ns, 40 * NS_PER_MS);
    cr_assert_lt(hold->error_ns, 3 * NS_PER_MS);
}

Test(releasers, extra_sweeps_time_a_hold_and_weigh_nothing)
{
    begin(LOCK_FUTEX, LOCK_ROLE_HOLDER);
    sweep("ppp", 1);
    for (int i = 0; i < 8; i++) {
        now_ns += PERIOD_NS / 4;
        sweep_with(i < 2 ? "ppp" : "aWp", 0);
    }
    sweep("aWp", 1);
    wake(0, 1);
    assert_holders(&profile, "a");
    cr_assert_eq(profile.holds.items[0].duration_ns, 5 * PERIOD_NS / 4 + PERIOD_NS + PERIOD_NS / 2);
}

Test(releasers, a_timeout_or_a_signal_is_no_release_and_the_wait_is_counted_as_unknown)
{
    begin(LOCK_FUTEX, LOCK_ROLE_HOLDER);
    sweep("aWW", 4);
    wake_as(0, 1, WAKE_BY_TIMER, WAIT_NONE);
    wake_as(0, 2, WAKE_BY_THREAD, WAIT_SIGNAL);
    sweep("ppp", 2);
    assert_holders(&profile, "");
    cr_assert_str_eq(hold_evidence(&profile, &profile.holds.items[0]), "none");
    finish_with_note("for 40 the holder is not known");
}

Test(releasers, a_releaser_outside_the_target_is_named)
{
    begin(LOCK_FILE, LOCK_ROLE_HOLDER);
    sweep("aWp", 4);
    wake(OUTSIDER, 1);
    assert_holders(&profile, "");
    cr_assert_str_eq(profile_string(&profile, profile.threads.items[profile.holds.items[0].thread].name), "waker");
    finish_with_note("pid 5000009 released it");
}

Test(releasers, a_file_lock_that_is_never_released_has_the_owner_that_the_kernel_names)
{
    begin(LOCK_FILE, LOCK_ROLE_HOLDER);
    sweep("aWp", 40);
    wake_as(OUTSIDER, 1, WAKE_OWNER_SEEN, WAIT_FILE_LOCK);
    finish_with_note("names pid 5000009 as the owner of g_lock");
    cr_assert(profile.holds.count == 1 && profile.holds.items[0].is_open);
}

Test(releasers, a_rwlocks_writer_is_counted_once_and_its_last_reader_too)
{
    begin(LOCK_RWLOCK, LOCK_ROLE_HOLDER);
    sweep("WOp", 3);
    wake(1, 0);
    sweep("aWp", 3);
    wake(0, 1);
    assert_holders(&profile, "OOOaaa");
    cr_assert_eq(profile.holds.count, 1);
    cr_assert_eq(held_ms(), 60);
}

static void change_hands(pid_t owner, enum watch_failure failure)
{
    pipeline_handle(&pipeline,
                    &(struct event){now_ns, EVENT_LOCK_CHANGE, FIRST_TID, owner, .change = {LOCK_ADDRESS, failure}});
}

Test(releasers, a_watched_lock_goes_by_its_releaser_only_once_the_watchpoint_gives_up)
{
    begin(LOCK_OWNERLESS, LOCK_ROLE_HOLDER);
    ARRAY_PUSH(&process_table_find(&pipeline.processes, FIRST_TID)->locks.ownerless, locks[0]);
    change_hands(FIRST_TID, WATCH_WORKS);
    sweep("aWp", 2);
    change_hands(0, WATCH_WORKS);
    wake(0, 1);
    assert_holders(&profile, "aa");
    change_hands(0, WATCH_OVER_BUDGET);
    sweep("pWb", 3);
    wake(2, 1);
    assert_holders(&profile, "aabbb");
    finish_with_note("too often");
}

Test(releasers, a_semaphore_that_is_never_posted_is_no_hold)
{
    begin(LOCK_SEMAPHORE, LOCK_ROLE_HOLDER);
    sweep("pWp", 300);
    finish_with_note("for 3000 the holder is not known");
    cr_assert_eq(profile.holds.count, 0);
}

Test(releasers, an_endless_wait_takes_bounded_memory_and_what_is_forgotten_is_said)
{
    const int count = 150000;
    begin(LOCK_FUTEX, LOCK_ROLE_HOLDER);
    for (int i = 0; i < count; i++)
        sweep(i % 2 ? "aWp" : "bWp", 1);
    const struct thread_history *history = &pipeline.ledger.releasers.history;
    const struct thread_past *busy = map_get_pointer(&history->threads, FIRST_TID),
                             *idle = map_get_pointer(&history->threads, FIRST_TID + 2);
    cr_assert_lt(history->ticks.count, count);
    cr_assert_lt(busy->activities.count, count / 8);
    cr_assert_eq(idle->activities.count, 1);
    wake(0, 1);
    cr_assert_eq(profile.samples.count, busy->activities.count);
    cr_assert_eq(profile.holds.items[0].duration_ns, count * PERIOD_NS - PERIOD_NS / 2);
    AUTO_FREE char *unknown = must_format("for %zu0 the holder is not known", count - profile.samples.count);
    finish_with_note(unknown);
    finish_with_note("outlasted what perfspy remembers");
}

/* Leaves the sum of two segments in `sum`. */
static void hold_across_a_cut(struct profile *sum)
{
    options.sampling.is_endless = true;
    struct segmenter segmenter = {.start_ns = now_ns};
    struct profile first, second;
    profile_add_stack(&profile, STACK_EMPTY, profile_add_marker(&profile, "unused"));
    sweep("aWp", 3);
    cr_assert(segmenter_cut(&segmenter, &pipeline, now_ns + 1, false, &first));
    cr_assert_eq(first.open_holds.count, 1);
    cr_assert(!hold_has_holder(&first, &first.open_holds.items[0]));
    upkeep_renumber(&pipeline.upkeep, &profile);
    sweep("bWp", 1);
    wake(0, 1);
    cr_assert(segmenter_cut(&segmenter, &pipeline, now_ns + PERIOD_NS, false, &second));
    profile_init(sum, true);
    profile_add_stretch(sum, &first, 0, UINT64_MAX);
    profile_add_stretch(sum, &second, 0, UINT64_MAX);
    profile_deinit(&first);
    profile_deinit(&second);
    cr_assert_eq(sum->holds.count, 1);
    cr_assert_eq(sum->holds.items[0].duration_ns, 35 * NS_PER_MS);
    cr_assert_eq(sum->locks.items[sum->holds.items[0].lock].held_ns, 40 * NS_PER_MS);
}

Test(releasers, a_hold_is_open_at_a_cut_and_whole_after_a_renumbering)
{
    begin(LOCK_FUTEX, LOCK_ROLE_HOLDER);
    CLEANUP(profile_deinit) struct profile sum;
    hold_across_a_cut(&sum);
    assert_holders(&sum, "aaab");
}

Test(releasers, a_tracked_locks_holder_is_marked_on_both_sides_of_a_cut)
{
    begin(LOCK_FUTEX, LOCK_ROLE_ANY);
    CLEANUP(profile_deinit) struct profile sum;
    hold_across_a_cut(&sum);
    cr_assert_eq(sum.samples.count, 12);
    cr_assert_neq(sum.samples.items[9].held, LOCK_SET_EMPTY);
    cr_assert_null(filter_apply(&(struct filter){.lock_role = LOCK_ROLE_HOLDER}, &sum));
    assert_holders(&sum, "aaab");
}
