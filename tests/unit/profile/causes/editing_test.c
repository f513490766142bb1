/* A profile has the same causes after all that it goes through. */
#include <sqlite3.h>

#include "base/clock.h"
#include "base/hash.h"
#include "profile/edit/cut.h"
#include "profile/edit/filter.h"
#include "profile/edit/merge.h"
#include "profile/edit/window.h"
#include "profile/file/profile_file.h"
#include "profile/file/writer.h"
#include "told.h"

#define TICKS 200
#define SEEDS 12

static void init_random(struct profile *profile, uint64_t seed)
{
    sketch_init_wall(profile);
    sketch_random_waits(profile, seed, TICKS);
    profile->duration_ns = sketch_tick_ns(TICKS + 1) - profile->start_ns;
}

static uint32_t thread_of(const struct profile *profile, int32_t tid)
{
    uint32_t thread = 0;
    while (profile->threads.items[thread].tid != tid)
        thread++;
    return thread;
}

static const char *tell_both(const struct profile *profile)
{
    return scratch_format("%s\n%s", tell_locks(profile), tell_thread(profile, thread_of(profile, 30)));
}

Test(editing, causes_are_the_same_after_a_save_and_a_load)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        CLEANUP(profile_deinit) struct profile profile, loaded;
        init_random(&profile, seed);
        profile_init(&loaded, true);
        void *bytes;
        size_t size;
        cr_assert_null(profile_writer_serialize(&profile, &bytes, &size));
        cr_assert_null(profile_file_read_bytes(bytes, size, "saved", &loaded));
        sqlite3_free(bytes);
        assert_told(tell_both(&loaded), tell_both(&profile));
    }
}

/* The cuts fall anywhere, also within a sweep. */
static struct window *cut_up(struct profile *profile, uint64_t seed)
{
    struct window *window = window_new(UINT64_MAX, SIZE_MAX);
    uint64_t end_ns = profile->start_ns + profile->duration_ns;
    for (struct cut cut = {.end_ns = profile->start_ns}; !cut.is_last;) {
        cut.previous_end_ns = cut.start_ns = cut.end_ns;
        cut.end_ns += (1 + random_next(&seed) % 80) * 5 * NS_PER_MS + random_next(&seed) % 2 * NS_PER_US;
        cut.is_last = cut.end_ns >= end_ns;
        struct profile segment;
        profile_cut(profile, &cut, &segment);
        ARRAY_EACH(wake, &segment.wakes) {
            if (wake->ts_ns < cut.start_ns || wake->ts_ns >= cut.end_ns)
                cr_assert_fail("a wake is outside its segment");
        }
        window_add(window, &segment);
    }
    cr_assert_eq(profile->wakes.count, 0);
    return window;
}

Test(editing, causes_are_the_same_after_being_cut_into_segments_and_summed)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        CLEANUP(profile_deinit) struct profile profile, sum, first, second;
        init_random(&profile, seed);
        const char *told = tell_both(&profile);
        size_t wake_count = profile.wakes.count;
        struct window *window = cut_up(&profile, seed);
        window_extract(window, 0, UINT64_MAX, true, &sum);
        window_extract(window, 0, sketch_tick_ns(77.5), true, &first);
        window_extract(window, sketch_tick_ns(77.5), UINT64_MAX, true, &second);
        window_free(window);
        assert_told(tell_both(&sum), told);
        cr_assert(first.wakes.count && second.wakes.count && first.wakes.count + second.wakes.count == wake_count);
    }
}

static void assert_is_flat(const struct profile *profile, size_t sample_count)
{
    cr_assert(!profile->has_wakes && !profile->wakes.count);
    cr_assert_eq(profile->samples.count, sample_count);
    cr_assert(!profile->samples.items[0].tick && profile->samples.items[0].wait_kind == WAIT_PIPE);
}

static void init_one_wait(struct profile *profile)
{
    sketch_init_wall(profile);
    sketch_wait(profile, MAIN, 1, 5, "read", WAIT_PIPE, LOCK_NONE);
    sketch_wait(profile, MAIN, 6, 9, "read", WAIT_SOCKET, LOCK_NONE);
    sketch_wake_like(profile, MAIN, 9.5, (struct wake){.source = WAKE_BY_NETWORK});
}

Test(editing, without_a_timeline_wakes_go_and_samples_merge_by_their_kind_of_wait)
{
    CLEANUP(profile_deinit) struct profile segment, sum, merged;
    init_one_wait(&segment);
    profile_init(&sum, false);
    profile_add_stretch(&sum, &segment, 0, UINT64_MAX);
    assert_is_flat(&sum, 2);

    init_one_wait(&merged);
    cr_assert_null(merger_add(&(struct merger){.sum = &merged}, &segment));
    assert_is_flat(&merged, 2);
}

Test(editing, wakes_count_towards_a_profiles_size)
{
    WALL_PROFILE(profile);
    size_t size = profile_size(&profile);
    for (int tick = 0; tick < 1000; tick++)
        sketch_wake(&profile, MAIN, tick, MAIN);
    cr_assert_geq(profile_size(&profile), size + 1000 * sizeof(struct wake));
}

