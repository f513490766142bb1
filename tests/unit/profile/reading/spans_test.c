#include "base/hash.h"
#include "profile/analysis/event_stats.h"
#include "profile/analysis/spans.h"
#include "profile/edit/filter.h"
#include "profile/edit/merge.h"
#include "shown.h"
#include "support/scratch.h"

#define ONE(pattern) \
    { \
        (const char *[]){pattern}, 1 \
    }

static uint64_t at(uint64_t ms)
{
    return SKETCH_START_NS + ms * NS_PER_MS;
}

static struct event_label named(struct profile *profile, const char *name)
{
    return (struct event_label){.name = profile_add_string(profile, name)};
}

static struct program_span *add_span(struct profile *profile, uint32_t thread, const char *name, uint64_t from_ms,
                                     uint64_t to_ms)
{
    struct event_label label = named(profile, name);
    ARRAY_PUSH(&profile->spans,
               (struct program_span){at(from_ms), at(to_ms) - at(from_ms), 0, label, .thread = thread});
    return &profile->spans.items[profile->spans.count - 1];
}

static const char *list_spans(const struct profile *profile)
{
    const char *list = "";
    ARRAY_EACH(span, &profile->spans) {
        list = scratch_format("%s%s@%d ", list, profile_string(profile, span->label.name),
                              (int)((span->ts_ns - at(0)) / NS_PER_MS));
    }
    return list;
}

static bool encloses(const struct program_span *outer, const struct program_span *inner)
{
    bool is_twin = outer->ts_ns == inner->ts_ns && outer->duration_ns == inner->duration_ns;
    return span_track(outer) == span_track(inner) && outer->duration_ns && outer->ts_ns <= inner->ts_ns &&
           span_end_ns(inner) <= span_end_ns(outer) && (!is_twin || outer > inner);
}

static uint64_t ms_mask(const struct program_span *span)
{
    return ((UINT64_C(1) << span->duration_ns / NS_PER_MS) - 1) << (span->ts_ns - at(0)) / NS_PER_MS;
}

/* Tries every pair. */
static bool is_placed_rightly(const struct profile *profile, const struct span_place *places, uint32_t index)
{
    const struct program_span *spans = profile->spans.items, *span = &spans[index];
    uint32_t parent = SPAN_NONE;
    uint64_t own = ms_mask(span);
    for (uint32_t i = 0; i < profile->spans.count; i++) {
        if (encloses(&spans[i], span) &&
            (parent == SPAN_NONE || spans[i].ts_ns > spans[parent].ts_ns || encloses(&spans[parent], &spans[i])))
            parent = i;
        if (places[i].parent == index)
            own &= ~ms_mask(&spans[i]);
    }
    return places[index].parent == parent &&
           places[index].depth == (parent == SPAN_NONE ? 0 : places[parent].depth + 1) &&
           places[index].self_ns == (uint64_t)__builtin_popcountll(own) * NS_PER_MS;
}

Test(spans, any_spans_nest_as_trying_every_pair_says)
{
    for (uint64_t run = 0, seed = 1; run < 200; run++) {
        PROFILE profile;
        sketch_init(&profile);
        for (uint64_t count = run % 25; count; count--) {
            uint64_t from_ms = random_next(&seed) % 12, bits = random_next(&seed);
            add_span(&profile, bits & 1, "any", from_ms, from_ms + (bits >> 8) % 9)->task = bits >> 1 & 1;
        }
        CLEANUP(span_nesting_deinit) struct span_nesting nesting;
        span_nesting_init(&nesting, &profile);
        for (uint32_t i = 0; i < profile.spans.count; i++)
            if (!is_placed_rightly(&profile, nesting.places, i))
                cr_assert_fail("span %u of %s", i, list_spans(&profile));
    }
}

