/* The JSON of Chrome's trace events, whose times are microseconds. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "render/json.h"
#include "render/number.h"
#include "render/trace.h"
#include "render/writers.h"

struct event_name {
    char *quoted;
    uint64_t ended_ns; /* When a frame with this name last ended. */
};

struct chrome_trace {
    FILE *stream;
    const char *separator;
    uint64_t resolution_ns;
    ARRAY(struct event_name) names;

    /* Of the current track. */
    char ids[48];
    uint64_t now_ns;
    bool has_just_begun;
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

/* Leaves the object open. There can be millions of events, and fprintf() would take most of the time. */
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

static void write_metadata(struct chrome_trace *trace, const char *quoted_key, const char *name)
{
    start_event(trace, 'M', quoted_key, 0);
    fputs(",\"args\":{\"name\":", trace->stream);
    json_write_quoted(trace->stream, name);
    fputs("}}", trace->stream);
}

static void add_track(void *context, const struct trace_track *track)
{
    struct chrome_trace *trace = context;
    snprintf(trace->ids, sizeof trace->ids, "\",\"pid\":%d,\"tid\":%d", track->pid, track->tid);
    trace->now_ns = 0;
    trace->has_just_begun = false;
    if (track->process_name)
        write_metadata(trace, "\"process_name\"", track->process_name);
    write_metadata(trace, "\"thread_name\"", track->name);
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

static void write_flow(struct chrome_trace *trace, char phase, uint64_t id, uint64_t at_ns)
{
    start_event(trace, phase, "\"wakes\"", at_ns);
    fprintf(trace->stream, ",\"cat\":\"lock\",\"id\":%" PRIu64 "}", id);
}

static void write_hold(struct chrome_trace *trace, const struct trace_event *event)
{
    char duration[32];
    append_microseconds(duration, event->duration_ns);
    start_event(trace, 'X', trace->names.items[event->name_id].quoted, event->at_ns);
    fprintf(trace->stream, ",\"cat\":\"lock\",\"dur\":%s,\"args\":{", duration);
    for (size_t i = 0; i < event->argument_count; i++) {
        const struct trace_argument *argument = &event->arguments[i];
        fprintf(trace->stream, "%s\"%s\":", i ? "," : "", argument->name);
        if (argument->text)
            json_write_quoted(trace->stream, argument->text);
        else
            fprintf(trace->stream, "%" PRIu64, argument->number);
    }
    fputs("}}", trace->stream);

    /* A flow starts from the slice that is open at its time. */
    uint64_t offset_ns = event->duration_ns > trace->resolution_ns ? event->duration_ns - trace->resolution_ns : 0;
    if (event->flow_id)
        write_flow(trace, 's', event->flow_id, event->at_ns + offset_ns);
}

/* A flow ends at the next slice of its thread, which the instant makes sure that there is. */
static void write_wake(struct chrome_trace *trace, const struct trace_event *event)
{
    write_flow(trace, 'f', event->flow_id, event->at_ns);
    start_event(trace, 'i', trace->names.items[event->name_id].quoted, event->at_ns);
    fputs(",\"cat\":\"lock\",\"s\":\"t\"}", trace->stream);
}

static void add_event(void *context, const struct trace_event *event)
{
    struct chrome_trace *trace = context;
    if (event->name_id == trace->names.count)
        ARRAY_PUSH(&trace->names, (struct event_name){.quoted = json_quote(event->name)});
    if (event->kind == TRACE_HOLD)
        write_hold(trace, event);
    else if (event->kind == TRACE_WAKE)
        write_wake(trace, event);
    else
        write_frame(trace, event);
}

struct error *chrome_trace_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct chrome_trace trace = {.stream = stream, .separator = "\n", .resolution_ns = trace_resolution_ns(profile)};
    fputs("{\"traceEvents\":[", stream);
    trace_stream(profile, &options->view, &(struct trace_sink){add_track, add_event, &trace});
    fputs("],\n\"displayTimeUnit\":\"ms\",\n\"otherData\":{\"exporter\":\"perfspy@" PERFSPY_VERSION "\",\"title\":",
          stream);
    json_write_quoted(stream, options->title ?: profile_string(profile, profile->command));
    fputs("}}\n", stream);

    ARRAY_EACH(name, &trace.names) {
        free(name->quoted);
    }
    free(trace.names.items);
    return NULL;
}
