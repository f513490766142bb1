#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "render/report/document.h"
#include "render/report/locks_report.h"
#include "sketch/sketch.h"
#include "support/cli.h"

TestSuite(locks, .init = enter_scratch);

#define LOCKS_BRIEFLY perfspy_path(), "locks", "--backend", "ptrace", "-d", "50ms"

/* A hold of the GIL by "worker", for which "main" waited. */
static struct hold stutter_init(struct profile *profile, const char *frames)
{
    sketch_init(profile);
    ARRAY_PUSH(&profile->waiters, (struct waiter){.waited_ns = 18100 * NS_PER_US});
    struct hold hold = {.duration_ns = 23400 * NS_PER_US, .error_ns = 410 * NS_PER_US, .waiter_count = 1};
    hold.lock = sketch_lock(profile, "gil");
    hold.thread = sketch_thread(profile, 7, 4127, "worker");
    hold.stack = sketch_stack(profile, frames);
    return hold;
}

static const char *text_of(const struct profile *profile, const struct hold *hold, size_t max_frames)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    locks_write_hold(TEXT_DOCUMENT(stream), &names, hold, profile->waiters.items, &(struct view_options){0},
                     max_frames);
    fclose(stream);
    return scratch_own(text);
}

Test(locks, a_hold_is_listed_from_its_leaf_with_its_bound_rounded_up)
{
    CLEANUP(profile_deinit) struct profile profile;
    struct hold hold = stutter_init(&profile, "worker|sort_rows");
    cr_assert_str_eq(text_of(&profile, &hold, 2),
                     "GIL held for 23.4 ms (±0.5) by worker (tid 4127); kept main waiting 18.1 ms\n"
                     "  sort_rows (shop.c:12)\n"
                     "  worker (shop.c:12)\n");
}

Test(locks, a_hold_says_which_of_its_ends_were_not_seen)
{
    CLEANUP(profile_deinit) struct profile profile;
    struct hold hold = stutter_init(&profile, "worker");
    hold.began_earlier = hold.is_open = true;
    hold.waiter_count = 0;
    hold.stack = STACK_EMPTY;
    cr_assert_str_eq(text_of(&profile, &hold, 2),
                     "GIL held for at least 23.4 ms (±0.5) so far by worker (tid 4127); no thread was seen waiting\n"
                     "  [unknown]\n");
}

Test(locks, a_long_stack_and_a_crowd_of_waiters_are_cut_and_names_are_made_safe)
{
    CLEANUP(profile_deinit) struct profile profile;
    struct hold hold = stutter_init(&profile, "a|b|c|d");
    uint32_t hostile = sketch_thread(&profile, 7, 9, "\033[2J");
    for (; hold.waiter_count < 5; hold.waiter_count++)
        ARRAY_PUSH(&profile.waiters, (struct waiter){.thread = hostile, .waited_ns = NS_PER_MS});
    const char *text = text_of(&profile, &hold, 3);
    assert_contains(text, "kept main waiting 18.1 ms, \\x1b[2J 1.0 ms, \\x1b[2J 1.0 ms and 2 more\n");
    assert_contains(text, "  c (shop.c:12)\n  ... 2 more frames\n");
}

Test(locks, json_has_stacks_from_the_root_and_times_in_milliseconds)
{
    CLEANUP(profile_deinit) struct profile profile;
    struct hold hold = stutter_init(&profile, "worker|sort_rows");
    ARRAY_PUSH(&profile.holds, hold);
    json_t *holds = locks_holds_json(&profile, &(struct view_options){0});
    const char *lock = NULL, *root = NULL, *waiter = NULL;
    double duration_ms = 0, waited_ms = 0;
    cr_assert_eq(json_unpack(holds, "[{ss sf s[s] s[{ss sf}]}]", "lock", &lock, "duration_ms", &duration_ms, "stack",
                             &root, "waiters", "thread", &waiter, "waited_ms", &waited_ms),
                 0);
    cr_assert_str_eq(scratch_format("%s %g %s %s %g", lock, duration_ms, root, waiter, waited_ms),
                     "gil 23.4 worker main 18.1");
    json_decref(holds);
}

Test(locks, a_log_that_cannot_be_written_is_refused_before_the_command_runs)
{
    assert_outcome(run(LOCKS_BRIEFLY, "--log", "absent/holds.log", "--", "touch", "ran"), 1, "Create its folder");
    assert_outcome(run(LOCKS_BRIEFLY, "--log", ".", "--", "touch", "ran"), 1, "Is a directory");
    cr_assert_str_empty(list_scratch());
}

Test(locks, an_older_log_is_kept_and_a_failed_run_leaves_no_new_one)
{
    scratch_write("older.log", "older\n");
    assert_outcome(run(LOCKS_BRIEFLY, "--log", "older.log", "--", "true"), 0, "No long holds");
    cr_assert_str_eq(scratch_read("older.log"), "older\n");
    assert_outcome(run(LOCKS_BRIEFLY, "--log", "new.log", "--", "./absent"), 1, "absent");
    cr_assert_str_eq(list_scratch(), "older.log\n");
}

Test(locks, under_sudo_a_new_log_is_the_callers_and_their_link_is_not_followed)
{
    require_root("to act as sudo does");
    assert_outcome(run(UNDER_SUDO, LOCKS_BRIEFLY, "--log", "holds.log", "--", "true"), 0, "No long holds");
    struct stat status;
    cr_assert(stat("holds.log", &status) == 0 && status.st_uid == STRANGER_ID);
    cr_assert(symlink("holds.log", "link") == 0 && lchown("link", STRANGER_ID, STRANGER_ID) == 0);
    assert_outcome(run(UNDER_SUDO, LOCKS_BRIEFLY, "--log", "link", "--", "true"), 1, "symbolic link");
}