Test(spans, totals_count_recursion_once_and_percentiles_are_real_times)
{
    PROFILE profile;
    sketch_init(&profile);
    for (uint64_t ms = 1; ms <= 100; ms++)
        add_span(&profile, 0, "step", ms * 100, ms * 101)->is_open = ms == 100;
    add_span(&profile, 0, "leaf", 12, 15);
    add_span(&profile, 0, "leaf", 12, 12)->is_instant = true;
    for (uint64_t depth = 0; depth < 2; depth++) {
        struct program_span *span = add_span(&profile, 0, "walk", depth * 10, 50 - depth * 10);
        span->has_memory = true;
        span->memory_bytes = depth ? 700 : 1000;
    }
    add_span(&profile, 0, "walk", 0, 7)->task = 1;
    CLEANUP(event_stats_deinit) struct event_stats stats;
    event_stats_init(&stats, &profile);
    cr_assert(stats.spans.count == 3 && stats.instants.count == 1);
    const struct span_total *step = &stats.spans.items[0], *walk = &stats.spans.items[1];
    cr_assert(step->count == 100 && step->open_count == 1 && step->total_ns == 5050 * NS_PER_MS && !step->has_memory);
    cr_assert(step->median_ns == 50 * NS_PER_MS && step->p90_ns == 90 * NS_PER_MS);
    cr_assert(step->p99_ns == 99 * NS_PER_MS && step->max_ns == 100 * NS_PER_MS);
    cr_assert(walk->count == 3 && walk->total_ns == 57 * NS_PER_MS && walk->self_ns == 54 * NS_PER_MS);
    cr_assert(walk->has_memory && walk->memory_bytes == 1000);
}

/* Three frames, of which the second is slow, because "worker" holds the lock. Another process runs meanwhile. */
static void game_init(struct profile *profile)
{
    sketch_init(profile);
    uint32_t worker = sketch_thread(profile, 7, 8, "worker"), stranger = sketch_thread(profile, 9, 9, "stranger");
    uint32_t lock = sketch_lock(profile, "gil");
    add_span(profile, 0, "loop", 0, 66);
    add_span(profile, 0, "frame", 0, 16);
    add_span(profile, 0, "frame", 16, 56);
    add_span(profile, 0, "frame", 56, 66);
    add_span(profile, worker, "job", 10, 50);
    struct program_span *draw = add_span(profile, 0, "draw[0]", 50, 56);
    draw->label.argument_count = 1;
    uint32_t key = profile_add_string(profile, "layer"), text = profile_add_string(profile, "sky");
    ARRAY_PUSH(&profile->arguments, (struct argument){key, ARGUMENT_TEXT, .text = text});
    sketch_sample_at(profile, 0, 15, "before", 1);
    sketch_sample_at(profile, 0, 16, "during", 1);
    sketch_sample_at(profile, 0, 56, "after", 1);
    sketch_sample_at(profile, stranger, 30, "elsewhere", 1);
    uint32_t held = profile_add_lock_set(profile, LOCK_SET_EMPTY, lock);
    sketch_sample_like(profile, "early", (struct sample){at(12), .thread = worker, .held = held});
    sketch_sample_like(profile, "hog", (struct sample){at(30), .thread = worker, .held = held});
    sketch_hold(profile, 10, 40, "hog", (struct hold){.lock = lock, .thread = worker});
    sketch_hold(profile, 57, 5, "hog", (struct hold){.lock = lock, .thread = worker});
    struct event_label queue = named(profile, "queue");
    for (uint64_t ms = 5; ms < 70; ms += 30) {
        ARRAY_PUSH(&profile->counters, (struct counter_value){at(ms), (double)ms, queue, 7});
        ARRAY_PUSH(&profile->flows, (struct flow_point){at(ms), ms, queue, 0, FLOW_START});
    }
}

static void assert_chosen(struct filter filter, const char *folded, const char *spans, const char *note)
{
    PROFILE profile;
    game_init(&profile);
    cr_assert_null(filter_apply(&filter, &profile));
    assert_folded(&profile, folded);
    cr_assert_str_eq(list_spans(&profile), spans);
    assert_noted(&profile, note);
}

Test(spans, a_slow_span_keeps_its_own_thread_unless_others_or_holders_are_asked_for)
{
    struct filter slow = {.spans = ONE("fr*"), .slower_than_ns = 16 * NS_PER_MS};
    assert_chosen(slow, "[waiting off CPU] 3\nduring 1\n", "frame@16 draw[0]@50 ", "--thread '*'");
    struct filter wide = slow, holders = slow;
    wide.threads = (struct pattern_list)ONE("*");
    assert_chosen(wide, "[waiting off CPU] 3\nduring 1\nhog 1\n", "frame@16 job@10 draw[0]@50 ", "their own: 1 of 3");
    holders.lock_role = LOCK_ROLE_HOLDER;
    assert_chosen(holders, "[lock gil];hog 1\n", "frame@16 job@10 draw[0]@50 ", "Chose 1 of 3 spans");

    PROFILE profile;
    game_init(&profile);
    cr_assert_null(filter_apply(&slow, &profile));
    cr_assert(profile.holds.count == 1 && profile.holds.items[0].ts_ns == at(10));
    cr_assert(profile.flows.count == 1 && profile.flows.items[0].id == 35);
    cr_assert(profile.counters.count == 1 && profile.counters.items[0].value == 35);
}

