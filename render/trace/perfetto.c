/* Perfetto's track events, all on one sequence. A name is spelled out by the first packet that uses it. */
#include "base/hash.h"
#include "base/memory.h"
#include "perfetto.pb-c.h"
#include "render/trace/trace.h"
#include "render/writers.h"

#define SEQUENCE_ID 1

struct perfetto {
    ProtobufCBuffer buffer; /* It must be first, as append() casts its address to this struct. */
    FILE *stream;
    uint64_t track_uuid;
    uint32_t name_count;
    struct map described;    /* The uuids of the tracks so far. */
    ARRAY(uint64_t) ends_ns; /* The ends of the current track's open spans, innermost last. */

    /* Room for one event's parts. */
    ARRAY(Perfetto__DebugAnnotation) annotations;
    ARRAY(Perfetto__DebugAnnotation *) annotation_list;
    ARRAY(uint64_t) flow_ids, terminating_flow_ids;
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
    map_put(&perfetto->described, uuid, 1);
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

static uint64_t write_thread(struct perfetto *perfetto, const struct trace_track *track, int32_t tid, const char *name)
{
    uint64_t uuid = map_key_of_pair((uint32_t)track->pid, (uint32_t)tid);
    if (map_get(&perfetto->described, uuid))
        return uuid;
    Perfetto__ThreadDescriptor thread = PERFETTO__THREAD_DESCRIPTOR__INIT;
    thread.has_pid = thread.has_tid = true;
    thread.pid = track->pid;
    thread.tid = tid;
    thread.thread_name = (char *)name;
    Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
    descriptor.has_parent_uuid = true;
    descriptor.parent_uuid = process_uuid(track);
    descriptor.thread = &thread;
    write_descriptor(perfetto, &descriptor, uuid);
    return uuid;
}

/* Perfetto shows a child track beside its thread's, and merges children that have the same name. The uuid is a hash
 * of the track's identity, so that a stream which is appended to this one continues the same track. */
static uint64_t write_child(struct perfetto *perfetto, const struct trace_track *track, uint64_t parent_uuid)
{
    const uint64_t identity[] = {parent_uuid, track->kind, track->lane, hash_bytes(track->name, strlen(track->name))};
    uint64_t uuid = hash_bytes(identity, sizeof identity) | 1ULL << 63;
    while (map_get(&perfetto->described, uuid))
        uuid = hash_u64(uuid) | 1ULL << 63;

    Perfetto__CounterDescriptor counter = PERFETTO__COUNTER_DESCRIPTOR__INIT;
    counter.has_unit = track->counts_bytes;
    counter.unit = PERFETTO__COUNTER_DESCRIPTOR__UNIT__SIZE_BYTES;
    Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
    descriptor.has_parent_uuid = true;
    descriptor.parent_uuid = parent_uuid;
    descriptor.name = (char *)track->name;
    descriptor.counter = track->kind == TRACK_COUNTER ? &counter : NULL;
    write_descriptor(perfetto, &descriptor, uuid);
    return uuid;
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

static void end_spans_until(struct perfetto *perfetto, uint64_t until_ns)
{
    while (perfetto->ends_ns.count && perfetto->ends_ns.items[perfetto->ends_ns.count - 1] <= until_ns)
        write_end(perfetto, perfetto->ends_ns.items[--perfetto->ends_ns.count]);
}

static void add_track(void *context, const struct trace_track *track)
{
    struct perfetto *perfetto = context;
    end_spans_until(perfetto, UINT64_MAX);
    if (track->process_name)
        write_process(perfetto, track);
    if (track->kind == TRACK_STACKS || track->kind == TRACK_SPANS)
        perfetto->track_uuid = write_thread(perfetto, track, track->tid, track->name);
    else if (track->real_tid)
        perfetto->track_uuid =
            write_child(perfetto, track, write_thread(perfetto, track, track->real_tid, track->thread_name));
    else
        perfetto->track_uuid = write_child(perfetto, track, process_uuid(track));
}

static void annotate(struct perfetto *perfetto, const struct trace_event *event, Perfetto__TrackEvent *start)
{
    ARRAY_RESERVE(&perfetto->annotations, event->argument_count);
    ARRAY_RESERVE(&perfetto->annotation_list, event->argument_count);
    for (size_t i = 0; i < event->argument_count; i++) {
        const struct trace_argument *argument = &event->arguments[i];
        Perfetto__DebugAnnotation *annotation = perfetto->annotation_list.items[i] = &perfetto->annotations.items[i];
        perfetto__debug_annotation__init(annotation);
        annotation->name = (char *)argument->name;
        annotation->string_value = argument->kind == TRACE_TEXT ? (char *)argument->text : NULL;
        annotation->has_uint_value = argument->kind == TRACE_UNSIGNED;
        annotation->uint_value = argument->number;
        annotation->has_int_value = argument->kind == TRACE_INTEGER;
        annotation->int_value = argument->integer;
        annotation->has_double_value = argument->kind == TRACE_REAL;
        annotation->double_value = argument->real;
        annotation->has_bool_value = annotation->bool_value = argument->kind == TRACE_TRUE;
    }
    start->n_debug_annotations = event->argument_count;
    start->debug_annotations = perfetto->annotation_list.items;
}

static void bind_flows(struct perfetto *perfetto, const struct trace_event *event, Perfetto__TrackEvent *start)
{
    perfetto->flow_ids.count = perfetto->terminating_flow_ids.count = 0;
    if (event->flow_id)
        ARRAY_PUSH(event->kind == TRACE_WAKE ? &perfetto->terminating_flow_ids : &perfetto->flow_ids, event->flow_id);
    for (const struct trace_flow *flow = event->flows; flow && flow < event->flows + event->flow_count; flow++)
        ARRAY_PUSH(flow->phase == FLOW_END ? &perfetto->terminating_flow_ids : &perfetto->flow_ids, flow->global_id);
    start->n_flow_ids = perfetto->flow_ids.count;
    start->flow_ids = perfetto->flow_ids.items;
    start->n_terminating_flow_ids = perfetto->terminating_flow_ids.count;
    start->terminating_flow_ids = perfetto->terminating_flow_ids.items;
}

static void set_value(Perfetto__TrackEvent *event, double value)
{
    event->type = PERFETTO__TRACK_EVENT__TYPE__COUNTER;
    event->has_counter_value = value > -0x1p63 && value < 0x1p63 && value == (double)(int64_t)value;
    event->counter_value = event->has_counter_value ? (int64_t)value : 0;
    event->has_double_counter_value = !event->has_counter_value;
    event->double_counter_value = value;
}

static void add_event(void *context, const struct trace_event *event)
{
    struct perfetto *perfetto = context;
    if (event->kind == TRACE_END) {
        write_end(perfetto, event->at_ns);
        return;
    }
    end_spans_until(perfetto, event->at_ns);
    Perfetto__TrackEvent start = PERFETTO__TRACK_EVENT__INIT;
    bool is_instant = event->kind == TRACE_WAKE || event->kind == TRACE_WAKER || event->kind == TRACE_INSTANT;
    start.type = is_instant ? PERFETTO__TRACK_EVENT__TYPE__INSTANT : PERFETTO__TRACK_EVENT__TYPE__BEGIN;
    if (event->kind == TRACE_VALUE)
        set_value(&start, event->value);
    char *category = (char *)event->category;
    start.n_categories = category && *category;
    start.categories = &category;
    annotate(perfetto, event, &start);
    bind_flows(perfetto, event, &start);
    write_event(perfetto, &start, event->at_ns, event);
    if (event->kind == TRACE_HOLD || event->kind == TRACE_SPAN)
        ARRAY_PUSH(&perfetto->ends_ns, event->at_ns + event->duration_ns);
}

struct error *perfetto_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct perfetto perfetto = {.buffer.append = append, .stream = stream};
    Perfetto__TracePacket first = PERFETTO__TRACE_PACKET__INIT;
    first.has_sequence_flags = true;
    first.sequence_flags = PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__STATE_CLEARED;
    write_packet(&perfetto, &first);
    trace_stream(profile, options, &(struct trace_sink){add_track, add_event, &perfetto});
    end_spans_until(&perfetto, UINT64_MAX);

    map_deinit(&perfetto.described);
    free(perfetto.ends_ns.items);
    free(perfetto.annotations.items);
    free(perfetto.annotation_list.items);
    free(perfetto.flow_ids.items);
    free(perfetto.terminating_flow_ids.items);
    return NULL;
}
