/* What each phase of event in a Chrome trace becomes. */
#include "base/hash.h"
#include "base/memory.h"
#include "render/import/chrome/chrome_file.h"
#include "render/trace/trace_words.h"

#define NAME_OF_NAMELESS "[unnamed]"

struct event {
    json_t *json, *arguments;
    const char *name, *category; /* Never NULL. */
    char phase;
    uint32_t track;
    uint64_t ts_ns;
    bool is_ours; /* It is on a track that perfspy wrote for spans. */
};

static struct event_label named(struct chrome_file *file, struct event_label label)
{
    label.name = label.name ?: profile_add_string(file->profile, NAME_OF_NAMELESS);
    return label;
}

static struct program_span span_of_event(struct chrome_file *file, const struct event *event)
{
    struct program_span span = {.ts_ns = event->ts_ns};
    chrome_read_label(file, event->json, event->arguments, event->is_ours, &span);
    return span;
}

void chrome_add_span(struct chrome_file *file, struct program_span span, uint32_t track)
{
    span.label = named(file, span.label);
    span.thread = chrome_thread_of(file, track);
    ARRAY_PUSH(&file->profile->spans, span);
}

static void add_metadata(struct chrome_file *file, const struct event *event)
{
    uint32_t name = profile_add_string(file->profile, json_text_at(event->arguments, "name"));
    struct chrome_track track = file->tracks.items[event->track];
    if (strcmp(event->name, "process_name") == 0 && name)
        map_put(&file->process_names, (uint64_t)track.pid, name);
    if (strcmp(event->name, "thread_name") != 0)
        return;
    const char *role = json_text_at(event->arguments, TRACE_KEY_ROLE);
    int32_t real_tid = (int32_t)json_integer_value(json_object_get(event->arguments, TRACE_KEY_TID));
    track.name = name ?: track.name;
    if (*role)
        track.role = strcmp(role, TRACE_ROLE_STACKS) == 0 ? CHROME_ROLE_STACKS : CHROME_ROLE_SPANS;
    if (*role && real_tid > 0) {
        track.home = chrome_track_by_ids(file, track.pid, real_tid);
        struct chrome_track *home = &file->tracks.items[track.home];
        home->name = home->name ?: profile_add_string(file->profile, json_text_at(event->arguments, TRACE_KEY_THREAD));
    }
    file->tracks.items[event->track] = track;
}

static const json_t *id_of(const struct event *event)
{
    const json_t *scoped = json_object_get(event->json, "id2");
    return json_object_get(event->json, "id") ?: json_object_get(scoped, "local") ?: json_object_get(scoped, "global");
}

static uint64_t flow_id_of(const json_t *id)
{
    if (json_is_integer(id))
        return (uint64_t)json_integer_value(id);
    AUTO_FREE char *text = chrome_text_of(id);
    char *end;
    uint64_t number = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    return end != text && !*end && number != UINT64_MAX ? number : hash_bytes(text, strlen(text));
}

static void add_point(struct chrome_file *file, const struct event *event, struct flow_point point)
{
    point.ts_ns = event->ts_ns;
    point.label = named(file, point.label);
    point.thread = chrome_thread_of(file, event->track);
    ARRAY_PUSH(&file->profile->flows, point);
}

static void add_flow(struct chrome_file *file, const struct event *event)
{
    enum flow_phase phase = event->phase == 's' ? FLOW_START : event->phase == 't' ? FLOW_STEP : FLOW_END;
    add_point(
        file, event,
        (struct flow_point){.id = flow_id_of(id_of(event)), .label = span_of_event(file, event).label, .phase = phase});
}

/* Newer writers put a flow on the slice itself, and match its points by id alone. */
static void add_bound_flow(struct chrome_file *file, const struct event *event)
{
    const json_t *id = json_object_get(event->json, "bind_id");
    if (!id)
        return;
    bool enters = json_is_true(json_object_get(event->json, "flow_in"));
    bool leaves = json_is_true(json_object_get(event->json, "flow_out"));
    if (enters || leaves)
        add_point(file, event,
                  (struct flow_point){.id = flow_id_of(id),
                                      .label.name = profile_add_string(file->profile, "[flow]"),
                                      .phase = !enters  ? FLOW_START
                                               : leaves ? FLOW_STEP
                                                        : FLOW_END});
}

