/* The samples that other tools put in a Chrome trace. Each names a leaf in a table of frames that have parents. */
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "render/import/chrome/chrome_file.h"

/* V8 numbers the nodes of each profile anew. */
static uint32_t key_of(struct chrome_file *file, uint32_t v8_profile, const char *id)
{
    AUTO_FREE char *text = must_format("%u %s", v8_profile, id);
    uint32_t key = interner_add_text(&file->frame_keys, text);
    if (key == file->frames.count)
        ARRAY_PUSH(&file->frames, (struct chrome_frame){0});
    return key;
}

static uint32_t key_of_value(struct chrome_file *file, uint32_t v8_profile, const json_t *id)
{
    AUTO_FREE char *text = chrome_text_of(id);
    return key_of(file, v8_profile, text);
}

static void define_frame(struct chrome_file *file, uint32_t v8_profile, uint32_t key, const json_t *node,
                         uint32_t frame)
{
    const json_t *parent_id = json_object_get(node, "parent"), *children = json_object_get(node, "children");
    uint32_t parent = file->frames.items[key].parent;
    if (parent_id && !json_is_null(parent_id))
        parent = key_of_value(file, v8_profile, parent_id) + 1;
    file->frames.items[key] = (struct chrome_frame){.frame = frame, .parent = parent, .is_defined = true};
    for (size_t i = 0; i < json_array_size(children); i++) {
        uint32_t child = key_of_value(file, v8_profile, json_array_get(children, i));
        file->frames.items[child].parent = key + 1;
    }
}

void chrome_add_frame(struct chrome_file *file, const char *key, const json_t *frame)
{
    const char *name = json_string_value(json_object_get(frame, "name")) ?: FRAME_NAME_UNKNOWN;
    uint32_t module = profile_add_string(file->profile, json_string_value(json_object_get(frame, "category")));
    define_frame(file, 0, key_of(file, 0, key), frame,
                 import_frame(file->profile, span_of(name), (struct frame){.module = module}));
}

void chrome_add_v8_node(struct chrome_file *file, uint32_t index, const json_t *node)
{
    uint32_t v8_profile = index + 1;
    const json_t *call = json_object_get(node, "callFrame");
    const char *name = json_text_at(call, "functionName");
    const char *url = json_text_at(call, "url");
    struct frame frame = {
        .file = profile_add_string(file->profile, url + (text_starts_with(url, "file:///") ? strlen("file://") : 0))};
    /* Its lines count from 0, and are -1 where there is none. */
    frame.function_line = frame.file ? (uint32_t)json_integer_value(json_object_get(call, "lineNumber")) + 1 : 0;
    uint32_t key = key_of_value(file, v8_profile, json_object_get(node, "id"));
    define_frame(file, v8_profile, key, node,
                 import_frame(file->profile, span_of(*name ? name : "(anonymous)"), frame));
    file->frames.items[key].is_hidden = strcmp(name, "(root)") == 0;
}

uint32_t chrome_v8_key(struct chrome_file *file, uint32_t index, const json_t *id)
{
    return key_of_value(file, index + 1, id);
}

void chrome_add_v8_sample(struct chrome_file *file, uint32_t index, uint32_t frame_key, double delta_us)
{
    struct v8_profile *v8 = &file->v8_profiles.items[index];
    if (!(fabs((double)v8->now_ns + delta_us * NS_PER_US) <= IMPORT_MAX_TIME_NS / 2)) {
        file->faults[CHROME_BAD_TIME]++;
        return;
    }
    v8->now_ns += llround(delta_us * NS_PER_US);
    if (v8->now_ns <= v8->latest_ns)
        return; /* It stands for no time. */
    struct chrome_sample sample = {.at_ns = v8->now_ns,
                                   .weight = (double)(v8->now_ns - v8->latest_ns),
                                   .frame_key = frame_key,
                                   .v8_profile = index + 1};
    ARRAY_PUSH(&file->samples, sample);
    v8->latest_ns = v8->now_ns;
}

static void add_v8_chunk(struct chrome_file *file, uint32_t index, const json_t *data)
{
    const json_t *chunk = json_object_get(data, "cpuProfile"), *nodes = json_object_get(chunk, "nodes");
    const json_t *leaves = json_object_get(chunk, "samples"), *deltas = json_object_get(data, "timeDeltas");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        chrome_add_v8_node(file, index, json_array_get(nodes, i));
    for (size_t i = 0; i < json_array_size(leaves); i++) {
        double delta_us;
        bool is_timed = chrome_get_number(json_array_get(deltas, i), &delta_us);
        chrome_add_v8_sample(file, index, chrome_v8_key(file, index, json_array_get(leaves, i)),
                             is_timed ? delta_us : NAN);
    }
}

