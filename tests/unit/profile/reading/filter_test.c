#include "profile/edit/filter.h"
#include "shown.h"
#include "support/process.h"

#define PATTERNS(...) \
    { \
        ARGV(__VA_ARGS__), COUNT_OF(ARGV(__VA_ARGS__)) - 1 \
    }

static bool is_equal(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0;
}

/* A sample a second. "main" holds a, and then a and b; "worker" waits for a, and then holds b. */
static void convoy_init(struct profile *profile)
{
    sketch_init(profile);
    profile->mode = MODE_WALL;
    uint32_t worker = sketch_thread(profile, 7, 8, "worker");
    uint32_t a = sketch_lock(profile, "a"), b = sketch_lock(profile, "b");
    uint32_t only_a = profile_add_lock_set(profile, LOCK_SET_EMPTY, a);
    uint32_t only_b = profile_add_lock_set(profile, LOCK_SET_EMPTY, b);
    sketch_sample_like(profile, "run|read", (struct sample){.held = only_a});
    sketch_sample_like(profile, "run|parse|read", (struct sample){.held = profile_add_lock_set(profile, only_a, b)});
    sketch_sample_like(profile, "work",
                       (struct sample){.thread = worker, .waits_for = a & 0xff, .state = THREAD_SLEEPING});
    sketch_sample_like(profile, "work|parse", (struct sample){.thread = worker, .held = only_b});
    for (size_t i = 0; i < profile->samples.count; i++)
        profile->samples.items[i].ts_ns = SKETCH_START_NS + i * NS_PER_S;
    ARRAY_PUSH(&profile->holds, (struct hold){.ts_ns = SKETCH_START_NS, .duration_ns = 1500 * NS_PER_MS, .lock = a});
}

static void assert_keeps(struct filter filter, const char *folded, size_t holds)
{
    PROFILE profile;
    convoy_init(&profile);
    filter.lock_matches = is_equal;
    cr_assert_null(filter_apply(&filter, &profile));
    assert_folded(&profile, folded);
    cr_assert_eq(profile.holds.count, holds);
}

Test(filter, a_time_range_has_its_start_and_not_its_end_and_keeps_the_holds_that_overlap_it)
{
    assert_keeps((struct filter){.from_ns = NS_PER_S, .to_ns = 2 * NS_PER_S}, "run;parse;read 1\n", 1);
    assert_keeps((struct filter){.from_ns = 3 * NS_PER_S}, "work;parse 1\n", 0);
}

Test(filter, a_time_range_becomes_the_bounds_of_the_profile)
{
    PROFILE profile;
    convoy_init(&profile);
    cr_assert_null(filter_apply(&(struct filter){.from_ns = NS_PER_S, .to_ns = 99 * NS_PER_S}, &profile));
    cr_assert(profile.start_ns == SKETCH_START_NS + NS_PER_S && profile.duration_ns == 9 * NS_PER_S);
    cr_assert_null(filter_apply(&(struct filter){.from_ns = 20 * NS_PER_S}, &profile));
    assert_noted(&profile, "past the end of the recording, which lasted 9.000 s");
}

Test(filter, focus_keeps_whole_stacks_and_ignore_overrules_it)
{
    assert_keeps((struct filter){.focus = PATTERNS("^pars")}, "run;parse;read 1\nwork;parse 1\n", 0);
    assert_keeps((struct filter){.focus = PATTERNS("parse"), .ignore = PATTERNS("x", "re?ad")}, "work;parse 1\n", 0);
    assert_keeps((struct filter){.focus = PATTERNS("waiting for a")}, "work;[waiting for a] 1\n", 0);
}

Test(filter, a_thread_is_chosen_by_name_or_by_id)
{
    assert_keeps((struct filter){.threads = PATTERNS("w*")}, "work;[waiting for a] 1\nwork;parse 1\n", 0);
    assert_keeps((struct filter){.threads = PATTERNS("7")}, "run;parse;read 1\nrun;read 1\n", 1);
}

Test(filter, focus_can_keep_a_hold_that_has_no_stack)
{
    for (int is_kept = 0; is_kept < 2; is_kept++) {
        PROFILE profile;
        convoy_init(&profile);
        profile.holds.items[0].stack = STACK_EMPTY;
        struct filter filter = {.focus = PATTERNS("^pars"), .keeps_stackless_holds = is_kept};
        cr_assert_null(filter_apply(&filter, &profile));
        cr_assert_eq(profile.holds.count, (size_t)is_kept);
    }
}

Test(filter, a_thread_that_holds_two_locks_counts_under_each)
{
    assert_keeps((struct filter){.lock_role = LOCK_ROLE_HOLDER},
                 "[lock a];run;parse;read 1\n[lock a];run;read 1\n[lock b];run;parse;read 1\n[lock b];work;parse 1\n",
                 1);
    assert_keeps((struct filter){.lock_role = LOCK_ROLE_HOLDER, .locks = PATTERNS("b")},
                 "[lock b];run;parse;read 1\n[lock b];work;parse 1\n", 0);
}

