/* Segments and their window, on made-up recordings. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "profile/edit/cut.h"
#include "profile/edit/window.h"
#include "profile/file/profile_file.h"
#include "render/render.h"
#include "sketch/sketch.h"

#define STEP_NS (10 * NS_PER_MS)

enum {
    STEP_COUNT = 300
};

static void begin(struct profile *profile)
{
    sketch_init(profile);
    sketch_thread(profile, 7, 8, "worker");
    sketch_lock(profile, "g_cache");
    profile->locks.items[1].watched_ns = 0;
    profile->duration_ns = STEP_COUNT * STEP_NS;
    profile_add_note(profile, "It lasts.");
}

static struct event_label make_label(struct profile *profile, const char *name, const char *text)
{
    struct argument argument = {profile_add_string(profile, "key"), ARGUMENT_TEXT,
                                .text = profile_add_string(profile, text)};
    ARRAY_PUSH(&profile->arguments, argument);
    return (struct event_label){profile_add_string(profile, name), STRING_EMPTY, (uint32_t)profile->arguments.count - 1,
                                1};
}

/* Something of each kind, drawn from the seed. All of it ends inside the step. */
static void record_step(struct profile *profile, uint64_t seed, int step)
{
    uint64_t random = hash_u64(seed * STEP_COUNT + (uint64_t)step);
    uint64_t ts_ns = SKETCH_START_NS + (uint64_t)step * STEP_NS + 1 + random_next(&random) % (STEP_NS / 2);
    uint32_t thread = random_next(&random) % 2;
    AUTO_FREE char *frames = must_format("main|f%d|g%d", (int)(random_next(&random) % 5), step / 20);
    struct sample sample = {.ts_ns = ts_ns, .weight = 1, .thread = thread, .stack = sketch_stack(profile, frames)};
    sample.held = random_next(&random) % 2 ? profile_add_lock_set(profile, LOCK_SET_EMPTY, 1) : LOCK_SET_EMPTY;
    profile_add_sample(profile, &sample);
    profile->locks.items[1].watched_ns += STEP_NS;
    profile->locks.items[1].held_ns += sample.held ? STEP_NS : 0;
    profile->tallies[TALLY_LOST] += random_next(&random) % 3;
    profile->target_cpu_ns += STEP_NS;
    struct program_span span = {ts_ns - 3 * STEP_NS, 3 * STEP_NS, .thread = thread, .task = (uint32_t)step + 1};
    switch (random_next(&random) % 8) {
    case 0:
        span.label = make_label(profile, "frame", frames);
        ARRAY_PUSH(&profile->spans, span);
        break;
    case 1:
        span.label = make_label(profile, "queued", frames);
        ARRAY_PUSH(&profile->flows, (struct flow_point){ts_ns, (uint64_t)step, span.label, thread, FLOW_START});
        break;
    case 2:
        span.label = make_label(profile, thread ? "depth" : "load", frames);
        ARRAY_PUSH(&profile->counters, (struct counter_value){ts_ns, step, span.label, 7});
        break;
    case 3:
        ARRAY_PUSH(&profile->holds, (struct hold){ts_ns - STEP_NS / 4, STEP_NS / 4, .lock = 1, .thread = thread,
                                                  .stack = sample.stack, .waiter_count = 1, .successor = 2 - thread,
                                                  .first_waiter = (uint32_t)profile->waiters.count});
        ARRAY_PUSH(&profile->waiters, (struct waiter){1 - thread, STEP_NS / 8});
        break;
    default:
        break;
    }
}

/* The cuts come at random, and up to two steps behind what has been recorded. */
static void record_in_segments(struct window *window, uint64_t seed)
{
    CLEANUP(profile_deinit) struct profile profile;
    begin(&profile);
    struct cut cut = {.end_ns = SKETCH_START_NS};
    for (int step = 0; step < STEP_COUNT; step++) {
        record_step(&profile, seed, step);
        uint64_t random = hash_u64(~seed + (uint64_t)step), now_ns = SKETCH_START_NS + (uint64_t)(step + 1) * STEP_NS;
        bool is_last = step == STEP_COUNT - 1;
        uint64_t end_ns = is_last ? now_ns : now_ns - random_next(&random) % (2 * STEP_NS);
        if (!is_last && (random_next(&random) % 10 || end_ns <= cut.end_ns))
            continue;
        cut = (struct cut){cut.end_ns, end_ns, cut.end_ns, is_last};
        struct profile segment;
        profile_cut(&profile, &cut, &segment);
        window_add(window, &segment);
    }
}

static char *render(const struct profile *profile, const char *format_name, size_t *size)
{
    const struct format *format;
    cr_assert_null(format_from_name(format_name, &format));
    char *bytes = NULL;
    FILE *stream = open_memstream(&bytes, size);
    cr_assert_null(render_profile(profile, format, &(struct render_options){.view.by_thread = true}, stream));
    fclose(stream);
    return bytes;
}

