/* Arrows between threads, in both trace formats. */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "render/import/import.h"
#include "render/trace/trace_arrows.h"
#include "sketch/waits.h"
#include "trace_notation.h"

Test(arrows, lead_from_a_sampled_waker_to_the_sleeper)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init_wall(&profile);
    uint32_t child = sketch_thread(&profile, 20, 20, "child");
    sketch_wait(&profile, 0, 1, 9, "read", WAIT_EVENT, LOCK_NONE);
    sketch_run(&profile, child, 1, 9, "send");
    sketch_wake(&profile, 0, 2.5, child)->via = WAIT_PIPE;
    sketch_wake(&profile, 0, 3.5, sketch_thread(&profile, 90, 90, "unsampled"));
    sketch_wake(&profile, 0, 4.5, child)->source = WAKE_BY_TIMER;
    sketch_wake(&profile, 0, 5.5, child)->source = WAKE_OWNER_SEEN;
    sketch_wake(&profile, 0, 6.5, 0);
    sketch_wake(&profile, 0, 1001, child);
    assert_traces(&profile, "\nmain: +read@0 +[sleeping]@0 <1 ![woken by child]@25 -@90 -@90"
                            "\nchild: +send@0.001 ![wakes main]@25 >1 -@90");
    const char *json = scratch_read(scratch_path("a.trace.json"));
    assert_contains(json, "\"args\":{\"tid\":20,\"via\":\"pipe\"}");
    assert_contains(json, "{\"ph\":\"s\",\"pid\":20,\"tid\":20,\"ts\":5025000,");
    assert_contains(json, "{\"ph\":\"f\",\"pid\":7,\"tid\":7,\"ts\":5025000.001,");
}

/* The hold's end wakes both waiters. Its successor is the second, or a thread that took the lock without sleeping. */
static const char *trace_release(bool successor_slept)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init_wall(&profile);
    uint32_t lock = sketch_lock(&profile, "m");
    uint32_t a = sketch_thread(&profile, 7, 8, "a"), b = sketch_thread(&profile, 7, 9, "b");
    uint32_t successor = successor_slept ? b : sketch_thread(&profile, 7, 10, "barger");
    sketch_run(&profile, 0, 2, 5, "flush");
    sketch_wait(&profile, a, 2, 4, "get", WAIT_LOCK, lock);
    sketch_wait(&profile, b, 2, 4, "get", WAIT_LOCK, lock);
    sketch_hold(&profile, 15, 30, "flush",
                (struct hold){.lock = lock, .error_ns = NS_PER_MS, .successor = successor + 1});
    sketch_wake(&profile, a, 4.6, 0);
    sketch_wake(&profile, b, 4.7, 0);
    const char *chrome = read_chrome_trace(&profile);
    cr_assert_str_eq(read_perfetto(&profile), chrome);
    return chrome;
}

Test(arrows, are_one_for_a_release_that_a_hold_and_a_wake_both_know)
{
    cr_assert_str_eq(trace_release(true), "\n[lock m]: +m@15 -@45 >1\nmain: +flush@10 ![wakes a]@46 >2 -@50"
                                          "\na: +get@10 +[waiting for m]@10 -@40 -@40 <2 ![woken by main]@46"
                                          "\nb: +get@10 +[waiting for m]@10 -@40 -@40 <1 ![woken by m]@45");
}

Test(arrows, lead_from_a_hold_to_the_waiter_that_it_was_seen_to_wake_and_not_to_its_guess)
{
    cr_assert_str_eq(trace_release(false), "\n[lock m]: +m@15 -@45 >1\nmain: +flush@10 ![wakes b]@47 >2 -@50"
                                           "\na: +get@10 +[waiting for m]@10 -@40 -@40 <1 ![woken by m]@45"
                                           "\nb: +get@10 +[waiting for m]@10 -@40 -@40 <2 ![woken by main]@47");
}

Test(arrows, beyond_the_limit_are_those_of_the_shortest_waits_and_are_counted)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init_wall(&profile);
    const int last = MAX_THREAD_ARROWS + 2;
    profile.duration_ns = sketch_tick_ns(last + 1) - profile.start_ns;
    uint32_t busy = sketch_thread(&profile, 7, 8, "busy"), patient = sketch_thread(&profile, 7, 9, "patient");
    sketch_run(&profile, 0, 1, last, "serve");
    sketch_wait(&profile, busy, 1, last, "pop", WAIT_CONDITION, LOCK_NONE);
    sketch_wait(&profile, patient, 1, last, "pop", WAIT_CONDITION, LOCK_NONE);
    for (int tick = 1; tick <= last; tick++)
        sketch_wake(&profile, busy, tick + 0.5, 0);
    sketch_wake(&profile, patient, last + 0.6, 0);
    const char *json = render_text(&profile, "a.trace.json", (struct render_options){0});
    size_t count = 0;
    for (const char *line = json; (line = strchr(line, '\n')); line++)
        count += strncmp(line + 1, "{\"ph\":\"s\"", 9) == 0;
    cr_assert_eq(count, MAX_THREAD_ARROWS);
    cr_assert(strstr(json, "[wakes patient]") && strstr(json, "[3 arrows left out]"));
}

Test(arrows, leave_the_samples_of_a_trace_that_is_read_back_as_they_were)
{
    CLEANUP(profile_deinit) struct profile profile, back;
    sketch_init_wall(&profile);
    sketch_random_waits(&profile, 1, 100);
    ARRAY_EACH(sample, &profile.samples) {
        sample->stack = sketch_stack(&profile, sample->state == THREAD_RUNNING ? "main|run" : "main|wait");
    }
    const char *path = render_file(&profile, "a.trace.json", (struct render_options){0});
    cr_assert_null(import_profile(path, true, &back));
    cr_assert(back.flows.count > 20 && back.notes.count == 0);
    cr_assert_str_eq(render_text(&back, "a.folded", (struct render_options){0}),
                     render_text(&profile, "b.folded", (struct render_options){0}));
}
