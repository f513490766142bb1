/* The JSON of Chrome's trace events: a list of them, alone or in an object. */
#include <errno.h>

#include "base/clock.h"
#include "base/memory.h"
#include "render/import/chrome/chrome_file.h"
#include "render/trace/trace_words.h"

bool chrome_recognises(struct span head, bool is_whole)
{
    if (span_starts_with(span_trim_start(head), "[") || json_has_key(head, "\"traceEvents\""))
        return true;
    /* A long table of frames may push the events out of the first bytes. */
    return !is_whole && !json_has_key(head, "\"$schema\"") && !json_has_key(head, "\"shared\"") &&
           !json_has_key(head, "\"profiles\"");
}

static struct error *read_event(struct input *input, void *file)
{
    json_auto_t *event = NULL;
    TRY(json_read_exact_value(input, &event));
    chrome_add_event(file, event);
    return NULL;
}

static struct error *read_sample(struct input *input, void *file)
{
    json_auto_t *sample = NULL;
    TRY(json_read_exact_value(input, &sample));
    chrome_add_sample(file, sample);
    return NULL;
}

static struct error *read_frame(struct input *input, const char *key, void *file)
{
    json_auto_t *frame = NULL;
    TRY(json_read_exact_value(input, &frame));
    chrome_add_frame(file, key, frame);
    return NULL;
}

static struct error *read_member(struct input *input, const char *key, void *context)
{
    struct chrome_file *file = context;
    if (strcmp(key, "traceEvents") == 0) {
        file->has_events_key = true;
        return json_read_loose_array(input, read_event, file);
    }
    if (strcmp(key, "samples") == 0)
        return json_read_loose_array(input, read_sample, file);
    if (strcmp(key, "stackFrames") == 0)
        return json_read_object(input, read_frame, file);
    if (strcmp(key, "otherData") == 0 && !file->other_data)
        return json_read_exact_value(input, &file->other_data);
    json_auto_t *value = NULL;
    TRY(json_read_exact_value(input, &value));
    if (strcmp(key, "systemTraceEvents") == 0 && json_string_length(value))
        profile_add_note(file->profile, "Left out the kernel's events in \"systemTraceEvents\".");
    return NULL;
}

static struct error *parse_trace(struct chrome_file *file, struct input *input)
{
    bool is_bare = span_starts_with(span_trim_start(input->unread), "[");
    struct error *error =
        is_bare ? json_read_loose_array(input, read_event, file) : json_read_object(input, read_member, file);
    if (error && error->code == ENODATA && file->event_count) {
        error_free(error);
        profile_add_note(file->profile, "The trace stops without closing its JSON, after %zu whole events.",
                         file->event_count);
        return NULL;
    }
    TRY(error ?: json_read_end(input));
    if (is_bare ? !file->event_count && file->faults[CHROME_NOT_AN_EVENT] : !file->has_events_key)
        return error_hint(error_new("it is JSON, but not Speedscope's or a Chrome trace"), IMPORT_FORMATS_HINT);
    return NULL;
}

static uint64_t own_count(const struct chrome_file *file, const char *key)
{
    json_int_t count = json_integer_value(json_object_get(file->other_data, key));
    return count > 0 && (double)count < IMPORT_MAX_TIME_NS / 2 ? (uint64_t)count : 0;
}

/* In a trace that perfspy wrote, frames become the original weights again, or times if the period is not known. */
static void read_own_facts(struct chrome_file *file)
{
    struct profile *profile = file->profile;
    profile->command = profile_add_string(profile, json_text_at(file->other_data, "title"));
    profile->tallies[TALLY_LOST] = own_count(file, "lost_samples");
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        if (strcmp(json_text_at(file->other_data, "mode"), mode_name(mode)) == 0)
            profile->mode = mode;
    }
    double ns_per_weight = json_number_value(json_object_get(file->other_data, "ns_per_weight"));
    if (mode_weighs_bytes(profile->mode) || (ns_per_weight >= 1 && ns_per_weight < IMPORT_MAX_TIME_NS)) {
        profile->unit = profile_add_string(profile, json_text_at(file->other_data, "unit"));
        profile->ns_per_weight = mode_weighs_bytes(profile->mode) ? 0 : ns_per_weight;
        profile->rate_hz = own_count(file, "rate_hz") <= NS_PER_S ? (uint32_t)own_count(file, "rate_hz") : 0;
    } else if (*json_text_at(file->other_data, "unit") && file->marks.count) {
        profile_add_note(profile, "A trace does not keep weights in %s, so its samples are weighed by time.",
                         json_text_at(file->other_data, "unit"));
    }
    profile->start_ns = own_count(file, "start_ns");
    profile->duration_ns = own_count(file, "duration_ns");
}

