/* What the hold tracker reports, against schedules whose truth is known. */
#include <criterion/criterion.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "script.h"

enum {
    SEED_COUNT = 100,
    HOLDS_PER_SCRIPT = 40,
};

/* Each way to prove that a hold was unbroken, alone and then with others. */
static const struct script provable[] = {
    {.kind = LOCK_MUTEX, .has_watchpoints = true},
    {.kind = LOCK_MUTEX, .holder_sleeps = true},
    {.kind = LOCK_MUTEX, .has_waiter = true},
    {.kind = LOCK_GIL, .has_waiter = true},
    {.kind = LOCK_OWNERLESS},
    {.kind = LOCK_OBJECT, .has_watchpoints = true},
    {.kind = LOCK_OBJECT, .holder_sleeps = true},
    {.kind = LOCK_OBJECT, .has_waiter = true},
    {.kind = LOCK_MUTEX, .has_waiter = true, .holder_sleeps = true},
    {.kind = LOCK_MUTEX, .has_waiter = true, .holder_sleeps = true, .has_watchpoints = true},
    {.kind = LOCK_OBJECT, .has_waiter = true, .holder_sleeps = true, .has_watchpoints = true},
    {.kind = LOCK_GIL, .has_waiter = true, .has_watchpoints = true},
};

#define EACH_WAY_AND_SEED(way, seed) \
    for (size_t way = 0; (way) < COUNT_OF(provable); (way)++) \
        for (unsigned seed = 0; (seed) < SEED_COUNT; (seed)++)

static struct script script_of(size_t way, unsigned seed)
{
    struct script script = provable[way];
    script.random = hash_u64(seed);
    return script;
}

static uint64_t draw_us(struct script *script, double low_us, double high_us)
{
    return (uint64_t)(random_between(&script->random, low_us, high_us) * NS_PER_US);
}

