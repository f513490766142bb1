/* The JSON of Chrome's trace events, whose times are microseconds. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "render/json.h"
#include "render/number.h"
#include "render/trace/trace.h"
#include "render/trace/trace_words.h"
#include "render/writers.h"

/* Each lane is written as a made-up thread. Spans on further lanes are async events, which viewers lay out themselves.
 */
#define MAX_LANES 32

/* JavaScript would round a larger number. */
#define MAX_NUMERIC_ID (1ULL << 53)

struct event_name {
    char *quoted;
    uint64_t ended_ns; /* When a frame with this name last ended. */
};

struct chrome_trace {
    FILE *stream;
    const char *separator;
    uint64_t resolution_ns;
    ARRAY(struct event_name) names;
    uint64_t async_count;

    /* The state of the track that is being written. */
    char ids[48];
    uint64_t now_ns;
    bool has_just_begun, is_async, counts_bytes;
};

static char *append_microseconds(char *text, uint64_t ns)
{
    char *point = number_append(text, ns / NS_PER_US);
    if (ns % NS_PER_US == 0)
        return point;
    char *end = number_append(point, NS_PER_US + ns % NS_PER_US);
    *point = '.'; /* In place of the 1 that kept the fraction's leading zeros. */
    return end;
}

/* Leaves the JSON object open. It avoids fprintf(), which would take most of the time for millions of events. */
static void start_event(struct chrome_trace *trace, char phase, const char *quoted_name, uint64_t at_ns)
{
    char text[160], *end = stpcpy(stpcpy(text, trace->separator), "{\"ph\":\"");
    *end++ = phase;
    end = append_microseconds(stpcpy(stpcpy(end, trace->ids), ",\"ts\":"), at_ns);
    end = stpcpy(end, ",\"name\":");
    fwrite(text, 1, (size_t)(end - text), trace->stream);
    fputs(quoted_name, trace->stream);
    trace->separator = ",\n";
}

static void write_arguments(FILE *stream, const char *key, const struct trace_argument *arguments, size_t count)
{
    if (!count)
        return;
    fprintf(stream, ",\"%s\":", key);
    for (const struct trace_argument *argument = arguments; argument < arguments + count; argument++) {
        fputc(argument == arguments ? '{' : ',', stream);
        json_write_quoted(stream, argument->name);
        fputc(':', stream);
        if (argument->kind == TRACE_TEXT)
            json_write_quoted(stream, argument->text);
        else if (argument->kind == TRACE_UNSIGNED)
            fprintf(stream, "%" PRIu64, argument->number);
        else if (argument->kind == TRACE_INTEGER)
            fprintf(stream, "%" PRId64, argument->integer);
        else if (argument->kind == TRACE_REAL)
            json_write_real(stream, argument->real);
        else
            fputs("true", stream);
    }
    fputc('}', stream);
}

static void end_event(struct chrome_trace *trace, const struct trace_argument *arguments, size_t count)
{
    write_arguments(trace->stream, "args", arguments, count);
    fputc('}', trace->stream);
}

static void write_category(struct chrome_trace *trace, const char *category)
{
    fputs(",\"cat\":", trace->stream);
    json_write_quoted(trace->stream, category);
}

static void write_thread_name(struct chrome_trace *trace, const struct trace_track *track)
{
    const struct trace_argument arguments[] = {
        {"name", TRACE_TEXT, .text = track->name},
        {TRACE_KEY_ROLE, TRACE_TEXT, .text = track->kind == TRACK_SIDE_STACKS ? TRACE_ROLE_STACKS : TRACE_ROLE_SPANS},
        {TRACE_KEY_TID, TRACE_INTEGER, .integer = track->real_tid},
        {TRACE_KEY_THREAD, TRACE_TEXT, .text = track->thread_name},
    };
    start_event(trace, 'M', "\"thread_name\"", 0);
    end_event(trace, arguments, track->real_tid ? COUNT_OF(arguments) : track->kind == TRACK_SPANS ? 2 : 1);
}

