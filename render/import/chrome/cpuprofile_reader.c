/* V8's .cpuprofile, as `node --cpu-prof` and Chrome write it: what a Chrome trace has in chunks, in one piece. */
#include <math.h>

#include "base/memory.h"
#include "render/import/chrome/chrome_file.h"

struct reader {
    struct chrome_file *file;
    ARRAY(uint32_t) leaves; /* Keys of nodes. */
    ARRAY(double) deltas_us;
    bool has_samples;
};

bool cpuprofile_recognises(struct span head)
{
    return span_starts_with(span_trim_start(head), "{") && !json_has_key(head, "\"traceEvents\"") &&
           (json_has_key(head, "\"timeDeltas\"") ||
            (json_has_key(head, "\"nodes\"") && json_has_key(head, "\"callFrame\"")));
}

static struct error *read_node(struct input *input, void *context)
{
    struct reader *reader = context;
    json_auto_t *node = NULL;
    TRY(json_read_exact_value(input, &node));
    if (!json_object_get(node, "id") || !json_is_object(json_object_get(node, "callFrame")))
        return error_new("line %zu: invalid .cpuprofile: a node needs an \"id\" and a \"callFrame\"",
                         input->line_number + 1);
    chrome_add_v8_node(reader->file, 0, node);
    return NULL;
}

static struct error *read_leaf(struct input *input, void *context)
{
    struct reader *reader = context;
    json_auto_t *id = NULL;
    TRY(json_read_exact_value(input, &id));
    ARRAY_PUSH(&reader->leaves, chrome_v8_key(reader->file, 0, id));
    return NULL;
}

static struct error *read_delta(struct input *input, void *context)
{
    struct reader *reader = context;
    json_auto_t *value = NULL;
    TRY(json_read_exact_value(input, &value));
    double delta_us;
    bool is_timed = chrome_get_number(value, &delta_us);
    ARRAY_PUSH(&reader->deltas_us, is_timed ? delta_us : NAN);
    return NULL;
}

static struct error *read_member(struct input *input, const char *key, void *context)
{
    struct reader *reader = context;
    if (strcmp(key, "nodes") == 0)
        return json_read_array(input, read_node, reader);
    if (strcmp(key, "timeDeltas") == 0)
        return json_read_array(input, read_delta, reader);
    if (strcmp(key, "samples") == 0) {
        reader->has_samples = true;
        return json_read_array(input, read_leaf, reader);
    }
    json_auto_t *value = NULL;
    TRY(json_read_exact_value(input, &value));
    uint64_t *start_ns = &reader->file->v8_profiles.items[0].start_ns;
    if (strcmp(key, "startTime") == 0 && chrome_get_ns(value, start_ns))
        chrome_cover(reader->file, *start_ns);
    return NULL;
}

static struct error *add_samples(const struct reader *reader)
{
    if (!reader->has_samples)
        return error_new("it has V8's nodes, but no \"samples\" beside them, as a .cpuprofile has");
    if (reader->leaves.count != reader->deltas_us.count)
        return error_new("invalid .cpuprofile: it has %zu samples but %zu timeDeltas", reader->leaves.count,
                         reader->deltas_us.count);
    for (size_t i = 0; i < reader->leaves.count; i++) {
        if (!reader->file->frames.items[reader->leaves.items[i]].is_defined)
            return error_new("invalid .cpuprofile: sample %zu is of a node that it lacks", i + 1);
        chrome_add_v8_sample(reader->file, 0, reader->leaves.items[i], reader->deltas_us.items[i]);
    }
    return NULL;
}

static struct error *parse(struct chrome_file *file, struct input *input)
{
    struct reader reader = {.file = file};
    /* V8 samples its thread whether it runs or not, and calls the waiting "(idle)". */
    file->profile->mode = MODE_WALL;
    ARRAY_PUSH(&file->v8_profiles, (struct v8_profile){.track = chrome_track_by_ids(file, 0, 0)});
    struct error *error = json_read_object(input, read_member, &reader) ?: json_read_end(input) ?: add_samples(&reader);
    free(reader.leaves.items);
    free(reader.deltas_us.items);
    return error;
}

struct error *cpuprofile_read(struct input *input, struct profile *profile)
{
    return chrome_read_with(parse, input, profile);
}
