/* Stacks and holds in both trace formats. */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "render/trace/trace_lanes.h"
#include "trace_notation.h"

Test(traces, show_stacks_and_holds_at_their_times_with_a_flow_to_each_woken_thread)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    uint32_t cache = sketch_lock(&profile, "cache");
    uint32_t io = sketch_thread(&profile, 7, 8, "io"), unsampled = sketch_thread(&profile, 7, 9, "log");
    sketch_sample_at(&profile, 0, 130, "main|flush", 3);
    sketch_sample_at(&profile, io, 50, "get", 1);
    sketch_sample_at(&profile, io, 150, "get", 2);
    sketch_hold(&profile, 100, 30, "main|flush", (struct hold){.lock = cache, .successor = io + 1});
    sketch_hold(&profile, 130, 20, "get", (struct hold){.lock = cache, .thread = io, .successor = unsampled + 1});
    sketch_hold(&profile, 500, 10, "", (struct hold){.lock = sketch_lock(&profile, "gil")});
    assert_traces(&profile, "\n[lock cache]: +cache@100 -@130 >1 +cache@130 -@150 >2"
                            "\n[lock gil]: +gil@500 -@510"
                            "\nmain: +main@100 +flush@100 -@130 -@130"
                            "\nio: +get@40 -@50 <1 ![woken by cache]@130 +get@130 -@150"
                            "\nlog: <2 ![woken by cache]@150");
    assert_contains(scratch_read(scratch_path("a.trace.json")), "\"tid\":7,\"stack\":\"flush <- main\"");
}

Test(traces, trim_holds_that_overlap_within_their_error_and_part_those_that_truly_do)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    struct hold hold = {.lock = sketch_lock(&profile, "m"), .error_ns = NS_PER_MS};
    sketch_hold(&profile, 10, 20, "", hold);
    sketch_hold(&profile, 29, 21, "", hold);
    sketch_hold(&profile, 35, 30, "", hold);
    assert_traces(&profile, "\n[lock m]: +m@10 -@30 +m@30 -@50\n[lock m]: +m@35 -@65");
}

Test(traces, give_threads_that_share_an_id_tracks_of_their_own)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample_at(&profile, 0, 10, "a", 1);
    sketch_sample_at(&profile, sketch_thread(&profile, 7, 7, "execed"), 15, "b", 1);
    assert_traces(&profile, "\nmain: +a@0 -@10\nexeced: +b@5 -@15");
}

Test(traces, place_samples_by_their_spacing_when_weights_are_not_time)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init_imported(&profile, "cycles", true);
    const double times_ms[] = {0, 4, 8, 13, 100};
    for (size_t i = 0; i < COUNT_OF(times_ms); i++)
        sketch_sample_at(&profile, 0, times_ms[i], i < 2 ? "imported:a" : "imported:b", 1e7);
    assert_traces(&profile, "\nthread: +a@-4 -@4 +b@4 -@13 +b@96 -@100");
}

#define HOSTILE_TRACE(name) \
    "\n[lock " name "]: +" name "@0 -@5 >1\n" name ": +" name "@0 <1 ![woken by " name "]@5 -@10"

Test(traces, keep_hostile_names_text)
{
    CLEANUP(profile_deinit) struct profile profile;
    hostile_init(&profile);
    cr_assert_str_eq(read_chrome_trace(&profile), HOSTILE_TRACE(HOSTILE_TEXT));
    /* protoc escapes quotes and backslashes. */
    cr_assert_str_eq(read_perfetto(&profile),
                     HOSTILE_TRACE("</text><script>alert(1)</script>]]>&amp;\\\"\\'\\\\\\\\x0a\\\\x01\\\\xff;x"));
}

Test(traces, and_flamecharts_refuse_a_profile_without_a_timeline)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init_imported(&profile, "samples", false);
    const char *const formats[] = {"chrometrace", "perfetto", "flamegraph"};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_contains(render_refusal(&profile, formats[i], (struct render_options){.flamechart = true}),
                        "no timeline");
}

Test(traces, place_a_span_whose_end_wraps_around)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    ARRAY_PUSH(&profile.spans, (struct program_span){.ts_ns = UINT64_MAX - 1, .duration_ns = 100, .task = 1});
    placed_span_list placed = lanes_place(&profile);
    cr_assert_eq(placed.count, 1);
    free(placed.items);
}
