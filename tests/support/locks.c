#include "support/locks.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    KINDS_THREADS = 32
};

struct workload start_kinds(void)
{
    struct workload kinds = workload_start("lock_kinds");
    workload_await_sleepers(&kinds, KINDS_THREADS);
    return kinds;
}

struct workload start_deadlock(int diners)
{
    struct workload deadlock = workload_start("deadlock", scratch_format("%d", diners));
    workload_await_sleepers(&deadlock, diners + 2);
    return deadlock;
}

const char *const *perfspy_command_with(const char *command, const struct workload *workload,
                                        const char *const *options)
{
    const char *program = PERFSPY_PROGRAM, *pid = scratch_format("%d", workload->pid);
    return command_join(ARGV(program, command, "--backend", backend_selected(), "--pid", pid), options);
}

static void *allocate_in_scratch(size_t size)
{
    return scratch_own(must_alloc(size));
}

static void leave_to_scratch(void *memory)
{
    (void)memory;
}

const json_t *parse(const char *text)
{
    json_set_alloc_funcs(allocate_in_scratch, leave_to_scratch);
    const json_t *value = json_loads(text, 0, NULL);
    cr_assert_not_null(value, "not JSON:\n%s", text);
    return value;
}

const char *show(const json_t *value)
{
    return value ? json_dumps(value, JSON_ENCODE_ANY) : "nothing";
}

double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_number(value))
        cr_assert_fail("no number \"%s\" in %s", key, show(object));
    return json_number_value(value);
}

const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    if (!text)
        cr_assert_fail("no string \"%s\" in %s", key, show(object));
    return text;
}

const json_t *array_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_array(value))
        cr_assert_fail("no array \"%s\" in %s", key, show(object));
    return value;
}

const json_t *item_after(const json_t *array, const json_t *item)
{
    size_t index = 0;
    while (json_array_get(array, index) != item)
        index++;
    return json_array_get(array, index + 1);
}

const json_t *entry_named(const json_t *object, const char *key, const char *name)
{
    const json_t *entries = array_at(object, key);
    for (ITEMS(entry, entries)) {
        if (strcmp(string_at(entry, "name"), name) == 0)
            return entry;
    }
    cr_assert_fail("no \"%s\" among %s", name, show(entries));
    return NULL;
}

const char *joined_at(const json_t *object, const char *key)
{
    const json_t *items = array_at(object, key);
    const char *text = "";
    for (ITEMS(item, items))
        text = scratch_format("%s%s%s", text, *text ? ";" : "", json_string_value(item));
    return text;
}

static struct true_hold parse_true_hold(const char *text)
{
    struct true_hold hold = {0};
    int length = (int)strcspn(text, " ");
    snprintf(hold.function, sizeof hold.function, "%.*s", length, text);
    char *rest;
    hold.start_ms = strtod(text + length, &rest) * 1e3;
    hold.shortest_ms = strtod(rest, &rest);
    hold.longest_ms = *rest == ' ' ? strtod(rest, NULL) : hold.shortest_ms;
    return hold;
}

true_hold_list true_holds(struct workload *workload)
{
    workload_finish(workload);
    const char *label = "\nhold ";
    true_hold_list holds = {0};
    for (const char *line = scratch_format("\n%s", workload->figures); (line = strstr(line, label)); line++)
        ARRAY_PUSH(&holds, parse_true_hold(line + strlen(label)));
    scratch_own(holds.items);
    return holds;
}

double now_ms(void)
{
    return (double)clock_now_ns() / 1e6;
}

static double stolen_so_far_ms(void)
{
    const char *ticks = command_run(ARGV("awk", "$1 == \"cpu\" { print $9 }", "/proc/stat"));
    return strtod(ticks, NULL) * 1e3 / (double)sysconf(_SC_CLK_TCK);
}

struct listing list_holds_with(struct workload *workload, double seconds, const char *const *options)
{
    const char *const *argv = perfspy_command("locks", workload, "--json", "--duration", scratch_format("%g", seconds));
    double stolen_ms = stolen_so_far_ms(), launched_ms = now_ms();
    struct process perfspy = start_sampling(command_join(argv, options));
    struct listing listing = {.from_ms = now_ms(), .to_ms = launched_ms + seconds * 1e3};
    struct outcome outcome = process_finish(&perfspy);
    cr_assert_eq(outcome.status, 0, "perfspy exited with %d:\n%s", outcome.status, outcome.err);
    listing.stolen_ms = stolen_so_far_ms() - stolen_ms;
    listing.result = parse(outcome.out);
    listing.holds = array_at(listing.result, "holds");
    listing.truth = true_holds(workload);

    /* It was still looking when its last hold began. */
    for (ITEMS(hold, listing.holds))
        listing.to_ms = fmax(listing.to_ms, number_at(hold, "ts_ns") / 1e6);
    return listing;
}

bool listing_has_enough(const struct listing *listing, int listed, int count, double share)
{
    return listed > 0 && listed >= share * (count - floor(listing->stolen_ms / 10));
}

bool listing_covers(const struct listing *listing, const struct true_hold *hold)
{
    return hold->start_ms > listing->from_ms && hold->start_ms + hold->shortest_ms < listing->to_ms;
}

static double overlap_ms(const json_t *hold, const struct true_hold *truth)
{
    double start_ms = number_at(hold, "ts_ns") / 1e6, end_ms = start_ms + number_at(hold, "duration_ms");
    return fmin(end_ms, truth->start_ms + truth->shortest_ms) - fmax(start_ms, truth->start_ms);
}

const json_t *listing_find(const struct listing *listing, const struct true_hold *hold)
{
    const json_t *best = NULL;
    for (ITEMS(listed, listing->holds)) {
        if (overlap_ms(listed, hold) > (best ? overlap_ms(best, hold) : 0))
            best = listed;
    }
    return best;
}

const struct true_hold *listing_truth_of(const struct listing *listing, const json_t *hold)
{
    const struct true_hold *best = NULL;
    ARRAY_EACH(truth, &listing->truth) {
        if (overlap_ms(hold, truth) > (best ? overlap_ms(hold, best) : 0))
            best = truth;
    }
    return best;
}

double waited_ms(const json_t *hold, const char *thread)
{
    const json_t *waiters = array_at(hold, "waiters");
    for (ITEMS(waiter, waiters)) {
        if (strcmp(string_at(waiter, "thread"), thread) == 0)
            return number_at(waiter, "waited_ms");
    }
    return 0;
}

static bool are_all_blocked(const json_t *threads)
{
    bool is_main_blocked = json_is_integer(json_object_get(json_array_get(threads, 0), "blocked_by"));
    for (size_t i = 1; i < json_array_size(threads); i++) {
        const char *awaited = json_string_value(json_object_get(json_array_get(threads, i), "waits_for"));
        if (!awaited || (strcmp(awaited, "gil") == 0 && !is_main_blocked))
            return false;
    }
    return true;
}

const json_t *dump_when_blocked(const struct workload *workload)
{
    const int max_tries = 20;
    for (int try = 1;; try++) {
        const json_t *result = parse(command_run(perfspy_command("dump", workload, "--json")));
        if (are_all_blocked(array_at(result, "threads")))
            return result;
        cr_assert_lt(try, max_tries, "some threads never block: %s", show(result));
    }
}