/* Of two spans with the same times, the profile takes the later for the outer. */
static void put_outer_spans_last(struct chrome_file *file)
{
    struct program_span *spans = file->profile->spans.items;
    size_t count = file->is_ours || file->outer_first_votes > 0 ? file->profile->spans.count : 0;
    for (size_t i = 0; i < count / 2; i++) {
        struct program_span first = spans[i];
        spans[i] = spans[count - 1 - i];
        spans[count - 1 - i] = first;
    }
}

static void end_open_spans(struct chrome_file *file)
{
    size_t count = 0;
    ARRAY_EACH(span, &file->profile->spans) {
        count += span->is_open;
        if (span->duration_ns == UINT64_MAX)
            span->duration_ns = file->end_ns - span->ts_ns;
    }
    if (count && !file->is_ours)
        profile_add_note(
            file->profile,
            "Spans that never end are marked as open, and last as long as what is around them: %zu in all.", count);
}

static void name_threads(struct chrome_file *file)
{
    ARRAY_EACH(track, &file->tracks) {
        if (!track->thread)
            continue;
        struct thread *thread = &file->profile->threads.items[track->thread - 1];
        thread->name = track->name;
        thread->process_name = (uint32_t)map_get(&file->process_names, (uint64_t)track->pid);
        file->profile->command = file->profile->command ?: thread->process_name;
    }
}

static void note_what_is_left_out(const struct chrome_file *file)
{
    static const char *const reasons[CHROME_FAULT_COUNT] = {
        [CHROME_NOT_AN_EVENT] = "entries that have no phase in \"ph\"",
        [CHROME_BAD_TIME] = "events whose time or duration is missing, negative or out of range",
        [CHROME_NO_VALUE] = "counters and samples whose value is not a usable number",
        [CHROME_LONG_NAME] = "counters that have over 100 series and a name of over 1 KB",
        [CHROME_NO_ID] = "flow and async events that have no id",
        [CHROME_NO_BEGINNING] = "ends that have no beginning",
        [CHROME_NO_STACK] = "samples that name no stack frame",
        [CHROME_OTHER_SAMPLER] = "samples of a second kind, which cannot be added to the first",
        [CHROME_CLANG_TOTAL] = "clang's \"Total\" rows, which would count its time twice",
    };
    for (size_t i = 0; i < CHROME_FAULT_COUNT; i++) {
        if (file->faults[i])
            profile_add_note(file->profile, "Left out %s: %zu in all.", reasons[i], file->faults[i]);
    }
    for (size_t phase = 0; phase < COUNT_OF(file->unknown_phases); phase++) {
        if (file->unknown_phases[phase])
            profile_add_note(file->profile, "Left out events of phase '%c', which perfspy does not know: %zu in all.",
                             (char)phase, file->unknown_phases[phase]);
    }
}

static struct error *finish(struct chrome_file *file)
{
    struct profile *profile = file->profile;
    profile->unit = profile_add_string(profile, "ns");
    profile->ns_per_weight = 1;
    file->is_ours = span_starts_with(span_of(json_text_at(file->other_data, "exporter")), TRACE_EXPORTER);
    if (file->is_ours)
        read_own_facts(file);
    put_outer_spans_last(file);
    TRY(chrome_finish_marks(file));
    TRY(chrome_finish_samples(file));
    end_open_spans(file);
    name_threads(file);
    note_what_is_left_out(file);
    if (!profile->duration_ns && file->start_ns <= file->end_ns) {
        profile->start_ns = file->start_ns;
        profile->duration_ns = file->end_ns - file->start_ns;
    }
    if (profile->samples.count || !profile->spans.count)
        return NULL;
    profile->unit = profile_add_string(profile, "ns");
    profile->ns_per_weight = 1;
    profile->rate_hz = 0;
    profile->mode = MODE_CPU;
    return chrome_stacks_from_spans(profile);
}

struct error *chrome_read_with(chrome_parser *parse, struct input *input, struct profile *profile)
{
    profile->has_timeline = true;
    struct chrome_file file = {.profile = profile, .start_ns = UINT64_MAX};
    struct error *error = parse(&file, input) ?: finish(&file);
    interner_deinit(&file.track_ids);
    interner_deinit(&file.async_ids);
    interner_deinit(&file.frame_keys);
    interner_deinit(&file.v8_ids);
    interner_deinit(&file.id_texts);
    map_deinit(&file.process_names);
    free(file.tracks.items);
    free(file.marks.items);
    free(file.frames.items);
    free(file.samples.items);
    free(file.v8_profiles.items);
    json_decref(file.other_data);
    return error;
}

struct error *chrome_read(struct input *input, struct profile *profile)
{
    return chrome_read_with(parse_trace, input, profile);
}
