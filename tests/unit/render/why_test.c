#include "base/clock.h"
#include "render/report/why/why_report.h"
#include "sketch/sketch.h"
#include "support/why.h"

static struct profile profile;
static uint32_t lock;

static void set_up(void)
{
    sketch_init(&profile);
    profile.mode = MODE_WALL;
    profile.has_wakes = true;
    lock = sketch_lock(&profile, "g_cache");
}

static void tear_down(void)
{
    profile_deinit(&profile);
}

TestSuite(why_report, .init = set_up, .fini = tear_down);

static void add(uint16_t tick, uint32_t thread, const char *frames, struct sample sample)
{
    sample.ts_ns = SKETCH_START_NS + tick * (10 * NS_PER_MS);
    sample.tick = tick;
    sample.thread = thread;
    sketch_sample_like(&profile, frames, sample);
}

static void add_waiter(uint16_t tick, uint32_t thread, enum thread_state state)
{
    add(tick, thread, "main|serve", (struct sample){.state = state, .waits_for = lock, .wait_kind = WAIT_LOCK});
}

static void add_holder(uint16_t tick, uint32_t thread, const char *frames)
{
    add(tick, thread, frames, (struct sample){.held = profile_add_lock_set(&profile, LOCK_SET_EMPTY, lock)});
}

static const char *report(bool as_json)
{
    CLEANUP(findings_deinit) struct findings findings;
    findings_init(&findings, &profile, &(struct cause_query){0}, false);
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (as_json) {
        json_write_value(stream, why_json(&findings, SIZE_MAX), 0);
    } else {
        why_write_chains(TEXT_DOCUMENT(stream), &findings, 0);
        fputs(scratch_own(why_summarize(&findings)), stream);
    }
    fclose(stream);
    return scratch_own(text);
}

Test(why_report, a_pool_is_one_victim_with_the_time_of_all_its_threads)
{
    for (int i = 0; i < 3; i++) {
        uint32_t thread = sketch_thread(&profile, 7, 8 + i, "pool");
        add_waiter(1, thread, THREAD_SLEEPING);
        add(2, thread, "main|parse", (struct sample){0});
    }
    add_holder(1, 0, "main|compact|inline:now");
    assert_contains(report(false), " and 2 other threads waited 30 ms of 60 ms, in serve\n"
                                   " 100%  on a lock (g_cache), for main (tid 7), running in compact > now  [owner]\n");
}

Test(why_report, code_without_a_symbol_is_placed_under_the_nearest_name)
{
    add_waiter(1, sketch_thread(&profile, 7, 8, "pool"), THREAD_SLEEPING);
    add_holder(1, 0, "main|run_query|shop+0x10|shop+0x20");
    assert_contains(report(false), "running in run_query > … > shop+0x20  [owner]\n");
}

Test(why_report, a_java_thread_is_placed_in_its_own_method_and_not_in_the_library)
{
    add_waiter(1, sketch_thread(&profile, 7, 8, "pool"), THREAD_SLEEPING);
    add_holder(1, 0, "java:shop.Cache.flush|java:java.lang.Thread.sleep|lib:futex_wait");
    assert_contains(report(false), "running in shop.Cache.flush  [owner]\n");
}

Test(why_report, a_function_with_two_callers_is_told_apart_by_them)
{
    uint32_t waiter = sketch_thread(&profile, 7, 8, "pool");
    for (uint16_t tick = 1; tick <= 2; tick++) {
        add_waiter(tick, waiter, THREAD_SLEEPING);
        add_holder(tick, 0, tick == 1 ? "load|copy" : "save|copy");
    }
    assert_contains(report(false), "called from load\n");
    assert_contains(report(false), "called from save\n");
}

Test(why_report, waits_whose_callers_differ_only_in_frames_with_no_name_have_one_heading)
{
    for (uint16_t tick = 1; tick <= 2; tick++)
        add(tick, 0, tick == 1 ? "main|shop+0x10|serve" : "main|shop+0x20|serve",
            (struct sample){.state = THREAD_SLEEPING, .wait_kind = WAIT_LOCK});
    assert_contains(report(false), "main waited 20 ms of 20 ms, in serve\n");
}

Test(why_report, handing_over_is_one_link_that_blames_no_thread)
{
    add_waiter(1, sketch_thread(&profile, 7, 8, "pool"), THREAD_SLEEPING);
    add_waiter(1, 0, THREAD_RUNNABLE);
    assert_contains(report(false), "on a lock (g_cache), [handing over]");
    const json_t *root = root_cause(first_cause(why_parse(report(true))));
    cr_assert_str_eq(joined_at(root, "stack"), "[handing over]");
    cr_assert_eq(number_at(root, "tid"), 0);
}

Test(why_report, names_from_the_target_cannot_drive_a_terminal_and_losses_are_told)
{
    add(1, 0, "main|\033[2Jserve", (struct sample){.state = THREAD_SLEEPING, .wait_kind = WAIT_SEMAPHORE});
    add(1, sketch_thread(&profile, 7, 8, "\033[1m"), "idle",
        (struct sample){.state = THREAD_SLEEPING, .wait_kind = WAIT_PIPE});
    ARRAY_PUSH(&profile.wakes, (struct wake){.ts_ns = SKETCH_START_NS + NS_PER_S,
                                             .waker_pid = 99,
                                             .waker_tid = 99,
                                             .waker_name = profile_add_string(&profile, "\033[0m\xff")});
    profile.tallies[TALLY_LOST] = 3;
    const char *text = report(false);
    assert_lacks(text, "\033");
    assert_contains(text, "Not sampled: \\x1b[0m\\xff (pid 99), behind 10 ms. To include it, add -p 99");
    assert_contains(text, "Lost: 3 samples in the whole recording.");
}
