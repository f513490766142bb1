/* Perfetto's track events, all on one sequence. A name is spelled out by the first packet that uses it. */
#include "base/memory.h"
#include "perfetto.pb-c.h"
#include "render/trace.h"
#include "render/writers.h"

#define SEQUENCE_ID 1

struct perfetto {
    ProtobufCBuffer buffer; /* First, so that append() can find the rest. */
    FILE *stream;
    uint64_t track_uuid;
    uint32_t name_count;
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    fwrite_unlocked(bytes, 1, size, ((struct perfetto *)buffer)->stream);
}

static void write_packet(struct perfetto *perfetto, Perfetto__TracePacket *packet)
{
    packet->has_trusted_packet_sequence_id = true;
    packet->trusted_packet_sequence_id = SEQUENCE_ID;
    Perfetto__Trace trace = PERFETTO__TRACE__INIT;
    trace.n_packet = 1;
    trace.packet = &packet;
    perfetto__trace__pack_to_buffer(&trace, &perfetto->buffer);
}

static void write_descriptor(struct perfetto *perfetto, Perfetto__TrackDescriptor *descriptor, uint64_t uuid)
{
    descriptor->has_uuid = true;
    descriptor->uuid = uuid;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.track_descriptor = descriptor;
    write_packet(perfetto, &packet);
}

static uint64_t process_uuid(const struct trace_track *track)
{
    return map_key_of_pair((uint32_t)track->pid, 0);
}

static void write_process(struct perfetto *perfetto, const struct trace_track *track)
{
    Perfetto__ProcessDescriptor process = PERFETTO__PROCESS_DESCRIPTOR__INIT;
    process.has_pid = true;
    process.pid = track->pid;
    process.process_name = (char *)track->process_name;
    Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
    descriptor.process = &process;
    write_descriptor(perfetto, &descriptor, process_uuid(track));
}

static void add_track(void *context, const struct trace_track *track)
{
    struct perfetto *perfetto = context;
    if (track->process_name)
        write_process(perfetto, track);

    Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
    Perfetto__ThreadDescriptor thread = PERFETTO__THREAD_DESCRIPTOR__INIT;
    descriptor.has_parent_uuid = true;
    descriptor.parent_uuid = process_uuid(track);
    if (track->is_lock) {
        descriptor.name = (char *)track->name;
    } else {
        thread.has_pid = thread.has_tid = true;
        thread.pid = track->pid;
        thread.tid = track->tid;
        thread.thread_name = (char *)track->name;
        descriptor.thread = &thread;
    }
    perfetto->track_uuid = map_key_of_pair((uint32_t)track->pid, (uint32_t)track->tid);
    write_descriptor(perfetto, &descriptor, perfetto->track_uuid);
}

/* `named` is the event that gives this one its name, or NULL for the end of a slice. */
static void write_event(struct perfetto *perfetto, Perfetto__TrackEvent *event, uint64_t at_ns,
                        const struct trace_event *named)
{
    event->has_type = event->has_track_uuid = true;
    event->track_uuid = perfetto->track_uuid;
    event->has_name_iid = named != NULL;
    event->name_iid = named ? named->name_id + 1 : 0;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.has_timestamp = packet.has_sequence_flags = true;
    packet.timestamp = at_ns;
    packet.sequence_flags = PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__NEEDS_STATE;
    packet.track_event = event;

    Perfetto__InternedString name = PERFETTO__INTERNED_STRING__INIT, *names = &name;
    Perfetto__InternedData interned = PERFETTO__INTERNED_DATA__INIT;
    if (named && named->name_id == perfetto->name_count) {
        name.has_iid = true;
        name.iid = ++perfetto->name_count;
        name.text = (char *)named->name;
        interned.n_event_names = 1;
        interned.event_names = &names;
        packet.interned_data = &interned;
    }
    write_packet(perfetto, &packet);
}

static void write_end(struct perfetto *perfetto, uint64_t at_ns)
{
    Perfetto__TrackEvent end = PERFETTO__TRACK_EVENT__INIT;
    end.type = PERFETTO__TRACK_EVENT__TYPE__END;
    write_event(perfetto, &end, at_ns, NULL);
}

static void write_hold(struct perfetto *perfetto, const struct trace_event *hold)
{
    AUTO_FREE Perfetto__DebugAnnotation *annotations = must_realloc(NULL, hold->argument_count, sizeof *annotations);
    AUTO_FREE Perfetto__DebugAnnotation **list = must_realloc(NULL, hold->argument_count, sizeof *list);
    for (size_t i = 0; i < hold->argument_count; i++) {
        list[i] = &annotations[i];
        perfetto__debug_annotation__init(list[i]);
        list[i]->name = (char *)hold->arguments[i].name;
        list[i]->string_value = (char *)hold->arguments[i].text;
        list[i]->has_uint_value = !hold->arguments[i].text;
        list[i]->uint_value = hold->arguments[i].number;
    }
    uint64_t flow_id = hold->flow_id;
    Perfetto__TrackEvent begin = PERFETTO__TRACK_EVENT__INIT;
    begin.type = PERFETTO__TRACK_EVENT__TYPE__BEGIN;
    begin.n_debug_annotations = hold->argument_count;
    begin.debug_annotations = list;
    begin.n_flow_ids = flow_id != 0;
    begin.flow_ids = &flow_id;
    write_event(perfetto, &begin, hold->at_ns, hold);
    write_end(perfetto, hold->at_ns + hold->duration_ns);
}

static void add_event(void *context, const struct trace_event *event)
{
    if (event->kind == TRACE_HOLD) {
        write_hold(context, event);
    } else if (event->kind == TRACE_END) {
        write_end(context, event->at_ns);
    } else {
        uint64_t flow_id = event->flow_id;
        Perfetto__TrackEvent start = PERFETTO__TRACK_EVENT__INIT;
        start.type =
            event->kind == TRACE_WAKE ? PERFETTO__TRACK_EVENT__TYPE__INSTANT : PERFETTO__TRACK_EVENT__TYPE__BEGIN;
        start.n_terminating_flow_ids = flow_id != 0;
        start.terminating_flow_ids = &flow_id;
        write_event(context, &start, event->at_ns, event);
    }
}

struct error *perfetto_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct perfetto perfetto = {.buffer.append = append, .stream = stream};
    Perfetto__TracePacket first = PERFETTO__TRACE_PACKET__INIT;
    first.has_sequence_flags = true;
    first.sequence_flags = PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__STATE_CLEARED;
    write_packet(&perfetto, &first);
    trace_stream(profile, &options->view, &(struct trace_sink){add_track, add_event, &perfetto});
    return NULL;
}