/* Long and short holds by two threads. Half of the gaps are too short for a poll to see. */
static void add_mixed_holds(struct script *script)
{
    for (int i = 0; i < HOLDS_PER_SCRIPT; i++) {
        uint64_t choice = random_next(&script->random);
        uint64_t gap_ns = choice & 1 ? draw_us(script, 1, 10) : draw_us(script, 10, 5000);
        uint64_t length_ns = choice & 2 ? draw_us(script, 5, 3000) : draw_us(script, 3000, 60000);
        script_add_hold(script, choice & 12 ? FIRST_HOLDER : SECOND_HOLDER, gap_ns, length_ns);
    }
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static uint64_t length_of(const struct true_hold *hold)
{
    return hold->end_ns - hold->start_ns;
}

/* Whether the report could be of that hold: it has the proved part within it, and its length within the error. */
static bool describes(const struct event *event, const struct true_hold *hold)
{
    const struct hold_report *report = &event->hold;
    uint64_t from_ns = MAX(report->start_ns, hold->start_ns);
    uint64_t until_ns = MIN(report->start_ns + report->duration_ns, hold->end_ns);
    return hold->tid == event->tid && from_ns + report->proved_ns <= until_ns &&
           (report->began_earlier || distance(report->duration_ns, length_of(hold)) <= report->error_ns);
}

static size_t assert_reports_are_true(const struct script *script, size_t way, unsigned seed)
{
    size_t count = 0;
    ARRAY_EACH(event, &script->reports) {
        const struct hold_report *report = &(*event)->hold;
        bool is_true = report->is_doubtful;
        ARRAY_EACH(hold, &script->holds) {
            is_true |= describes(*event, hold);
        }
        if (!is_true)
            cr_assert_fail("way %zu, seed %u: no hold at %.3f ms lasted %.3f ± %.3f ms, and at least %.3f", way, seed,
                           (double)report->start_ns / 1e6, (double)report->duration_ns / 1e6,
                           (double)report->error_ns / 1e6, (double)report->proved_ns / 1e6);
        count += !report->is_doubtful;
    }
    return count;
}

Test(hold_tracker, reports_each_hold_within_its_stated_error)
{
    EACH_WAY_AND_SEED(way, seed)
    {
        CLEANUP(script_deinit) struct script script = script_of(way, seed);
        add_mixed_holds(&script);
        script_play(&script);
        cr_assert_gt(assert_reports_are_true(&script, way, seed), 0);
    }
}

Test(hold_tracker, keeps_to_its_stated_error_when_it_is_stalled)
{
    EACH_WAY_AND_SEED(way, seed)
    {
        CLEANUP(script_deinit) struct script script = script_of(way, seed);
        script.tracker_stalls = true;
        add_mixed_holds(&script);
        script_play(&script);
        cr_assert_gt(assert_reports_are_true(&script, way, seed), 0);
    }
}

Test(hold_tracker, lists_every_long_hold_once_and_to_within_two_polls)
{
    EACH_WAY_AND_SEED(way, seed)
    {
        CLEANUP(script_deinit) struct script script = script_of(way, seed);
        for (int i = 0; i < 5; i++)
            script_add_hold(&script, FIRST_HOLDER, draw_us(&script, 3000, 9000), draw_us(&script, 15000, 50000));
        script_play(&script);
        cr_assert_eq(script.reports.count, script.holds.count, "way %zu, seed %u", way, seed);
        for (size_t i = 0; i < script.holds.count; i++) {
            const struct hold_report *report = &script.reports.items[i]->hold;
            cr_assert(!report->is_doubtful && !report->is_open && report->waiters.count == script.has_waiter &&
                          distance(report->duration_ns, length_of(&script.holds.items[i])) <= 2 * NS_PER_MS,
                      "way %zu, seed %u, hold %zu", way, seed, i);
        }
    }
}

static void add_holds_in_a_row(struct script *script)
{
    for (int i = 0; i < 200; i++)
        script_add_hold(script, FIRST_HOLDER, 100, draw_us(script, 100, 2000));
}

Test(hold_tracker, never_takes_short_holds_in_a_row_for_a_long_one)
{
    EACH_WAY_AND_SEED(way, seed)
    {
        CLEANUP(script_deinit) struct script script = script_of(way, seed);
        add_holds_in_a_row(&script);
        script_play(&script);
        ARRAY_EACH(event, &script.reports) {
            cr_assert((*event)->hold.is_doubtful, "way %zu, seed %u", way, seed);
        }
    }
}

Test(hold_tracker, calls_a_hold_doubtful_if_nothing_proves_it)
{
    CLEANUP(script_deinit) struct script script = {.kind = LOCK_MUTEX};
    script_add_hold(&script, FIRST_HOLDER, 5 * NS_PER_MS, 50 * NS_PER_MS);
    script_play(&script);
    cr_assert_eq(script.reports.count, 1);
    cr_assert(script.reports.items[0]->hold.is_doubtful);
}

Test(hold_tracker, reports_an_endless_hold_ever_more_seldom_and_never_as_ended)
{
    CLEANUP(script_deinit) struct script script = {.kind = LOCK_MUTEX, .holder_sleeps = true};
    ARRAY_PUSH(&script.holds, (struct true_hold){FIRST_HOLDER, 1, 100 * NS_PER_S});
    script.end_ns = SCRIPT_START_NS + 5 * NS_PER_S;
    script_play(&script);
    const uint64_t ages_s[] = {1, 2, 4, 5};
    cr_assert_eq(script.reports.count, COUNT_OF(ages_s));
    for (size_t i = 0; i < COUNT_OF(ages_s); i++) {
        const struct hold_report *report = &script.reports.items[i]->hold;
        cr_assert(report->began_earlier && report->is_open);
        cr_assert_eq(report->is_final, i + 1 == COUNT_OF(ages_s));
        cr_assert_leq(distance(report->duration_ns, ages_s[i] * NS_PER_S), 20 * NS_PER_MS, "report %zu", i);
    }
}

Test(hold_tracker, adds_up_the_time_held)
{
    for (size_t way = 0; way < COUNT_OF(provable); way++) {
        CLEANUP(script_deinit) struct script script = script_of(way, 0);
        add_mixed_holds(&script);
        script_play(&script);
        uint64_t true_ns = 0;
        ARRAY_EACH(hold, &script.holds) {
            true_ns += length_of(hold);
        }
        cr_assert_leq(distance(script.held_ns, true_ns), true_ns / 20, "way %zu", way);
    }
}