/* The "Profile" event is on the thread that was sampled, and the chunks are on the sampler's. */
static void add_v8_event(struct chrome_file *file, const json_t *event, bool is_start)
{
    uint32_t track = chrome_track_of(file, event);
    AUTO_FREE char *id = chrome_text_of(json_object_get(event, "id"));
    AUTO_FREE char *key = must_format("%d %s", file->tracks.items[track].pid, id);
    uint32_t index = interner_add_text(&file->v8_ids, key);
    if (index == file->v8_profiles.count)
        ARRAY_PUSH(&file->v8_profiles, (struct v8_profile){0});
    struct v8_profile *v8 = &file->v8_profiles.items[index];
    const json_t *data = json_object_get(json_object_get(event, "args"), "data");
    if (is_start || !v8->start_ns) {
        v8->track = track;
        chrome_get_ns(json_object_get(data, "startTime") ?: json_object_get(event, "ts"), &v8->start_ns);
    }
    add_v8_chunk(file, index, data);
}

void chrome_add_sample(struct chrome_file *file, const json_t *event)
{
    const char *name = json_text_at(event, "name");
    const json_t *leaf = json_object_get(event, "sf"), *weight = json_object_get(event, "weight");
    struct chrome_sample sample = {.weight = 1, .lacks_pid = !json_object_get(event, "pid")};
    uint64_t ts_ns;
    if (strcmp(name, "Profile") == 0 || strcmp(name, "ProfileChunk") == 0) {
        add_v8_event(file, event, strcmp(name, "Profile") == 0);
    } else if (!leaf) {
        file->faults[CHROME_NO_STACK]++;
    } else if (!chrome_get_ns(json_object_get(event, "ts"), &ts_ns)) {
        file->faults[CHROME_BAD_TIME]++;
    } else if (weight && !(chrome_get_number(weight, &sample.weight) && sample.weight >= 0 &&
                           sample.weight < IMPORT_MAX_WEIGHT)) {
        file->faults[CHROME_NO_VALUE]++;
    } else {
        sample.at_ns = (int64_t)ts_ns;
        sample.track = chrome_track_of(file, event);
        sample.frame_key = key_of_value(file, 0, leaf);
        ARRAY_PUSH(&file->samples, sample);
    }
}

static struct error *resolve(struct chrome_file *file, uint32_t key)
{
    struct chrome_frame *frames = file->frames.items;
    AUTO_FREE ARRAY(uint32_t) path = {0};
    uint32_t next = key + 1;
    for (; next && !frames[next - 1].is_resolved && path.count <= file->frames.count; next = frames[next - 1].parent)
        ARRAY_PUSH(&path, next - 1);
    if (path.count > file->frames.count)
        return error_new("one of its stack frames is its own ancestor");
    uint32_t stack = next ? frames[next - 1].stack : STACK_EMPTY, depth = next ? frames[next - 1].depth : 0;
    for (size_t i = path.count; i--;) {
        struct chrome_frame *frame = &frames[path.items[i]];
        uint32_t id = frame->is_defined ? frame->frame : profile_add_marker(file->profile, FRAME_NAME_UNKNOWN);
        frame->stack = stack = frame->is_hidden ? stack : profile_add_stack(file->profile, stack, id);
        frame->depth = ++depth;
        frame->is_resolved = true;
    }
    return import_check_limits(file->profile, depth);
}

struct error *chrome_finish_samples(struct chrome_file *file)
{
    struct profile *profile = file->profile;
    CLEANUP(map_deinit) struct map by_tid = {0}; /* The "samples" beside the events have no pid. */
    for (size_t i = 0; i < file->tracks.count; i++) {
        if (file->tracks.items[i].pid)
            map_put(&by_tid, (uint64_t)file->tracks.items[i].tid, i + 1);
    }
    bool is_v8 = file->samples.count && file->samples.items[0].v8_profile, has_own = profile->samples.count;
    ARRAY_EACH(sample, &file->samples) {
        if (has_own || is_v8 != (sample->v8_profile != 0)) {
            file->faults[CHROME_OTHER_SAMPLER]++;
            continue;
        }
        TRY(resolve(file, sample->frame_key));
        const struct v8_profile *v8 = is_v8 ? &file->v8_profiles.items[sample->v8_profile - 1] : NULL;
        uint32_t track = v8 ? v8->track : sample->track;
        uint64_t known = sample->lacks_pid ? map_get(&by_tid, (uint64_t)file->tracks.items[track].tid) : 0;
        struct sample added = {.ts_ns = (v8 ? v8->start_ns : 0) + (uint64_t)sample->at_ns,
                               .weight = sample->weight,
                               .thread = chrome_thread_of(file, known ? (uint32_t)known - 1 : track),
                               .stack = file->frames.items[sample->frame_key].stack};
        profile_add_sample(profile, &added);
        chrome_cover(file, added.ts_ns);
        if (!v8) {
            profile->unit = profile_add_string(profile, "samples");
            profile->ns_per_weight = 0;
        }
    }
    return NULL;
}
