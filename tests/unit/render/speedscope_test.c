#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

#include "base/hash.h"
#include "rendering.h"

/* Each thread's name and events, as "+NAME@MS" for an opening and "-NAME@MS" for a closing. */
static const char *timeline(const struct profile *profile)
{
    json_t *file = json_load_file(render_file(profile, "a.json", (struct render_options){0}), 0, NULL);
    json_t *frames = NULL, *tracks = NULL;
    cr_assert_eq(json_unpack(file, "{s:{s:o},s:o}", "shared", "frames", &frames, "profiles", &tracks), 0);
    const char *text = "";
    for (size_t i = 0; i < json_array_size(tracks); i++) {
        json_t *track = json_array_get(tracks, i), *events = json_object_get(track, "events");
        text = scratch_format("%s%s:", text, json_string_value(json_object_get(track, "name")));
        for (size_t j = 0; j < json_array_size(events); j++) {
            const char *type = NULL;
            int frame = 0;
            double at_ns = 0;
            json_t *event = json_array_get(events, j);
            cr_assert_eq(json_unpack(event, "{s:s,s:i,s:F}", "type", &type, "frame", &frame, "at", &at_ns), 0);
            const char *name = json_string_value(json_object_get(json_array_get(frames, (size_t)frame), "name"));
            text = scratch_format("%s %c%s@%.10g", text, *type == 'O' ? '+' : '-', name, at_ns / 1e6);
        }
        text = scratch_format("%s\n", text);
    }
    json_decref(file);
    return text;
}

Test(speedscope, aligns_threads_and_leaves_a_gap_where_one_did_not_run)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample_at(&profile, sketch_thread(&profile, 7, 8, "io"), 500, "poll", 2);
    sketch_sample_at(&profile, 0, 100, "main|a", 1);
    sketch_sample_at(&profile, 0, 900, "main|a", 1);
    cr_assert_str_eq(timeline(&profile), "main (7): +main@90 +a@90 -a@100 -main@100 +main@890 +a@890 -a@900 -main@900\n"
                                         "io (8): +poll@480 -poll@500\n");
}

Test(speedscope, gives_jittered_samples_their_exact_lengths_without_cracks)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    sketch_sample_at(&profile, 0, 4, "main|a", 1);
    sketch_sample_at(&profile, 0, 11, "main|b", 1);
    sketch_sample_at(&profile, 0, 35, "main|b", 1);
    cr_assert_str_eq(timeline(&profile), "main (7): +main@0 +a@0 -a@10 +b@10 -b@30 -main@30\n");
}

Test(speedscope, does_not_drift_when_a_period_is_no_whole_number_of_nanoseconds)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.rate_hz = 3000;
    profile.ns_per_weight = 1e9 / 3000;
    for (int i = 0; i < 3000; i++)
        sketch_sample_at(&profile, 0, i / 3.0, "main", 1);
    cr_assert_str_eq(timeline(&profile), "main (7): +main@0 -main@1000\n");
}

Test(speedscope, itself_loads_its_own_files_and_chrome_traces_and_shows_the_right_totals)
{
    require_browser("chromium");
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    render_file(&profile, "empty.json", (struct render_options){0});

    /* Three seconds of work, in two bursts that are five seconds apart. */
    uint64_t state = 1;
    for (int i = 0; i < 300; i++) {
        double at_ms = 10 + i * 10 + (i < 150 ? 0 : 5000) + random_between(&state, -4, 4);
        const char *const stacks[] = {"main|parse", "main|inline:parse", "main|draw|draw"};
        sketch_sample_at(&profile, 0, at_ms, stacks[i % 3], 1);
    }
    sketch_sample_at(&profile, sketch_thread(&profile, 7, 8, "io"), 4000, "serve|lib:poll", 50);
    render_file(&profile, "shop.json", (struct render_options){0});
    struct hold hold = {.lock = sketch_lock(&profile, "cache"), .successor = 2};
    sketch_hold(&profile, 3000, 750, "main", hold);
    sketch_hold(&profile, 3750, 250, "main|draw", hold);
    render_file(&profile, "shop.trace.json", (struct render_options){0});

    ARRAY_PUSH(&profile.spans, (struct program_span){SKETCH_START_NS, 16000000, .label.name = profile.command});
    ARRAY_PUSH(&profile.spans, (struct program_span){SKETCH_START_NS, 4000000, .label.name = profile.unit});
    ARRAY_PUSH(&profile.spans, (struct program_span){SKETCH_START_NS, 9000000, .label.name = profile.unit, .task = 1});
    ARRAY_PUSH(&profile.flows, (struct flow_point){SKETCH_START_NS, .label.name = profile.unit});
    ARRAY_PUSH(&profile.counters, (struct counter_value){SKETCH_START_NS, .label.name = profile.unit, .pid = 7});
    render_file(&profile, "spans.trace.json", (struct render_options){0});

    /* A function ends at the instant at which it begins again, under another caller. */
    CLEANUP(profile_deinit) struct profile moved;
    sketch_init(&moved);
    sketch_sample_at(&moved, 0, 2000, "main|load|parse", 200);
    sketch_sample_at(&moved, 0, 5000, "main|parse", 300);
    render_file(&moved, "moved.trace.json", (struct render_options){0});

    CLEANUP(profile_deinit) struct profile imported;
    sketch_init_imported(&imported, "bytes", false);
    sketch_sample(&imported, "imported:main|imported:grow", 2048);
    sketch_sample(&imported, "imported:main", 1024);
    render_file(&imported, "imported.json", (struct render_options){0});

    CLEANUP(profile_deinit) struct profile hostile;
    hostile_init(&hostile);
    render_file(&hostile, "hostile.json", (struct render_options){0});
    render_file(&hostile, "hostile.trace.json", (struct render_options){0});
    check_in_browser("speedscope.js");
}

Test(speedscope, keeps_locks_that_are_held_at_once_at_their_true_times)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.mode = MODE_WALL;
    profile.lock_role = LOCK_ROLE_HOLDER;
    struct sample sample = {
        .ts_ns = SKETCH_START_NS + 100000000, .lock = sketch_lock(&profile, "a"), .state = THREAD_DISK};
    sketch_sample_like(&profile, "put", sample);
    sample.lock = sketch_lock(&profile, "b");
    sketch_sample_like(&profile, "put", sample);
    cr_assert_str_eq(timeline(&profile),
                     "main (7) holding a: +[lock a]@90 +put@90 +[disk]@90 -[disk]@100 -put@100 -[lock a]@100\n"
                     "main (7) holding b: +[lock b]@90 +put@90 +[disk]@90 -[disk]@100 -put@100 -[lock b]@100\n");
}
