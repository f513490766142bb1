#include "trace_notation.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

#include "base/clock.h"
#include "support/command.h"

static const char *add_event(const char *text, char kind, const char *name, double at_ns)
{
    return scratch_format("%s %c%s@%.4g", text, kind, name, (at_ns - SKETCH_START_NS) / NS_PER_MS);
}

const char *read_chrome_trace(const struct profile *profile)
{
    json_t *file = json_load_file(render_file(profile, "a.trace.json", (struct render_options){0}), 0, NULL);
    json_t *events = json_object_get(file, "traceEvents");
    cr_assert(json_is_array(events));
    const char *text = "", *counter = "";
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
        cr_assert(*phase == 'M' || *phase == 'C' || tid == track_tid);
        if (*phase == 'C') {
            json_t *series =
                json_object_iter_value(json_object_iter(json_object_get(json_array_get(events, i), "args")));
            text = strcmp(name, counter) == 0 ? text : scratch_format("%s\n%s:", text, name);
            text = add_event(text, '=', scratch_format("%.15g", json_number_value(series)), at_us * NS_PER_US);
            counter = name;
        }
        if (strchr("BXi", *phase))
            text = add_event(text, *phase == 'i' ? '!' : '+', name, at_us * NS_PER_US);
        if (strchr("EX", *phase))
            text = add_event(text, '-', "", (at_us + duration_us) * NS_PER_US);
        if (strchr("stf", *phase))
            text = scratch_format("%s %c%d", text, *phase == 'f' ? '<' : '>', flow);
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
    int stream; /* The last that described it. */
};

struct decoder {
    struct map names, tracks;
    const char *text;
    int stream;
};

static void read_track(struct decoder *decoder, const char *packet)
{
    struct track_state *track = map_get_pointer(&decoder->tracks, number(packet, "uuid"));
    track = track ?: scratch_own(must_zalloc(sizeof *track));
    cr_assert_neq(track->stream, decoder->stream, "%s", packet);
    track->stream = decoder->stream;
    map_put_pointer(&decoder->tracks, number(packet, "uuid"), track);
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
    if (type == 'C') {
        const char *value = field(packet, "counter_value") ?: field(packet, "double_counter_value");
        decoder->text = add_event(decoder->text, '=', value, (double)track->now_ns);
        return;
    }
    const char *name = type == 'E' ? "" : map_get_pointer(&decoder->names, number(packet, "name_iid"));
    track->depth += (type == 'B') - (type == 'E');
    cr_assert(name && track->depth >= 0, "%s", packet);
    if (field(packet, "terminating_flow_ids"))
        decoder->text = scratch_format("%s <%s", decoder->text, field(packet, "terminating_flow_ids"));
    decoder->text = add_event(decoder->text, type == 'B' ? '+' : type == 'E' ? '-' : '!', name, (double)track->now_ns);
    if (track->pending_flow)
        decoder->text = scratch_format("%s >%s", decoder->text, track->pending_flow);
    track->pending_flow = field(packet, "flow_ids");
    if (type == 'I' && track->pending_flow)
        decoder->text = scratch_format("%s >%s", decoder->text, TAKE_POINTER(track->pending_flow));
}

const char *decode_perfetto(const char *path)
{
    require_program("protoc");
    const char *decode = "protoc -I \"$0/render/proto\" --decode perfetto.Trace perfetto.proto <\"$1\"";
    return command_run(ARGV("sh", "-c", decode, SOURCE_DIR, path));
}

const char *perfetto_notation(const char *decoded)
{
    const char *rest = decoded;
    cr_assert_eq(number(rest, "sequence_flags"), 1);
    struct decoder decoder = {.text = ""};
    for (const char *end; (end = strstr(rest, "\n}\n")); rest = end + 1) {
        const char *packet = scratch_format("%.*s", (int)(end - rest), rest);
        cr_assert_eq(number(packet, "trusted_packet_sequence_id"), 1);
        if (number(packet, "sequence_flags") == 1) {
            map_deinit(&decoder.names);
            decoder.stream++;
        }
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

const char *read_perfetto(const struct profile *profile)
{
    return perfetto_notation(decode_perfetto(render_file(profile, "a.pftrace", (struct render_options){0})));
}

void assert_traces(const struct profile *profile, const char *expected)
{
    const char *chrome = read_chrome_trace(profile), *perfetto = read_perfetto(profile);
    cr_assert_str_eq(chrome, expected, "%s", chrome);
    cr_assert_str_eq(perfetto, expected, "%s", perfetto);
}
