/* The GIL, in a program whose stutter is caused by three long calls. */
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "support/locks.h"

#define SHORT_PAUSE "0.03"
#define RATE_HZ 2000

/* The truth times only the call. The thread takes the GIL a little before, and gives it up a little after. */
#define AROUND_THE_CALL_MS 2

static const char *const culprits[] = {"parse_json", "sort_rows", "scan_regex", NULL};

static double held_after_ms(const true_hold_list *holds, const char *function, double from_ms)
{
    double total_ms = 0;
    ARRAY_EACH(hold, holds) {
        if (strcmp(hold->function, function) == 0)
            total_ms += fmax(0, hold->start_ms + hold->shortest_ms - fmax(hold->start_ms, from_ms));
    }
    return total_ms;
}

/* The workload ends before the recording does, so that all of its later holds are recorded. */
static void assert_culprits_have_their_time(struct workload *stutter)
{
    double launched_ms = now_ms();
    struct recording recording = recording_start(stutter, "--gil", "--duration", "60s");
    double sampling_ms = now_ms();
    usleep(800 * 1000);
    kill(stutter->pid, SIGTERM);
    struct folded profile = recording_finish(&recording);
    true_hold_list holds = true_holds(stutter);

    cr_assert_eq(folded_count(&profile, "^;[lock gil]"), profile.total);
    assert_none(&profile, "[waiting for gil]");
    assert_some(&profile, "render (*)");
    assert_some(&profile, "chatty (*);spin (*)");
    /* It is on a CPU all the time, but has the GIL only between blocks. */
    cr_assert_lt(folded_count(&profile, "crunch (*)"), 0.05 * profile.total);

    for (const char *const *name = culprits; *name; name++) {
        double seen_ms = folded_count(&profile, scratch_format("worker (*);%s (*)", *name)) * 1e3 / RATE_HZ;
        double least_ms = held_after_ms(&holds, *name, sampling_ms),
               most_ms = held_after_ms(&holds, *name, launched_ms);
        double margin_ms = 0.05 * profile.total * 1e3 / RATE_HZ + 5;
        double lost_ms = recording_figure(&profile, "lost") * 1e3 / RATE_HZ;
        cr_assert(seen_ms + lost_ms >= least_ms - margin_ms && seen_ms <= most_ms + margin_ms,
                  "%s held it for %.0f to %.0f ms, not %.0f:\n%s", *name, least_ms, most_ms, seen_ms, profile.summary);
    }
}

static const char *const *stutter_command(const struct python *python, const char *seconds)
{
    return command_join(ARGV(python->path, "-B", workload_source("gil_stutter.py")), ARGV(seconds, SHORT_PAUSE));
}

static void assert_has_no_gil(const struct python *python)
{
    struct workload stacks = python_start(python, "py_stacks.py");
    struct outcome outcome =
        process_run(perfspy_command("record", &stacks, BRIEFLY, "--gil", "-f", "folded", "-o", "-"));
    assert_contains(outcome.err, "no GIL");
    cr_assert_str_empty(outcome.out);
}

TestEachPythonAndBackend(gil, is_blamed_on_its_holders_or_said_to_be_absent)
{
    if (python->is_free_threaded) {
        assert_has_no_gil(python);
        return;
    }
    struct workload stutter = workload_start_command(stutter_command(python, WORKLOAD_UNTIL_FINISHED));
    assert_culprits_have_their_time(&stutter);
}

TestEachBackend(gil, is_blamed_on_its_holders_in_a_pid_namespace)
{
    struct workload stutter = workload_start_in_namespace(stutter_command(python_system(), WORKLOAD_UNTIL_FINISHED));
    assert_culprits_have_their_time(&stutter);
}

TestEachBackend(gil, is_the_default_lock_of_a_launched_python)
{
    struct folded profile =
        record_with(NULL, command_join(ARGV("--lock-held", "--"), stutter_command(python_system(), "0.3")));
    assert_nearly_all(&profile, "^;[lock gil]");
    assert_some(&profile, "worker (*);parse_json (*)");
}

TestEachBackend(gil, waiters_are_the_threads_that_stutter)
{
    struct workload stutter = python_start(python_system(), "gil_stutter.py", SHORT_PAUSE);
    struct folded profile = record(&stutter, "--lock-waiting", "gil");
    assert_nearly_all(&profile, "^;[lock gil];...;[waiting for gil];$");
    assert_some(&profile, "animate (*)");
    assert_some(&profile, "chatty (*)");
}

static bool is_well_listed(const json_t *hold, const struct true_hold *truth)
{
    return hold && strstr(joined_at(hold, "stack"), truth->function) &&
           strcmp(string_at(hold, "thread"), "worker") == 0 && json_array_size(array_at(hold, "waiters")) > 0 &&
           fabs(number_at(hold, "duration_ms") - truth->shortest_ms) <=
               number_at(hold, "error_ms") + AROUND_THE_CALL_MS;
}

TestEachBackend(gil, long_holds_are_listed_with_their_function_and_waiters)
{
    struct workload stutter = python_start(python_system(), "gil_stutter.py", SHORT_PAUSE);
    struct listing listing = list_holds(&stutter, working_s(1.5), "--gil");
    int count = 0, listed = 0;
    ARRAY_EACH(truth, &listing.truth) {
        if (truth->shortest_ms > 13 && listing_covers(&listing, truth)) {
            count++;
            listed += is_well_listed(listing_find(&listing, truth), truth);
        }
    }
    /* On a loaded machine the worker can lose the CPU around the call, which the truth does not see. */
    cr_assert(listing_has_enough(&listing, listed, count, 0.7), "%d of %d in\n%s\n%s", listed, count,
              show(listing.holds), stutter.figures);
}

TestEachBackend(gil, culprits_are_ranked_above_the_harmless_thread)
{
    struct workload stutter = python_start(python_system(), "gil_stutter.py", SHORT_PAUSE);
    const char *log = scratch_path("holds.log");
    const char *table =
        command_run(perfspy_command("locks", &stutter, "--gil", "--duration", WORKING_TIME(1.5), "--log", log));
    assert_contains(scratch_read(log), "GIL held for ");
    const char *harmless = strstr(table, "chatty (gil_stutter.py");
    for (const char *const *name = culprits; *name; name++) {
        assert_contains(table, *name);
        cr_assert(!harmless || strstr(table, *name) < harmless, "%s", table);
    }
}

TestEachBackend(gil, long_holds_are_listed_among_two_thousand_threads)
{
    require_real_cpu("to sweep 2,000 threads as often as that needs");
    struct workload crowd = python_start(python_system(), "gil_crowd.py", "2000");
    struct listing listing = list_holds(&crowd, 3, "--gil");
    int count = 0, listed = 0;
    ARRAY_EACH(truth, &listing.truth) {
        count += listing_covers(&listing, truth);
        listed += listing_covers(&listing, truth) && listing_find(&listing, truth);
    }
    cr_assert(listing_has_enough(&listing, listed, count, 0.8), "%d of %d in %s", listed, count, show(listing.holds));
    const json_t *idle = json_array_get(array_at(listing.result, "waits"), 0);
    assert_contains(joined_at(idle, "stack"), "idle (gil_crowd.py");
    cr_assert_eq(number_at(idle, "thread_count"), 2000, "%s", show(idle));
}
