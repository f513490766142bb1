/* Replays the stored captures. Each must give the outputs that are stored with it, and the answer that its target
 * printed. No process is started, and nothing depends on the time. */
#include <criterion/criterion.h>
#include <glob.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "kit/capture_file.h"
#include "kit/outputs.h"
#include "kit/replay.h"
#include "support/folded.h"
#include "support/scratch.h"

#define ENDING ".jsonl.gz"

TestSuite(replay, .timeout = 120);

/* Declares a test for each backend's capture of that name, which it gets replayed with a timeline. */
#define TestCapture(capture, claim) \
    static void claim(const struct replay *replay); \
    TEST_OF_BACKEND(capture, claim, ebpf) \
    TEST_OF_BACKEND(capture, claim, ptrace) \
    static void claim(const struct replay *replay)
#define TEST_OF_BACKEND(capture, claim, backend) \
    Test(replay, claim##_by_##backend) \
    { \
        CLEANUP(replay_deinit) struct replay replay; \
        replay_run(&replay, CAPTURES_DIR "/" #capture "_" #backend ENDING, REPLAY_TIMELINE); \
        claim(&replay); \
    }

static void for_each_capture(void (*check)(const char *path))
{
    glob_t found;
    cr_assert_eq(glob(CAPTURES_DIR "/*" ENDING, GLOB_ERR, NULL, &found), 0, "%s has no captures", CAPTURES_DIR);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check(found.gl_pathv[i]);
    globfree(&found);
}

static void compare_with_stored_outputs(const char *path)
{
    const char *name = path_basename(path);
    const char *stored =
        scratch_read(scratch_format(CAPTURES_DIR "/outputs/%.*s.expected", (int)strcspn(name, "."), name));
    const char *replayed = scratch_own(outputs_of_capture(path, NULL));
    size_t line = 0;
    for (size_t i = 0; stored[i] && stored[i] == replayed[i]; i++)
        line = stored[i] == '\n' ? i + 1 : line;
    cr_expect(strcmp(stored, replayed) == 0,
              "%s\n  stored:   %.*s\n  replayed: %.*s\nIf that change is intended, run tests/replay/refresh.", path,
              (int)strcspn(stored + line, "\n"), stored + line, (int)strcspn(replayed + line, "\n"), replayed + line);
}

Test(replay, every_capture_gives_its_stored_outputs)
{
    for_each_capture(compare_with_stored_outputs);
}

struct totals {
    double weight;
    uint64_t held_ns, waited_ns;
    size_t hold_count, wake_count, profile_count;
};

static struct totals add_up(const char *path, enum replay_style style)
{
    CLEANUP(replay_deinit) struct replay replay;
    replay_run(&replay, path, style);
    struct totals totals = {.profile_count = replay.profiles.count};
    ARRAY_EACH(profile, &replay.profiles) {
        totals.weight += profile_total_weight(profile);
        totals.wake_count += profile->wakes.count;
        totals.hold_count += profile->holds.count;
        ARRAY_EACH(lock, &profile->locks) {
            totals.held_ns += lock->held_ns;
            totals.waited_ns += lock->waited_ns;
        }
    }
    return totals;
}

static void compare_styles(const char *path)
{
    struct totals whole = add_up(path, REPLAY_TIMELINE);
    cr_assert_gt(whole.weight, 0, "%s has no samples", path);
    for (enum replay_style style = REPLAY_MERGED; style <= REPLAY_SEGMENTS; style++) {
        struct totals other = add_up(path, style);
        cr_expect(style != REPLAY_SEGMENTS || other.profile_count > 1, "%s was never cut", path);
        cr_expect_eq(other.weight, whole.weight, "%s", path);
        cr_expect_eq(other.held_ns, whole.held_ns, "%s", path);
        cr_expect_eq(other.waited_ns, whole.waited_ns, "%s", path);
        cr_expect_eq(other.wake_count, style == REPLAY_SEGMENTS ? whole.wake_count : 0, "%s", path);
        cr_expect_eq(other.hold_count, whole.hold_count, "%s", path);
    }
}

Test(replay, merged_samples_and_segments_add_up_to_the_timeline)
{
    for_each_capture(compare_styles);
}

static void write_events_again(const char *path)
{
    json_t *lines = capture_file_load(path);
    size_t count = 0;
    for (size_t line = 0; line < json_array_size(lines); line++) {
        const json_t *events = json_object_get(json_array_get(lines, line), "events");
        for (size_t i = 0; i < json_array_size(events); i++) {
            /* A mapping is read without its file. */
            if (json_object_get(json_array_get(events, i), "has_file"))
                continue;
            struct event *event = event_from_json(json_array_get(events, i));
            json_t *again = event_to_json(event);
            cr_assert(json_equal(again, json_array_get(events, i)), "%s, line %zu, event %zu", path, line + 1, i);
            json_decref(again);
            event_free(event);
            count++;
        }
    }
    json_decref(lines);
    cr_assert_gt(count, 0, "%s has no events", path);
}

Test(replay, events_are_written_as_they_were_read)
{
    for_each_capture(write_events_again);
}

/* The number on that one of the target's lines which have this name; or 0. */
static double printed(const struct replay *replay, const char *name, size_t index)
{
    const char *line = strstr(replay->printed_output, name);
    while (line && index--)
        line = strstr(line + 1, name);
    return line ? strtod(line + strlen(name), NULL) : 0;
}

/* The samples that match the pattern stand for `truth`, in milliseconds or bytes. */
static void assert_amount(const struct replay *replay, const char *pattern, double truth)
{
    const double tolerance = 0.15;
    const struct profile *profile = replay->profiles.items;
    struct folded folded = folded_parse(scratch_own(outputs_folded(profile)));
    double amount = folded_count(&folded, pattern) * (profile->ns_per_weight ? profile->ns_per_weight / 1e6 : 1);
    cr_assert_gt(truth, 0);
    cr_expect_leq(fabs(amount - truth), tolerance * truth, "\"%s\" has %.0f, not %.0f", pattern, amount, truth);
}

static void assert_whole_stacks(const struct replay *replay)
{
    const uint64_t *tallies = replay->profiles.items->tallies;
    cr_expect_eq(tallies[TALLY_LOST] + tallies[TALLY_TRUNCATED] + tallies[TALLY_UNNAMED], 0);
}

/* Each hold that the target timed is found in that function, to within the error that is given for it. */
static void assert_holds(const struct replay *replay, const char *function, size_t waiter_count)
{
    const struct profile *profile = replay->profiles.items;
    size_t count = 0;
    ARRAY_EACH(hold, &profile->holds) {
        bool is_in_function = false;
        for (uint32_t stack = hold->stack; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
            const struct frame *frame = profile_frame(profile, profile->stacks.items[stack].frame);
            is_in_function |= strcmp(profile_string(profile, frame->name), function) == 0;
        }
        if (!is_in_function)
            continue;
        double truth_ns = printed(replay, "hold_ns", count++);
        cr_expect_leq(fabs((double)hold->duration_ns - truth_ns), (double)hold->error_ns, "hold %zu", count);
        cr_expect_eq(hold->waiter_count, waiter_count);
    }
    cr_assert_gt(count, 0);
    cr_assert_eq(printed(replay, "hold_ns", count), 0, "only %zu holds were found", count);
}

static double printed_held_ms(const struct replay *replay)
{
    double total_ns = 0;
    for (size_t i = 0; printed(replay, "hold_ns", i); i++)
        total_ns += printed(replay, "hold_ns", i);
    return total_ns / (double)NS_PER_MS;
}

TestCapture(native_cpu, native_functions_get_the_cpu_time_that_they_used)
{
    assert_amount(replay, "_start;run_program *;use_cpu *;heavy *;heavy *;heavy *;burn *",
                  printed(replay, "heavy_ms", 0));
    assert_amount(replay, "[thread helper *;start_thread;run_thread *;light *", printed(replay, "light_ms", 0));
    assert_amount(replay, "use_cpu *;in_child *", printed(replay, "in_child_ms", 0));
    assert_amount(replay, "run_generated *;countdown", printed(replay, "run_generated_ms", 0));
    assert_whole_stacks(replay);
}

TestCapture(native_wall, a_sleeper_gets_the_time_that_it_slept)
{
    assert_amount(replay, "[thread sleeper *;...;doze *;sleep_ms *;[sleeping]", printed(replay, "doze_ms", 0));
    assert_whole_stacks(replay);
}

TestCapture(memory, growth_goes_to_the_functions_that_touched_the_pages)
{
    assert_amount(replay, "run_program *;grow_large *", printed(replay, "grow_large_bytes", 0));
    assert_amount(replay, "run_program *;grow_small *", printed(replay, "grow_small_bytes", 0));
}

TestCapture(lock_holders, a_mutex_is_found_unasked_and_blamed_on_its_holder)
{
    assert_amount(replay, "^;[lock g_cache];...;flush *;sleep_ms *", printed_held_ms(replay));
}

TestCapture(lock_holds, each_hold_of_a_mutex_has_its_length_and_its_waiters)
{
    assert_holds(replay, "flush", 2);
    assert_amount(replay, "lookup *;lock *;[waiting for g_cache]", 2 * printed_held_ms(replay));
}

/* The main thread wakes one reader, which wakes the other. */
Test(replay, each_hold_ends_with_a_wake_by_its_holder)
{
    CLEANUP(replay_deinit) struct replay replay;
    replay_run(&replay, CAPTURES_DIR "/wakes_ebpf" ENDING, REPLAY_TIMELINE);
    size_t count = 0;
    ARRAY_EACH(wake, &replay.profiles.items->wakes) {
        count += wake->source == WAKE_BY_THREAD && wake->via == WAIT_FUTEX && wake->waker_tid == wake->waker_pid;
    }
    cr_assert_gt(count, 0);
    cr_assert(printed(&replay, "hold_ns", count - 1) && !printed(&replay, "hold_ns", count), "%zu wakes", count);
}

TestCapture(python_cpu, python_functions_get_their_cpu_time_under_their_threads_names)
{
    assert_amount(replay, "[thread heavy-thread *;...;heavy (known.py:*;burn *", printed(replay, "heavy_ms", 0));
    assert_amount(replay, "[thread light-thread *;...;light (known.py:*;burn *", printed(replay, "light_ms", 0));
    assert_whole_stacks(replay);
}

TestCapture(python_gil, each_long_hold_of_the_gil_has_its_length_and_its_waiter)
{
    assert_holds(replay, "hog", 1);
}
