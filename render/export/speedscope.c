/* A timeline is written as "evented" profiles, because only events can leave a gap where a thread was not running.
 * Samples with no times, or with weights that are not time, are written as "sampled" ones. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "render/json.h"
#include "render/number.h"
#include "render/timeline.h"
#include "render/writers.h"

struct exporter {
    FILE *stream;
    struct timeline timeline;
    uint32_t *frame_of_label;
    const char *separator;
};

/* Whether every label with the text of label `first` is in the same place. */
static bool has_one_location(const struct view *view, size_t first)
{
    const struct view_label *labels = view->labels.items;
    for (size_t i = first + 1; i < view->labels.count && labels[i].first == first; i++) {
        if (strcmp(labels[i].file, labels[first].file) != 0 || labels[i].line != labels[first].line)
            return false;
    }
    return *labels[first].file;
}

/* There is one frame for each text, so that a function has one total whether or not it was inlined. */
static void write_frames(struct exporter *exporter)
{
    FILE *stream = exporter->stream;
    uint32_t count = 0;
    for (size_t i = 0; i < exporter->timeline.view.labels.count; i++) {
        const struct view_label *label = &exporter->timeline.view.labels.items[i];
        if (label->first == i) {
            fputs(count++ ? ",\n{\"name\":" : "\n{\"name\":", stream);
            json_write_quoted(stream, label->text);
            if (has_one_location(&exporter->timeline.view, i)) {
                fputs(",\"file\":", stream);
                json_write_quoted(stream, label->file);
                if (label->line)
                    fprintf(stream, ",\"line\":%u", label->line);
            }
            fputc('}', stream);
        }
        exporter->frame_of_label[i] = count - 1;
    }
}

static size_t busiest_track(const struct timeline *timeline)
{
    size_t busiest = 0;
    for (size_t i = 1; i < timeline->tracks.count; i++) {
        if (timeline->tracks.items[i].weight > timeline->tracks.items[busiest].weight)
            busiest = i;
    }
    return busiest;
}

static uint32_t frame_of_node(const struct exporter *exporter, uint32_t node)
{
    return exporter->frame_of_label[exporter->timeline.view.nodes.items[node].label];
}

static void write_event(void *context, bool opens, uint32_t node, uint64_t at_ns)
{
    /* There can be millions of events, and fprintf() would take most of the time. */
    struct exporter *exporter = context;
    char text[96], *end = stpcpy(stpcpy(text, exporter->separator), "{\"type\":\"");
    *end++ = opens ? 'O' : 'C';
    end = number_append(stpcpy(end, "\",\"frame\":"), frame_of_node(exporter, node));
    end = number_append(stpcpy(end, ",\"at\":"), at_ns);
    *end++ = '}';
    fwrite(text, 1, (size_t)(end - text), exporter->stream);
    exporter->separator = ",\n";
}

static void write_evented(struct exporter *exporter, const struct track *track)
{
    fprintf(exporter->stream, ",\"unit\":\"nanoseconds\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"events\":[",
            exporter->timeline.end_ns);
    exporter->separator = "\n";
    timeline_walk(&exporter->timeline, track, write_event, NULL, exporter);
}

static int compare_by_node(const void *first, const void *second, void *context)
{
    const uint32_t *sample_nodes = context;
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return COMPARE(sample_nodes[a], sample_nodes[b]) ?: COMPARE(a, b);
}

static void write_stacks(const struct exporter *exporter, const struct track *track)
{
    const struct view *view = &exporter->timeline.view;
    AUTO_FREE uint32_t *path = must_zalloc((view->max_depth + 1) * sizeof *path);
    for (size_t i = 0; i < track->count; i++) {
        uint32_t depth = 0;
        for (uint32_t node = view->sample_nodes[track->samples[i]]; node != VIEW_ROOT;
             node = view->nodes.items[node].parent)
            path[depth++] = frame_of_node(exporter, node);
        fputs(i ? ",\n[" : "\n[", exporter->stream);
        while (depth--) {
            char text[32], *end = number_append(text, path[depth]);
            *end++ = depth ? ',' : ']';
            fwrite(text, 1, (size_t)(end - text), exporter->stream);
        }
    }
}

static void write_sampled(const struct exporter *exporter, const struct track *track)
{
    const struct timeline *timeline = &exporter->timeline;
    const struct profile *profile = timeline->profile;
    FILE *stream = exporter->stream;
    if (!profile->has_timeline && track->count)
        qsort_r(track->samples, track->count, sizeof *track->samples, compare_by_node, timeline->view.sample_nodes);

    bool is_time = timeline->ns_per_weight > 0, is_bytes = strcmp(profile_unit(profile), "bytes") == 0;
    const char *other_unit = is_bytes ? "bytes" : "none";
    double scale = is_time ? timeline->ns_per_weight : 1;
    fprintf(stream, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%s,\"samples\":[",
            is_time ? "nanoseconds" : other_unit, number_of_weight(track->weight * scale).text);
    write_stacks(exporter, track);
    fputs("],\n\"weights\":[", stream);
    for (size_t i = 0; i < track->count; i++) {
        double weight = profile->samples.items[track->samples[i]].weight;
        fprintf(stream, "%s%s", i ? "," : "", number_of_weight(weight * scale).text);
    }
}

static void write_track(struct exporter *exporter, const struct track *track, const char *name)
{
    bool is_evented = exporter->timeline.profile->has_timeline && exporter->timeline.ns_per_weight > 0 &&
                      track != &exporter->timeline.suspended;
    fprintf(exporter->stream, "\n{\"type\":\"%s\",\"name\":", is_evented ? "evented" : "sampled");
    json_write_quoted(exporter->stream, name);
    if (is_evented)
        write_evented(exporter, track);
    else
        write_sampled(exporter, track);
    fputs("]}", exporter->stream);
}

static void write_tracks(struct exporter *exporter)
{
    const struct timeline *timeline = &exporter->timeline;
    /* Speedscope opens nothing if a file has no profile at all. */
    if (!timeline->tracks.count)
        write_track(exporter, &(struct track){0}, "no samples");
    ARRAY_EACH(track, &timeline->tracks) {
        if (track != timeline->tracks.items)
            fputc(',', exporter->stream);
        AUTO_FREE char *name = timeline_track_name(timeline, track);
        write_track(exporter, track, name);
    }
    if (timeline->suspended.count) {
        fputc(',', exporter->stream);
        write_track(exporter, &timeline->suspended, "suspended tasks");
    }
}

struct error *speedscope_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct exporter exporter = {.stream = stream};
    timeline_init(&exporter.timeline, profile, &options->view);
    exporter.frame_of_label = must_zalloc((exporter.timeline.view.labels.count + 1) * sizeof *exporter.frame_of_label);

    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"perfspy@" PERFSPY_VERSION "\",\n\"name\":",
          stream);
    json_write_quoted(stream, options->title ?: profile_string(profile, profile->command));
    fprintf(stream, ",\n\"activeProfileIndex\":%zu,\n\"shared\":{\"frames\":[", busiest_track(&exporter.timeline));
    write_frames(&exporter);
    fputs("]},\n\"profiles\":[", stream);
    write_tracks(&exporter);
    fputs("]}\n", stream);

    free(exporter.frame_of_label);
    timeline_deinit(&exporter.timeline);
    return NULL;
}
