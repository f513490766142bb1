#include <string.h>

#include "../../render/import/imported.h"
#include "base/clock.h"
#include "base/memory.h"
#include "cmd/check/budget_parse.h"
#include "render/snapshot/snapshot_reader.h"
#include "support/scratch.h"

static struct budget parsed(const char *text)
{
    struct budget budget;
    cr_assert_null(budget_parse(text, &budget), "%s", text);
    scratch_own(budget.name);
    return budget;
}

Test(budget, each_form_is_read)
{
    static const struct {
        const char *text, *name;
        double limit;
        enum budget_kind kind;
    } cases[] = {
        {.text = "encode<=20%", .kind = BUDGET_SHARE, .name = "encode", .limit = 20},
        {.text = " run (app.py) <= 1.5 s ", .kind = BUDGET_TIME, .name = "run (app.py)", .limit = 1500},
        {.text = "hold:gil<=500us", .kind = BUDGET_HOLD, .name = "gil", .limit = 0.5},
        {.text = "Key::operator<=<=2.5 %", .kind = BUDGET_SHARE, .name = "Key::operator<=", .limit = 2.5},
        {.text = "hold::run<=3ms", .kind = BUDGET_TIME, .name = "hold::run", .limit = 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct budget budget = parsed(cases[i].text);
        cr_assert_str_eq(budget.name, cases[i].name);
        cr_assert(budget.kind == cases[i].kind && budget.limit == cases[i].limit, "%s", cases[i].text);
    }
}

Test(budget, a_wrong_one_is_a_usage_error_that_shows_the_forms)
{
    static const char *const cases[][2] = {
        {"encode<20%", "write <= in place of <"},
        {"encode", "no <="},
        {"encode<=20", "needs a unit"},
        {"encode<=", "no limit"},
        {"<=5%", "no function"},
        {"hold:<=5ms", "no lock"},
        {"hold:gil<=5%", "is a time"},
        {"encode<=120%", "from 0 to 100"},
        {"encode<=-5ms", "not a limit"},
        {"encode<=1 0ms", "not a limit"},
        {"encode<=0ms", "above 0"},
        {"encode<=5kg", "expected a time"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct budget budget;
        struct error *error = budget_parse(cases[i][0], &budget);
        cr_assert(error && error->is_usage, "%s", cases[i][0]);
        assert_has(error->message, cases[i][1]);
        assert_has(error->hint, "hold:gil<=10ms");
        error_free(error);
    }
}

static uint32_t add_path(struct profile *profile, const char *path)
{
    AUTO_FREE char *names = must_strdup(path);
    uint32_t stack = STACK_EMPTY;
    for (char *rest = names; rest;) {
        struct frame frame = {.name = profile_add_string(profile, strsep(&rest, ";")), .kind = FRAME_PROGRAM};
        stack = profile_add_stack(profile, stack, profile_add_frame(profile, &frame));
    }
    return stack;
}

static struct budget judged(const char *text)
{
    static const struct {
        const char *path;
        double ms;
    } samples[] = {{"main;encode", 10},
                   {"main;encode;encode;memcpy", 30},
                   {"main;zip::encode", 20},
                   {"main;ns::parse<a::b>", 40},
                   {"main;Cart.total (/srv/shop/cart.py)", 60},
                   {"main;v<x::parse>::push", 15},
                   {"main;reparse;operator*", 5},
                   {"main;operator+", 20}};
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    snapshot_init(&snapshot);
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        profile_add_sample(&snapshot.stacks, &(struct sample){.stack = add_path(&snapshot.stacks, samples[i].path),
                                                              .weight = samples[i].ms});
    struct budget budget = parsed(text);
    budget_judge_function(&budget, &snapshot);
    scratch_own(budget.finding);
    return budget;
}

Test(budget, a_function_counts_once_with_all_that_it_calls)
{
    cr_assert_eq(judged("encode<=20%").verdict, VERDICT_PASS);
    cr_assert_eq(judged("encode<=19.9%").verdict, VERDICT_FAIL);
    cr_assert_str_eq(judged("encode<=15%").finding, "encode takes 20.0% of the time, over its budget of 15%.");
    cr_assert_str_eq(judged("total<=1s").finding,
                     "Cart.total (cart.py) takes 60.0 ms in a run, within its budget of 1000 ms.");
}

Test(budget, a_name_matches_exactly_or_else_without_its_scope_or_else_as_a_glob)
{
    cr_assert_eq(judged("encode<=1s").measured, 40);
    cr_assert_eq(judged("parse<=1s").measured, 40);
    cr_assert_eq(judged("total (cart.py)<=1s").measured, 60);
    cr_assert_eq(judged("operator*<=1s").measured, 5);
    cr_assert_eq(judged("p*<=1s").measured, 55);
    assert_has(judged("enc*<=1s").finding, "enc* (2 functions, such as encode) takes 60.0 ms");
    struct budget mistyped = judged("totla<=100%");
    cr_assert_eq(mistyped.verdict, VERDICT_INCONCLUSIVE);
    assert_has(mistyped.finding, "Did you mean Cart.total (cart.py)?");
}

static struct budget judged_among_namesakes(const char *text)
{
    CLEANUP(snapshot_deinit) struct snapshot snapshot;
    cr_assert_null(import_snapshot(SOURCE_DIR "/tests/unit/render/snapshot/version-2.snap", &snapshot));
    struct budget budget = parsed(text);
    budget_judge_function(&budget, &snapshot);
    scratch_own(budget.finding);
    return budget;
}

Test(budget, a_place_picks_one_of_several_namesakes)
{
    assert_has(judged_among_namesakes("index (users/views.py)<=1s").finding, "index (users/views.py) takes 10.0 ms");
    cr_assert_eq(judged_among_namesakes("index (ord*/views.py)<=1s").measured, 38);
    cr_assert_eq(judged_among_namesakes("init (tax.c)<=1s").measured, 3);
    cr_assert_eq(judged_among_namesakes("init (src/price.c)<=1s").measured, 5);
    cr_assert_eq(judged_among_namesakes("init (libprice.so)<=1s").measured, 8);
    assert_has(judged_among_namesakes("index (views.py)<=1s").finding,
               "(2 functions, such as index (orders/views.py)) takes 48.0 ms");
    cr_assert_eq(judged_among_namesakes("index (carts/views.py)<=1s").verdict, VERDICT_INCONCLUSIVE);
}

Test(budget, a_place_matches_a_function_whose_namesake_was_not_sampled)
{
    cr_assert_eq(judged("total (shop/cart.py)<=1s").measured, 60);
    cr_assert_eq(judged("total (mall/cart.py)<=1s").verdict, VERDICT_INCONCLUSIVE);
}

static struct budget judged_hold(const char *text, bool was_seen)
{
    struct longest_hold runs[] = {{90, 1, .function = "collect"}, {.ms = 0}, {12, 1, .function = "flush"}};
    struct budget budget = parsed(text);
    budget_judge_hold(&budget, runs, COUNT_OF(runs), was_seen);
    scratch_own(budget.finding);
    return budget;
}

Test(budget, a_hold_fails_by_the_median_run_less_its_error)
{
    struct budget over = judged_hold("hold:gil<=10ms", true);
    cr_assert(over.verdict == VERDICT_FAIL && over.measured == 12);
    assert_has(over.finding, "12.0 ms (±1.0) by flush, over the budget of 10 ms");
    assert_has(over.finding, "worst run it is 90.0 ms (±1.0) by collect");
    cr_assert_lt(budget_hold_threshold_ns(&over), 10 * NS_PER_MS);
    cr_assert_eq(judged_hold("hold:gil<=11.5ms", true).verdict, VERDICT_PASS);
    cr_assert_eq(judged_hold("hold:gil<=1s", false).verdict, VERDICT_INCONCLUSIVE);
}

Test(budget, a_lock_that_was_waited_for_but_not_watched_does_not_pass)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    ARRAY_PUSH(&profile.locks, (struct profile_lock){.waited_ns = NS_PER_S, .kind = LOCK_FILE});
    struct budget budget = parsed("hold:g_turns<=10ms");
    struct longest_hold run = budget_longest_hold(&profile);
    budget_judge_hold(&budget, &run, 1, true);
    cr_assert_eq(budget.verdict, VERDICT_INCONCLUSIVE);
    assert_has(budget.finding, "eBPF");
    free(TAKE_POINTER(budget.finding));

    profile.locks.items[LOCK_NONE + 1].is_watched = true;
    run = budget_longest_hold(&profile);
    budget_judge_hold(&budget, &run, 1, true);
    cr_assert_eq(budget.verdict, VERDICT_PASS);
    assert_has(budget.finding, "only while a thread waits");
    free(budget.finding);
}

Test(budget, the_longest_hold_is_put_down_to_the_projects_own_function)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, false);
    cr_assert_eq(budget_longest_hold(&profile).ms, 0);
    ARRAY_PUSH(&profile.holds, (struct hold){.duration_ns = NS_PER_MS});
    ARRAY_PUSH(&profile.holds, (struct hold){.duration_ns = 7 * NS_PER_MS,
                                             .error_ns = NS_PER_MS,
                                             .stack = add_path(&profile, "main;flush.isra.0;std::sort")});
    struct longest_hold hold = budget_longest_hold(&profile);
    cr_assert(hold.ms == 7 && hold.error_ms == 1);
    cr_assert_str_eq(scratch_own(hold.function), "flush");
}