Test(spans, a_choice_that_finds_nothing_says_why)
{
    assert_chosen((struct filter){.spans = ONE("frame"), .slower_than_ns = NS_PER_S}, "", "",
                  "'frame', took 40.000 ms");
    assert_chosen((struct filter){.spans = ONE("draw[0]")}, "", "draw[0]@50 ", "none fell within those spans");
    PROFILE profile;
    game_init(&profile);
    assert_refused(filter_apply(&(struct filter){.spans = ONE("frmae")}, &profile), "nearest names are:\n  frame");
    assert_refused(filter_apply(&(struct filter){.spans = ONE("xyz")}, &profile), "has:\n  loop\n  frame\n  job");
    profile.spans.count = 0;
    assert_refused(filter_apply(&(struct filter){.slower_than_ns = 1}, &profile), "needs spans");
}

Test(spans, the_other_filters_carry_events_along)
{
    assert_chosen((struct filter){.slower_than_ns = 50 * NS_PER_MS},
                  "[waiting off CPU] 4\nafter 1\nbefore 1\nduring 1\n", "loop@0 frame@0 frame@16 frame@56 draw[0]@50 ",
                  "1 of 6 spans");
    assert_chosen((struct filter){.to_ns = 16 * NS_PER_MS}, "before 1\nearly 1\n", "loop@0 frame@0 job@10 ", "2 of 3");
    PROFILE profile;
    game_init(&profile);
    cr_assert_null(filter_apply(&(struct filter){.threads = ONE("worker")}, &profile));
    cr_assert_str_eq(list_spans(&profile), "job@10 ");
    cr_assert(profile.flows.count == 0 && profile.counters.count == 3);
}

Test(spans, a_profile_of_only_spans_merges_with_any_other)
{
    PROFILE sum;
    PROFILE next;
    sketch_init_imported(&sum, "samples", true);
    add_span(&sum, 0, "boot", 0, 100);
    ARRAY_PUSH(&sum.arguments, (struct argument){.kind = ARGUMENT_INTEGER});
    game_init(&next);
    next.mode = MODE_WALL;
    sum.lost_events = next.lost_events = 2;
    cr_assert_null(merger_add(&(struct merger){.sum = &sum, .wants_timeline = true}, &next));
    cr_assert_str_eq(list_spans(&sum), "boot@0 loop@100 frame@100 frame@116 frame@156 job@110 draw[0]@150 ");
    cr_assert(sum.mode == MODE_WALL && sum.rate_hz == 100 && sum.lost_events == 4);
    cr_assert(sum.flows.items[0].ts_ns == at(105) && sum.counters.items[0].ts_ns == at(105));
    cr_assert_eq(sum.threads.items[sum.spans.items[5].thread].tid, 8);
    const struct argument *layer = &sum.arguments.items[sum.spans.items[6].label.first_argument];
    cr_assert_str_eq(profile_string(&sum, layer->key), "layer");
    cr_assert_str_eq(profile_string(&sum, layer->text), "sky");
}

Test(spans, memory_does_not_merge_with_bytes_of_another_meaning)
{
    PROFILE sum;
    PROFILE next;
    sketch_init_imported(&sum, "bytes", false);
    sketch_init_imported(&next, "bytes", false);
    sketch_sample(&sum, "grow", 4096);
    sketch_sample(&next, "grow", 8192);
    next.mode = MODE_MEMORY;
    assert_refused(merger_add(&(struct merger){.sum = &sum}, &next), "it counts memory first touched");
    sum.mode = MODE_MEMORY;
    cr_assert_null(merger_add(&(struct merger){.sum = &sum}, &next));
    assert_folded(&sum, "grow 12288\n");
}