static void assert_alike(const struct profile *a, const struct profile *b)
{
    static const char *const formats[] = {"folded", "chrometrace"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t size;
        AUTO_FREE char *expected = render(a, formats[i], &size);
        AUTO_FREE char *found = render(b, formats[i], &size);
        cr_assert_str_eq(found, expected);
    }
    cr_assert(a->start_ns == b->start_ns && a->duration_ns == b->duration_ns && a->target_cpu_ns == b->target_cpu_ns);
    cr_assert_arr_eq(a->tallies, b->tallies, sizeof a->tallies);
    cr_assert(b->locks.count == 2 && b->threads.count == 2 && b->notes.count == 1);
    cr_assert_eq(a->locks.items[1].held_ns, b->locks.items[1].held_ns);
    cr_assert_eq(a->locks.items[1].watched_ns, b->locks.items[1].watched_ns);
}

static void assert_halves_add_up(struct window *window, const struct profile *whole, uint64_t middle_ns)
{
    CLEANUP(profile_deinit) struct profile first, second;
    window_extract(window, 0, middle_ns, true, &first);
    window_extract(window, middle_ns, UINT64_MAX, true, &second);
    cr_assert(first.start_ns + first.duration_ns == middle_ns && second.start_ns == middle_ns);
    cr_assert_lt(first.samples.items[first.samples.count - 1].ts_ns, middle_ns);
    cr_assert_geq(second.samples.items[0].ts_ns, middle_ns);
    cr_assert_eq(first.samples.count + second.samples.count, whole->samples.count);
    cr_assert_eq(first.spans.count + second.spans.count, whole->spans.count);
    cr_assert_eq(first.holds.count + second.holds.count, whole->holds.count);
    cr_assert_eq(first.tallies[TALLY_LOST] + second.tallies[TALLY_LOST], whole->tallies[TALLY_LOST]);
    /* The second begins with the value that each of the two counters has by then. */
    cr_assert_eq(first.counters.count + second.counters.count, whole->counters.count + 2);
    cr_assert_eq(second.counters.items[1].ts_ns, middle_ns);

    static const char *const formats[] = {"flamegraph", "speedscope", "pprof", "perfetto", "chrometrace", "perfspy"};
    for (size_t i = 0, size; i < COUNT_OF(formats); i++) {
        AUTO_FREE char *bytes = render(&second, formats[i], &size);
        if (!profile_file_is_database(bytes, size))
            continue;
        CLEANUP(profile_deinit) struct profile read;
        profile_init(&read, true);
        cr_assert_null(profile_file_read_bytes(bytes, size, "the second half", &read));
        assert_alike(&second, &read);
    }
}

Test(window, segments_add_up_to_the_recording_wherever_it_is_cut)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        CLEANUP(profile_deinit) struct profile whole, sum;
        begin(&whole);
        for (int step = 0; step < STEP_COUNT; step++)
            record_step(&whole, seed, step);
        struct window *window = window_new(UINT64_MAX, SIZE_MAX);
        record_in_segments(window, seed);
        cr_assert_gt(window_facts(window).newest_serial, 10);
        window_extract(window, 0, UINT64_MAX, true, &sum);
        assert_alike(&whole, &sum);
        assert_halves_add_up(window, &whole, SKETCH_START_NS + NS_PER_S + hash_u64(seed) % NS_PER_S);
        window_free(window);
    }
}

static bool has_note(const struct profile *profile, const char *words)
{
    ARRAY_EACH(note, &profile->notes) {
        if (strstr(profile_string(profile, *note), words))
            return true;
    }
    return false;
}

Test(window, keeps_its_length_and_no_segment_more)
{
    struct window *window = window_new(NS_PER_S, SIZE_MAX);
    record_in_segments(window, 1);
    struct window_facts facts = window_facts(window);
    CLEANUP(segment_release_pointee) const struct segment *oldest = window_next(window, 0, 0);
    cr_assert(oldest->serial > 1 && oldest->profile.start_ns == facts.start_ns);
    cr_assert_geq(facts.end_ns - facts.start_ns, NS_PER_S);
    cr_assert_lt(facts.end_ns - facts.start_ns - oldest->profile.duration_ns, NS_PER_S);
    cr_assert(facts.all_weight == STEP_COUNT && facts.weight < STEP_COUNT / 2.0);
    CLEANUP(profile_deinit) struct profile kept;
    window_extract(window, 0, UINT64_MAX, false, &kept);
    cr_assert(profile_total_weight(&kept) == facts.weight && !profile_has_events(&kept) && !has_note(&kept, "memory"));

    window_close(window);
    cr_assert_null(window_next(window, facts.newest_serial, UINT64_MAX));
    window_free(window);
    cr_assert(has_note(&oldest->profile, "It lasts."));
    cr_assert_not(interner_find(&oldest->profile.strings, "g0", 2, &(uint32_t){0}),
                  "it has a name that it does not use");
}

Test(window, says_when_memory_has_cut_it_short)
{
    const size_t max_bytes = 400 << 10;
    struct window *window = window_new(60 * NS_PER_S, max_bytes);
    record_in_segments(window, 1);
    struct window_facts facts = window_facts(window);
    cr_assert(facts.bytes <= max_bytes && facts.start_ns > SKETCH_START_NS);
    CLEANUP(profile_deinit) struct profile all, kept;
    window_extract(window, 0, UINT64_MAX, true, &all);
    window_extract(window, facts.start_ns, UINT64_MAX, true, &kept);
    cr_assert(has_note(&all, "memory") && !has_note(&kept, "memory"));
    window_free(window);
}
