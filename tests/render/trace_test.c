/* Both trace formats are read back into one notation: a line for each track, with "+NAME@MS" where a slice begins,
 * "-@MS" where it ends, "!NAME@MS" for an instant, and ">ID" and "<ID" where a flow leaves and arrives. */
#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

#include "base/clock.h"
#include "rendering.h"
#include "support/command.h"

static const char *add_event(const char *text, char kind, const char *name, double at_ns)
{
    return scratch_format("%s %c%s@%.4g", text, kind, name, (at_ns - SKETCH_START_NS) / NS_PER_MS);
}

static const char *read_chrome_trace(const struct profile *profile)
{
    json_t *file = json_load_file(render_file(profile, "a.trace.json", (struct render_options){0}), 0, NULL);
    json_t *events = json_object_get(file, "traceEvents");
    cr_assert(json_is_array(events));
    const char *text = "";
    int track_tid = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *phase = NULL, *name = NULL, *title = NULL;
        int pid = 0, tid = 0, flow = 0;
        double at_us = 0, duration_us = 0;
        cr_assert_eq(json_unpack(json_array_get(events, i), "{s:s,s:s,s:i,s:i,s:F,s?F,s?i,s?{s?s}}", "ph", &phase,
                                 "name", &name, "pid", &pid, "tid", &tid, "ts", &at_us, "dur", &duration_us, "id",
                                 &flow, "args", "name", &title),
                     0);
        if (*phase == 'M' && strcmp(name, "thread_name") == 0) {
            text = scratch_format("%s\n%s:", text, title);
            cr_assert(pid > 0 && tid > 0 && tid != track_tid);
            track_tid = tid;
        }
        cr_assert(*phase == 'M' || tid == track_tid);
        if (strchr("BXi", *phase))
            text = add_event(text, *phase == 'i' ? '!' : '+', name, at_us * NS_PER_US);
        if (strchr("EX", *phase))
            text = add_event(text, '-', "", (at_us + duration_us) * NS_PER_US);
        if (strchr("sf", *phase))
            text = scratch_format("%s %c%d", text, *phase == 's' ? '>' : '<', flow);
    }
    json_decref(file);
    return text;
}

/* The value of a field in a packet as protoc prints it, without its quotes; or NULL. */
static const char *field(const char *packet, const char *name)
{
    const char *key = scratch_format(" %s: ", name), *value = strstr(packet, key);
    if (!value)
        return NULL;
    value += strlen(key);
    int is_quoted = *value == '"';
    return scratch_format("%.*s", (int)strcspn(value, "\n") - 2 * is_quoted, value + is_quoted);
}

static uint64_t number(const char *packet, const char *name)
{
    return strtoull(field(packet, name) ?: "0", NULL, 10);
}

struct track_state {
    uint64_t now_ns;
    int depth;
    const char *pending_flow;
};

struct decoder {
    struct map names, tracks;
    const char *text;
};

static void read_track(struct decoder *decoder, const char *packet)
{
    cr_assert_not(map_get(&decoder->tracks, number(packet, "uuid")), "%s", packet);
    map_put_pointer(&decoder->tracks, number(packet, "uuid"), scratch_own(must_zalloc(sizeof(struct track_state))));
    if (field(packet, "process_name"))
        return;
    cr_assert(map_get(&decoder->tracks, number(packet, "parent_uuid")), "%s", packet);
    decoder->text = scratch_format("%s\n%s:", decoder->text, field(packet, "thread_name") ?: field(packet, "name"));
}

static void read_event(struct decoder *decoder, const char *packet)
{
    if (field(packet, "iid"))
        map_put_pointer(&decoder->names, number(packet, "iid"), (void *)field(packet, "text"));
    struct track_state *track = map_get_pointer(&decoder->tracks, number(packet, "track_uuid"));
    cr_assert(track && number(packet, "timestamp") >= track->now_ns && number(packet, "sequence_flags") == 2);
    track->now_ns = number(packet, "timestamp");

    char type = *field(packet, "type");
    const char *name = type == 'E' ? "" : map_get_pointer(&decoder->names, number(packet, "name_iid"));
    track->depth += (type == 'B') - (type == 'E');
    cr_assert(name && track->depth >= 0, "%s", packet);
    if (field(packet, "terminating_flow_ids"))
        decoder->text = scratch_format("%s <%s", decoder->text, field(packet, "terminating_flow_ids"));
    decoder->text = add_event(decoder->text, type == 'B' ? '+' : type == 'E' ? '-' : '!', name, (double)track->now_ns);
    if (track->pending_flow)
        decoder->text = scratch_format("%s >%s", decoder->text, track->pending_flow);
    track->pending_flow = field(packet, "flow_ids");
}

static const char *read_perfetto(const struct profile *profile)
{
    require_program("protoc");
    const char *path = render_file(profile, "a.pftrace", (struct render_options){0});
    const char *decode = "protoc -I \"$0/render/proto\" --decode perfetto.Trace perfetto.proto <\"$1\"";
    const char *rest = command_run(ARGV("sh", "-c", decode, SOURCE_DIR, path));
    cr_assert_eq(number(rest, "sequence_flags"), 1);
    struct decoder decoder = {.text = ""};
    for (const char *end; (end = strstr(rest, "\n}\n")); rest = end + 1) {
        const char *packet = scratch_format("%.*s", (int)(end - rest), rest);
        cr_assert_eq(number(packet, "trusted_packet_sequence_id"), 1);
        if (strstr(packet, "\n  track_descriptor {"))
            read_track(&decoder, packet);
        else if (strstr(packet, "\n  track_event {"))
            read_event(&decoder, packet);
    }
    MAP_EACH(entry, &decoder.tracks) {
        cr_assert_eq(((struct track_state *)entry->pointer)->depth, 0);
    }
    map_deinit(&decoder.names);
    map_deinit(&decoder.tracks);
    return decoder.text;
}

static void assert_traces(const struct profile *profile, const char *expected)
{
    const char *chrome = read_chrome_trace(profile), *perfetto = read_perfetto(profile);
    cr_assert_str_eq(chrome, expected, "%s", chrome);
    cr_assert_str_eq(perfetto, expected, "%s", perfetto);
}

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