static void add_mark(struct chrome_file *file, const struct event *event, struct chrome_mark mark)
{
    mark.sequence = file->marks.count;
    mark.track = event->track;
    ARRAY_PUSH(&file->marks, mark);
}

static void count_vote(struct chrome_file *file, struct chrome_track *track, uint64_t start_ns, uint64_t end_ns)
{
    file->outer_first_votes += track->last_start_ns < start_ns && end_ns < track->last_end_ns;
    file->outer_first_votes -= start_ns < track->last_start_ns && track->last_end_ns < end_ns;
    track->last_start_ns = start_ns;
    track->last_end_ns = end_ns;
}

static void add_complete(struct chrome_file *file, const struct event *event)
{
    const json_t *duration = json_object_get(event->json, "dur");
    uint64_t duration_ns;
    if (event->is_ours && strcmp(event->category, TRACE_OWN_CATEGORY) == 0 &&
        span_starts_with(span_of(event->name), "[flow "))
        return;
    if (span_starts_with(span_of(event->name), "Total ") && json_object_get(event->arguments, "avg ms")) {
        file->faults[CHROME_CLANG_TOTAL]++;
    } else if (!duration || json_number_value(duration) == -1) {
        /* Chrome writes a slice that had not ended in this way. */
        struct program_span span = span_of_event(file, event);
        span.is_open = true;
        span.duration_ns = UINT64_MAX;
        chrome_add_span(file, span, event->track);
    } else if (chrome_get_ns(duration, &duration_ns)) {
        struct program_span span = span_of_event(file, event);
        span.duration_ns = duration_ns;
        chrome_add_span(file, span, event->track);
        chrome_cover(file, span.ts_ns + duration_ns);
        count_vote(file, &file->tracks.items[event->track], span.ts_ns, span.ts_ns + duration_ns);
    } else {
        file->faults[CHROME_BAD_TIME]++;
    }
}

static void add_instant(struct chrome_file *file, const struct event *event)
{
    bool is_own = strcmp(event->category, TRACE_OWN_CATEGORY) == 0 && *event->name == '[';
    double number;
    if (is_own && chrome_get_number(json_object_get(event->arguments, TRACE_KEY_GROWTH), &number) && number >= 0 &&
        number < IMPORT_MAX_WEIGHT) {
        add_mark(
            file, event,
            (struct chrome_mark){.group = event->track, .phase = 'i', .bytes = number, .span.ts_ns = event->ts_ns});
    } else if (is_own && json_integer_value(json_object_get(event->arguments, TRACE_KEY_LOST)) > 0) {
        file->profile->lost_events += (uint64_t)json_integer_value(json_object_get(event->arguments, TRACE_KEY_LOST));
    } else {
        struct program_span span = span_of_event(file, event);
        span.is_instant = true;
        chrome_add_span(file, span, event->track);
    }
}

/* Each id is a task. The legacy phases, which do not nest, are matched by name too. */
static void add_async(struct chrome_file *file, const struct event *event)
{
    bool is_global = json_object_get(json_object_get(event->json, "id2"), "global");
    AUTO_FREE char *id = chrome_text_of(id_of(event));
    AUTO_FREE char *key =
        must_format("%d\n%s\n%s\n%s\n%s", is_global ? -1 : file->tracks.items[event->track].pid, event->category,
                    json_text_at(event->json, "scope"), id, strchr("ben", event->phase) ? "" : event->name);
    uint32_t task = interner_add_text(&file->async_ids, key) + 1;
    struct program_span span = span_of_event(file, event);
    span.task = event->is_ours ? span.task : task;
    span.is_instant = strchr("nTp", event->phase) != NULL;
    if (span.is_instant)
        chrome_add_span(file, span, event->track);
    else
        add_mark(file, event,
                 (struct chrome_mark){
                     .group = map_key_of_pair(task, 0), .phase = strchr("bS", event->phase) ? 'B' : 'E', .span = span});
}