static void add_track(void *context, const struct trace_track *track)
{
    struct chrome_trace *trace = context;
    trace->is_async = track->kind == TRACK_LANE && track->lane > MAX_LANES;
    snprintf(trace->ids, sizeof trace->ids, "\",\"pid\":%d,\"tid\":%d", track->pid,
             trace->is_async ? track->real_tid : track->tid);
    trace->now_ns = 0;
    trace->has_just_begun = false;
    trace->counts_bytes = track->counts_bytes;
    if (track->process_name) {
        start_event(trace, 'M', "\"process_name\"", 0);
        end_event(trace, &(struct trace_argument){"name", TRACE_TEXT, .text = track->process_name}, 1);
    }
    if (track->kind != TRACK_COUNTER && !trace->is_async)
        write_thread_name(trace, track);
}

/* speedscope ignores the order of events with equal times. It takes the end and the beginning of two frames with one
 * name for a single empty frame, and then loses its place in the stack, so such events are kept just apart. */
static void write_frame(struct chrome_trace *trace, const struct trace_event *event)
{
    struct event_name *name = &trace->names.items[event->name_id];
    bool begins = event->kind == TRACE_BEGIN;
    bool is_ambiguous =
        begins ? !trace->has_just_begun && trace->now_ns && name->ended_ns == trace->now_ns : trace->has_just_begun;
    uint64_t earliest_ns = trace->now_ns + (is_ambiguous ? trace->resolution_ns : 0);
    trace->now_ns = event->at_ns > earliest_ns ? event->at_ns : earliest_ns;
    trace->has_just_begun = begins;
    if (!begins)
        name->ended_ns = trace->now_ns;
    start_event(trace, begins ? 'B' : 'E', name->quoted, trace->now_ns);
    fputc('}', trace->stream);
}

static void write_flow(struct chrome_trace *trace, char phase, const struct trace_event *event, uint64_t at_ns)
{
    start_event(trace, phase, "\"wakes\"", at_ns);
    write_category(trace, event->category ?: "lock");
    fprintf(trace->stream, ",\"id\":%" PRIu64 "}", event->flow_id);
}

static void write_slice(struct chrome_trace *trace, const struct trace_event *event, const char *category)
{
    char duration[48];
    append_microseconds(stpcpy(duration, ",\"dur\":"), event->duration_ns);
    start_event(trace, 'X', trace->names.items[event->name_id].quoted, event->at_ns);
    write_category(trace, category);
    fputs(duration, trace->stream);
    end_event(trace, event->arguments, event->argument_count);
}

static void write_hold(struct chrome_trace *trace, const struct trace_event *event)
{
    write_slice(trace, event, "lock");

    /* A flow starts from the slice that is open at its time. */
    uint64_t offset_ns = event->duration_ns > trace->resolution_ns ? event->duration_ns - trace->resolution_ns : 0;
    if (event->flow_id)
        write_flow(trace, 's', event, event->at_ns + offset_ns);
}

/* Viewers start a flow from the last slice of its thread and end it at the next, so an instant is added to make sure
 * that there is one. */
static void write_wake(struct chrome_trace *trace, const struct trace_event *event)
{
    if (event->kind == TRACE_WAKE)
        write_flow(trace, 'f', event, event->at_ns);
    start_event(trace, 'i', trace->names.items[event->name_id].quoted, event->at_ns);
    write_category(trace, event->category ?: "lock");
    fputs(",\"s\":\"t\"", trace->stream);
    end_event(trace, event->arguments, event->argument_count);
    if (event->kind == TRACE_WAKER)
        write_flow(trace, 's', event, event->at_ns);
}

/* "bp" binds the end, like the other points, to the slice that is open at its time. */
static void write_flow_point(struct chrome_trace *trace, const struct trace_flow *flow)
{
    static const char phases[] = {[FLOW_START] = 's', [FLOW_STEP] = 't', [FLOW_END] = 'f'};
    AUTO_FREE char *name = json_quote(flow->name);
    start_event(trace, phases[flow->phase], name, flow->at_ns);
    write_category(trace, flow->category);
    fprintf(trace->stream, flow->id < MAX_NUMERIC_ID ? ",\"id\":%" PRIu64 : ",\"id\":\"0x%" PRIx64 "\"", flow->id);
    if (flow->phase == FLOW_END)
        fputs(",\"bp\":\"e\"", trace->stream);
    end_event(trace, flow->arguments, flow->argument_count);
}