Test(filter, waiters_are_kept_under_the_lock_that_they_wait_for)
{
    assert_keeps((struct filter){.lock_role = LOCK_ROLE_WAITER}, "[lock a];work;[waiting for a] 1\n", 1);
}

Test(filter, without_a_name_the_gil_is_chosen_over_other_locks)
{
    PROFILE profile;
    convoy_init(&profile);
    profile.locks.items[1].name = profile_add_string(&profile, "gil");
    profile.locks.items[1].kind = LOCK_GIL;
    cr_assert_null(filter_apply(&(struct filter){.lock_role = LOCK_ROLE_HOLDER}, &profile));
    assert_folded(&profile, "[lock gil];run;parse;read 1\n[lock gil];run;read 1\n");
}

Test(filter, without_a_name_a_python_lock_is_chosen_beside_the_gil)
{
    PROFILE profile;
    convoy_init(&profile);
    profile.locks.items[1].name = profile_add_string(&profile, "gil");
    profile.locks.items[1].kind = LOCK_GIL;
    profile.locks.items[2].kind = LOCK_OBJECT;
    cr_assert_null(filter_apply(&(struct filter){.lock_role = LOCK_ROLE_HOLDER}, &profile));
    assert_folded(&profile, "[lock b];run;parse;read 1\n[lock b];work;parse 1\n"
                            "[lock gil];run;parse;read 1\n[lock gil];run;read 1\n");
}

Test(filter, the_holds_in_a_profile_of_waiters_can_be_chosen_as_holders)
{
    PROFILE profile;
    convoy_init(&profile);
    struct filter filter = {.lock_role = LOCK_ROLE_WAITER, .locks = PATTERNS("a"), .lock_matches = is_equal};
    cr_assert_null(filter_apply(&filter, &profile));
    filter.lock_role = LOCK_ROLE_HOLDER;
    cr_assert_null(filter_apply(&filter, &profile));
    cr_assert(profile.holds.count == 1 && profile.samples.count == 0);
}

Test(filter, what_a_profile_did_not_record_is_refused_with_the_cause)
{
    PROFILE profile;
    convoy_init(&profile);
    struct filter filter = {.lock_role = LOCK_ROLE_HOLDER, .locks = PATTERNS("c"), .lock_matches = is_equal};
    assert_refused(filter_apply(&filter, &profile), "It tracked a, b.");
    profile.lock_role = LOCK_ROLE_WAITER;
    profile.holds.count = 0;
    assert_refused(filter_apply(&filter, &profile), "only the threads that waited");

    PROFILE plain;
    profile_init(&plain, false);
    profile_add_thread(&plain, &(struct thread){0});
    sketch_sample(&plain, "main", 1);
    assert_refused(filter_apply(&filter, &plain), "--track-lock c");
    assert_refused(filter_apply(&(struct filter){.to_ns = 1}, &plain), "need the times of samples");
    assert_refused(filter_apply(&(struct filter){.threads = PATTERNS("a")}, &plain), "tells its threads apart");
}

static double weight_after(uint64_t seed, struct filter filter)
{
    PROFILE profile;
    sketch_init(&profile);
    sketch_random(&profile, seed, 200, false);
    cr_assert_null(filter_apply(&filter, &profile));
    return profile_total_weight(&profile);
}

Test(filter, opposite_filters_share_out_the_total)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        double total = weight_after(seed, (struct filter){0});
        double focused = weight_after(seed, (struct filter){.focus = PATTERNS("^a.?b")});
        double early = weight_after(seed, (struct filter){.to_ns = 8 * seed * NS_PER_MS});
        cr_assert(focused > 0 && focused < total && early > 0 && early < total);
        cr_assert_eq(focused + weight_after(seed, (struct filter){.ignore = PATTERNS("^a.?b")}), total);
        cr_assert_eq(early + weight_after(seed, (struct filter){.from_ns = 8 * seed * NS_PER_MS}), total);
    }
}

Test(filter, an_import_of_holders_needs_no_tracked_lock)
{
    struct filter filter = {.lock_role = LOCK_ROLE_HOLDER, .locks = PATTERNS("b"), .lock_matches = is_equal};
    PROFILE profile;
    sketch_init_imported(&profile, "samples", false);
    profile.lock_role = LOCK_ROLE_HOLDER;
    for (uint32_t lock = 1; lock <= 2; lock++) {
        uint32_t name = profile_add_string(&profile, lock == 1 ? "a" : "b");
        ARRAY_PUSH(&profile.locks, (struct profile_lock){.name = name, .is_unsure = true});
        sketch_sample_like(&profile, "flush", (struct sample){.lock = lock});
    }
    cr_assert_null(filter_apply(&filter, &profile));
    assert_folded(&profile, "[lock b];flush 1\n");
    filter.locks = (struct pattern_list)PATTERNS("a");
    assert_refused(filter_apply(&filter, &profile), "It tracked b.");
}