static uint32_t series_name(struct chrome_file *file, const struct event *event, const char *series)
{
    const char *name = *event->name ? event->name : series;
    bool is_only = strcmp(series, name) == 0 || strcmp(series, "value") == 0 ||
                   (strcmp(series, TRACE_RESIDENT_SERIES) == 0 && counter_is_in_bytes(name));
    AUTO_FREE char *id = chrome_text_of(id_of(event));
    AUTO_FREE char *text =
        must_format("%s%s%s%s%s", name, *id ? " " : "", id, is_only ? "" : ".", is_only ? "" : series);
    return profile_add_string(file->profile, text);
}

/* Each series of a counter gets a copy of the counter's name, so a small file could fill any memory. */
static bool is_too_long_to_copy(const struct event *event)
{
    const size_t max_size = 1024, few_series = 100;
    if (json_object_size(event->arguments) <= few_series)
        return false;
    AUTO_FREE char *id = chrome_text_of(id_of(event));
    return strlen(event->name) + strlen(id) > max_size;
}

static void add_counter(struct chrome_file *file, const struct event *event)
{
    if (is_too_long_to_copy(event)) {
        file->faults[CHROME_LONG_NAME]++;
        return;
    }
    json_t *series = event->arguments;
    struct program_span span = {0};
    chrome_read_label(file, event->json, json_object_get(event->json, TRACE_KEY_COUNTER_ARGUMENTS), true, &span);
    file->faults[CHROME_NO_VALUE] += !json_object_size(series);
    for (void *member = json_object_iter(series); member; member = json_object_iter_next(series, member)) {
        struct counter_value value = {.ts_ns = event->ts_ns, .pid = file->tracks.items[event->track].pid};
        if (!chrome_get_number(json_object_iter_value(member), &value.value)) {
            file->faults[CHROME_NO_VALUE]++;
            continue;
        }
        span.label.name = series_name(file, event, json_object_iter_key(member));
        value.label = named(file, span.label);
        ARRAY_PUSH(&file->profile->counters, value);
    }
}

static void add_timed(struct chrome_file *file, const struct event *event)
{
    chrome_cover(file, event->ts_ns);
    if (strchr("BEXiI", event->phase))
        add_bound_flow(file, event);
    if (event->phase == 'X')
        add_complete(file, event);
    else if (strchr("BE", event->phase))
        add_mark(
            file, event,
            (struct chrome_mark){.group = event->track, .phase = event->phase, .span = span_of_event(file, event)});
    else if (strchr("iIR", event->phase))
        add_instant(file, event);
    else if (event->phase == 'C')
        add_counter(file, event);
    else if (!id_of(event))
        file->faults[CHROME_NO_ID]++;
    else if (strchr("stf", event->phase))
        add_flow(file, event);
    else
        add_async(file, event);
}

void chrome_add_event(struct chrome_file *file, json_t *json)
{
    const char *phase = json_text_at(json, "ph");
    if (*phase <= ' ' || *phase > '~' || phase[1]) {
        /* Some writers end a list with {} to avoid a trailing comma. */
        file->faults[CHROME_NOT_AN_EVENT] += !json_is_object(json) || json_object_size(json);
        return;
    }
    file->event_count++;
    if (!strchr("MPXBEiIRCstfbenSTpF", *phase)) {
        file->unknown_phases[(unsigned char)*phase]++;
        return;
    }
    struct event event = {.json = json,
                          .arguments = json_object_get(json, "args"),
                          .name = json_text_at(json, "name"),
                          .category = json_text_at(json, "cat"),
                          .phase = *phase,
                          .track = chrome_track_of(file, json)};
    event.is_ours = file->tracks.items[event.track].role == CHROME_ROLE_SPANS;
    if (event.phase == 'M')
        add_metadata(file, &event);
    else if (event.phase == 'P')
        chrome_add_sample(file, json);
    else if (chrome_get_ns(json_object_get(json, "ts"), &event.ts_ns))
        add_timed(file, &event);
    else
        file->faults[CHROME_BAD_TIME]++;
}
