#include "render/import/speedscope_file.h"

#include "base/memory.h"
#include "render/import/json_stream.h"
#include "render/import/readers.h"

static struct error *invalid(const struct input *input, const char *what)
{
    return error_new("line %zu: invalid Speedscope file: %s", input->line_number + 1, what);
}

static struct error *not_speedscope(void)
{
    return error_hint(
        error_new("it is JSON, but not Speedscope's or a Chrome trace: it has no \"profiles\" or \"traceEvents\""),
        IMPORT_FORMATS_HINT);
}

static bool get_index(const json_t *value, uint32_t *index)
{
    double number = json_number_value(value);
    *index = number >= 0 && number <= INT32_MAX ? (uint32_t)number : 0;
    return json_is_number(value) && *index == number;
}

static struct error *read_string(struct input *input, struct profile *profile, uint32_t *string)
{
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    *string = profile_add_string(profile, json_string_value(value));
    return NULL;
}

static struct error *read_number(struct input *input, double *number)
{
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    *number = json_number_value(value);
    return json_is_number(value) ? NULL : invalid(input, "a weight or a time is not a number");
}

static struct error *read_frame(struct input *input, void *context)
{
    struct speedscope_file *file = context;
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    const char *name = json_string_value(json_object_get(value, "name"));
    if (!name)
        return invalid(input, "a frame has no name");
    struct frame frame = {.file = profile_add_string(file->profile, json_string_value(json_object_get(value, "file")))};
    get_index(json_object_get(value, "line"), &frame.line);
    ARRAY_PUSH(&file->frames, import_frame(file->profile, span_of(name), frame));
    return NULL;
}

static struct error *read_event(struct input *input, void *context)
{
    struct speedscope_track *track = context;
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    const char *type = json_string_value(json_object_get(value, "type")) ?: "";
    const json_t *at = json_object_get(value, "at");
    struct speedscope_event event = {.at = json_number_value(at), .is_opening = strcmp(type, "O") == 0};
    if ((!event.is_opening && strcmp(type, "C") != 0) || !json_is_number(at) ||
        !get_index(json_object_get(value, "frame"), &event.frame))
        return invalid(input, "an event needs a \"type\" of O or C, a number \"at\" and an index \"frame\"");
    ARRAY_PUSH(&track->events, event);
    return NULL;
}

static struct error *read_sample(struct input *input, void *context)
{
    struct speedscope_track *track = context;
    json_auto_t *value = NULL;
    TRY(json_read_value(input, &value));
    bool is_valid = json_is_array(value);
    for (size_t i = 0; is_valid && i < json_array_size(value); i++) {
        uint32_t frame;
        is_valid = get_index(json_array_get(value, i), &frame);
        ARRAY_PUSH(&track->samples, frame);
    }
    ARRAY_PUSH(&track->samples, SPEEDSCOPE_END_OF_STACK);
    track->sample_count++;
    return is_valid ? NULL : invalid(input, "a sample is not an array of frame indices");
}

static struct error *read_weight(struct input *input, void *context)
{
    struct speedscope_track *track = context;
    double weight = 0;
    TRY(read_number(input, &weight));
    ARRAY_PUSH(&track->weights, weight);
    return weight >= 0 ? NULL : invalid(input, "a weight is negative");
}

static struct error *read_track_member(struct input *input, const char *key, void *context)
{
    struct speedscope_file *file = context;
    struct speedscope_track *track = &file->tracks.items[file->tracks.count - 1];
    if (strcmp(key, "type") == 0)
        return read_string(input, file->profile, &track->type);
    if (strcmp(key, "name") == 0)
        return read_string(input, file->profile, &track->name);
    if (strcmp(key, "unit") == 0)
        return read_string(input, file->profile, &track->unit);
    if (strcmp(key, "startValue") == 0)
        return read_number(input, &track->start);
    if (strcmp(key, "events") == 0)
        return json_read_array(input, read_event, track);
    if (strcmp(key, "samples") == 0)
        return json_read_array(input, read_sample, track);
    if (strcmp(key, "weights") == 0)
        return json_read_array(input, read_weight, track);
    return json_skip_value(input);
}

static struct error *read_track(struct input *input, void *context)
{
    struct speedscope_file *file = context;
    ARRAY_PUSH(&file->tracks, (struct speedscope_track){0});
    return json_read_object(input, read_track_member, file);
}

static struct error *read_shared_member(struct input *input, const char *key, void *file)
{
    return strcmp(key, "frames") == 0 ? json_read_array(input, read_frame, file) : json_skip_value(input);
}

static struct error *read_file_member(struct input *input, const char *key, void *context)
{
    struct speedscope_file *file = context;
    if (strcmp(key, "name") == 0)
        return read_string(input, file->profile, &file->profile->command);
    if (strcmp(key, "shared") == 0)
        return json_read_object(input, read_shared_member, file);
    if (strcmp(key, "profiles") != 0)
        return json_skip_value(input);
    file->has_profiles = true;
    return json_read_array(input, read_track, file);
}

struct error *speedscope_file_parse(struct speedscope_file *file, struct input *input)
{
    TRY(json_read_object(input, read_file_member, file));
    return file->has_profiles ? json_read_end(input) : not_speedscope();
}

void speedscope_file_deinit(struct speedscope_file *file)
{
    ARRAY_EACH(track, &file->tracks) {
        free(track->events.items);
        free(track->samples.items);
        free(track->weights.items);
    }
    free(file->tracks.items);
    free(file->frames.items);
}