/* The lock's last holder in one recording has the tick of a waiter in the next. */
Test(editing, a_merge_does_not_join_the_ticks_of_recordings_that_follow_each_other)
{
    WALL_PROFILE(sum);
    uint32_t held = profile_add_lock_set(&sum, LOCK_SET_EMPTY, sketch_lock(&sum, "m"));
    sum.duration_ns = 20 * NS_PER_MS;
    sketch_ticks(&sum, sketch_thread(&sum, 7, 8, "past"), 1, 1, "innocent", (struct sample){.held = held});
    struct merger merger = {.sum = &sum, .wants_timeline = true};
    for (int i = 0; i < 2; i++) {
        WALL_PROFILE(next);
        next.duration_ns = 20 * NS_PER_MS;
        uint32_t slow = sketch_thread(&next, 7, 9, "slow");
        sketch_wait(&next, MAIN, 1, 1, "get", WAIT_LOCK, sketch_lock(&next, "m"));
        sketch_run(&next, slow, 1, 1, i ? "compact" : "flush");
        sketch_wake(&next, MAIN, 1.5, slow);
        cr_assert_null(merger_add(&merger, &next));
    }
    assert_told(tell_locks(&sum), "\n10 main:get -lock-> slow:flush\n10 main:get -lock-> slow:compact");
    cr_assert(sum.has_wakes);
}

Test(editing, a_merge_does_not_join_the_ticks_of_recordings_that_ran_side_by_side)
{
    WALL_PROFILE(sum);
    WALL_PROFILE(next);
    sum.wall_start_ns = next.wall_start_ns = 1700000000 * NS_PER_S;
    next.has_wakes = false;
    next.threads.items[MAIN] = (struct thread){.pid = 20, .tid = 20};
    sketch_run(&next, MAIN, 1, 3, "send");
    sketch_wait(&sum, MAIN, 1, 3, "read", WAIT_PIPE, LOCK_NONE);
    sketch_wake_like(&sum, MAIN, 3.5,
                     (struct wake){.waker_pid = 20, .waker_tid = 20, .waker_name = profile_add_string(&sum, "peer")});
    cr_assert_null(merger_add(&(struct merger){.sum = &sum, .wants_timeline = true}, &next));
    cr_assert_eq(sum.duration_ns, 10 * NS_PER_S);
    assert_told(tell_thread(&sum, MAIN), "\n30 main:read [not sampled: peer]");
    cr_assert_not(sum.has_wakes);
}

Test(editing, a_range_of_time_keeps_the_wakes_that_end_its_waits_and_no_others)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m"), slow = sketch_thread(&profile, 7, 8, "slow");
    sketch_run(&profile, slow, 1, 50, "flush");
    sketch_wait(&profile, MAIN, 1, 50, "get", WAIT_LOCK, lock);
    const double releases[] = {5.5, 15.5, 40.5, 50.5};
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        sketch_wake(&profile, MAIN, releases[i], slow);
    sketch_wake_like(&profile, MAIN, 30.5, (struct wake){.source = WAKE_BY_TIMER});
    cr_assert_null(filter_apply(&(struct filter){.from_ns = 100 * NS_PER_MS, .to_ns = 200 * NS_PER_MS}, &profile));
    assert_told(tell_locks(&profile), "\n100 main:get -lock-> slow:flush");
    cr_assert_eq(profile.wakes.count, 2);
    cr_assert(profile.wakes.items[0].ts_ns == sketch_tick_ns(15.5) &&
              profile.wakes.items[1].ts_ns == sketch_tick_ns(40.5));
}

/* The wakes that end the waits from tick `first` to before tick `end`. */
static const char *tell_ends(const struct profile *profile, int first, int end)
{
    CLEANUP(wait_ends_deinit) struct wait_ends wait_ends;
    wait_ends_init(&wait_ends, profile);
    const struct ended_wait *waits = wait_ends.of_wakes;
    char *text = must_strdup("");
    for (size_t i = 0; i < profile->wakes.count; i++) {
        const struct sample *samples = profile->samples.items;
        if (waits[i].first != NO_SAMPLE && samples[waits[i].first].tick < end && samples[waits[i].last].tick >= first)
            must_append(&text, " %u@%.0f", profile->wakes.items[i].thread, (double)profile->wakes.items[i].ts_ns);
    }
    return scratch_own(text);
}

Test(editing, every_wait_in_a_range_of_time_keeps_its_end)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        CLEANUP(profile_deinit) struct profile profile;
        init_random(&profile, seed);
        const char *ends = tell_ends(&profile, 50, 120);
        cr_assert_str_not_empty(ends);
        cr_assert_null(filter_apply(&(struct filter){.from_ns = 500 * NS_PER_MS, .to_ns = 1200 * NS_PER_MS}, &profile));
        cr_assert_str_eq(tell_ends(&profile, 0, TICKS), ends);
    }
}

Test(editing, other_filters_leave_no_wake_without_its_wait)
{
    const struct filter filters[] = {{.threads = {(const char *[]){"t[12]"}, 1}},
                                     {.focus = {(const char *[]){"serve"}, 1}},
                                     {.lock_role = LOCK_ROLE_WAITER}};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        CLEANUP(profile_deinit) struct profile profile;
        init_random(&profile, i);
        size_t wake_count = profile.wakes.count;
        cr_assert_null(filter_apply(&filters[i], &profile));
        cr_assert(profile.wakes.count > 0 && profile.wakes.count < wake_count);
        CLEANUP(wait_ends_deinit) struct wait_ends wait_ends;
        wait_ends_init(&wait_ends, &profile);
        const struct ended_wait *waits = wait_ends.of_wakes;
        for (size_t wake = 0; wake < profile.wakes.count; wake++)
            if (waits[wake].first == NO_SAMPLE)
                cr_assert_fail("filter %zu left wake %zu", i, wake);
    }
}