static void write_span(struct chrome_trace *trace, const struct trace_event *event)
{
    write_slice(trace, event, event->category);
    for (size_t i = 0; i < event->flow_count; i++)
        write_flow_point(trace, &event->flows[i]);
}

static void write_async(struct chrome_trace *trace, const struct trace_event *event)
{
    trace->async_count++;
    for (const char *phase = event->kind == TRACE_SPAN ? "be" : "n"; *phase; phase++) {
        bool ends = *phase == 'e';
        start_event(trace, *phase, trace->names.items[event->name_id].quoted,
                    event->at_ns + (ends ? event->duration_ns : 0));
        write_category(trace, event->category);
        fprintf(trace->stream, ",\"id\":%" PRIu64, trace->async_count);
        end_event(trace, event->arguments, ends ? 0 : event->argument_count);
    }
}

/* write_frame() may have moved the frames before it to a later time, and the instant must not precede them. */
static void write_instant(struct chrome_trace *trace, const struct trace_event *event)
{
    start_event(trace, 'i', trace->names.items[event->name_id].quoted,
                event->at_ns > trace->now_ns ? event->at_ns : trace->now_ns);
    write_category(trace, event->category);
    fputs(",\"s\":\"t\"", trace->stream);
    end_event(trace, event->arguments, event->argument_count);
}

/* Tracy shows only the name of a counter's series, so the series is named after the counter. */
static void write_value(struct chrome_trace *trace, const struct trace_event *event)
{
    start_event(trace, 'C', trace->names.items[event->name_id].quoted, event->at_ns);
    write_category(trace, event->category);
    write_arguments(trace->stream, TRACE_KEY_COUNTER_ARGUMENTS, event->arguments, event->argument_count);
    const char *series = trace->counts_bytes ? TRACE_RESIDENT_SERIES : event->name;
    end_event(trace, &(struct trace_argument){series, TRACE_REAL, .real = event->value}, 1);
}

static void add_event(void *context, const struct trace_event *event)
{
    struct chrome_trace *trace = context;
    if (event->name_id == trace->names.count)
        ARRAY_PUSH(&trace->names, (struct event_name){.quoted = json_quote(event->name)});
    if (event->kind == TRACE_HOLD)
        write_hold(trace, event);
    else if (event->kind == TRACE_WAKE || event->kind == TRACE_WAKER)
        write_wake(trace, event);
    else if (event->kind == TRACE_VALUE)
        write_value(trace, event);
    else if (trace->is_async)
        write_async(trace, event);
    else if (event->kind == TRACE_SPAN)
        write_span(trace, event);
    else if (event->kind == TRACE_INSTANT)
        write_instant(trace, event);
    else
        write_frame(trace, event);
}

/* The facts that the Chrome trace reader needs to turn the frames back into samples. */
static void write_other_data(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    const struct trace_argument facts[] = {
        {"exporter", TRACE_TEXT, .text = TRACE_EXPORTER PERFSPY_VERSION},
        {"title", TRACE_TEXT, .text = options->title ?: profile_string(profile, profile->title ?: profile->command)},
        {"mode", TRACE_TEXT, .text = mode_name(profile->mode)},
        {"unit", TRACE_TEXT, .text = profile_unit(profile)},
        {"ns_per_weight", TRACE_REAL, .real = profile->ns_per_weight},
        {"rate_hz", TRACE_UNSIGNED, .number = profile->rate_hz},
        {"start_ns", TRACE_UNSIGNED, .number = profile->start_ns},
        {"duration_ns", TRACE_UNSIGNED, .number = profile->duration_ns},
        {"lost_samples", TRACE_UNSIGNED, .number = profile->tallies[TALLY_LOST]},
    };
    write_arguments(stream, "otherData", facts, COUNT_OF(facts));
}

struct error *chrome_trace_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct chrome_trace trace = {.stream = stream, .separator = "\n", .resolution_ns = trace_resolution_ns(profile)};
    fputs("{\"traceEvents\":[", stream);
    trace_stream(profile, options, &(struct trace_sink){add_track, add_event, &trace});
    fputs("],\n\"displayTimeUnit\":\"ms\"", stream);
    write_other_data(profile, options, stream);
    fputs("}\n", stream);

    ARRAY_FREE(name, &trace.names, free(name->quoted));
    return NULL;
}
