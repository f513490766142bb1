/* Profiles are "evented" rather than "sampled", because only events can leave a gap where a thread was not running. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "render/number.h"
#include "render/writers.h"

/* One thread's samples. */
struct track {
    const struct thread *thread;
    uint32_t lock; /* In a profile of holders, only its samples of this lock. */
    const uint32_t *samples;
    size_t count;
    uint64_t first_ns;
    double weight;
};

/* The stretch of the time axis, which starts with the recording, that the latest sample of a track got. */
struct slot {
    uint64_t start_ns, end_ns;
    double weight_so_far;
    uint64_t ns_so_far;
};

struct exporter {
    const struct profile *profile;
    FILE *stream;
    struct view view;
    uint32_t *frame_of_label;
    ARRAY(struct track) tracks;
    uint64_t end_ns;

    uint32_t open_node; /* Its frames are the ones that the events so far leave open. */
    ARRAY(uint32_t) to_open;
    const char *separator;
};

static void write_string(FILE *stream, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    json_t *string = json_string(text);
    json_dumpf(string, stream, JSON_ENCODE_ANY);
    json_decref(string);
}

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
    for (size_t i = 0; i < exporter->view.labels.count; i++) {
        const struct view_label *label = &exporter->view.labels.items[i];
        if (label->first == i) {
            fputs(count++ ? ",\n{\"name\":" : "\n{\"name\":", stream);
            write_string(stream, label->text);
            if (has_one_location(&exporter->view, i)) {
                fputs(",\"file\":", stream);
                write_string(stream, label->file);
                if (label->line)
                    fprintf(stream, ",\"line\":%u", label->line);
            }
            fputc('}', stream);
        }
        exporter->frame_of_label[i] = count - 1;
    }
}

/* A sample stands for the time that led up to it, and gets exactly its weight. Instants are jittered, so one that
 * overlaps the previous sample, or misses it by less than a period, follows it directly. */
static void slot_advance(struct slot *slot, const struct profile *profile, const struct sample *sample)
{
    double period_ns = (double)NS_PER_S / profile->rate_hz;
    bool is_first = slot->weight_so_far == 0;

    /* Rounding the sum, and not each sample, keeps the error from growing. */
    slot->weight_so_far += sample->weight;
    uint64_t length_ns = (uint64_t)llround(slot->weight_so_far * period_ns) - slot->ns_so_far;
    slot->ns_so_far += length_ns;

    uint64_t earliest_ns = profile->start_ns + length_ns;
    uint64_t wanted_ns = sample->ts_ns > earliest_ns ? sample->ts_ns - earliest_ns : 0;
    bool follows_gap = is_first || wanted_ns >= slot->end_ns + (uint64_t)period_ns;
    slot->start_ns = follows_gap ? wanted_ns : slot->end_ns;
    slot->end_ns = slot->start_ns + length_ns;
}

static int compare_tracks(const void *first, const void *second)
{
    const struct track *a = first, *b = second;
    int order = COMPARE(a->thread->pid, b->thread->pid);
    order = order ?: COMPARE(a->thread->tid, b->thread->tid);
    order = order ?: COMPARE(a->lock, b->lock);
    return order ?: COMPARE(a->first_ns, b->first_ns);
}

static void add_track(struct exporter *exporter, struct track track)
{
    const struct profile *profile = exporter->profile;
    struct slot slot = {0};
    for (size_t i = 0; i < track.count; i++)
        slot_advance(&slot, profile, &profile->samples.items[track.samples[i]]);
    track.first_ns = profile->samples.items[track.samples[0]].ts_ns;
    track.weight = slot.weight_so_far;
    ARRAY_PUSH(&exporter->tracks, track);
    if (slot.end_ns > exporter->end_ns)
        exporter->end_ns = slot.end_ns;
}

static int compare_by_lock(const void *first, const void *second, void *context)
{
    const struct sample *samples = context;
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return COMPARE(samples[a].lock, samples[b].lock) ?: COMPARE(a, b);
}

/* A thread that holds two locks has two samples at one instant, which one track could not show. */
static void add_tracks_of_thread(struct exporter *exporter, const struct thread *thread, uint32_t *indices,
                                 size_t count)
{
    struct sample *samples = exporter->profile->samples.items;
    if (exporter->profile->lock_role != LOCK_ROLE_HOLDER) {
        add_track(exporter, (struct track){.thread = thread, .samples = indices, .count = count});
        return;
    }
    qsort_r(indices, count, sizeof *indices, compare_by_lock, samples);
    for (size_t start = 0, end = 0; start < count; start = end) {
        uint32_t lock = samples[indices[start]].lock;
        while (end < count && samples[indices[end]].lock == lock)
            end++;
        add_track(exporter,
                  (struct track){.thread = thread, .lock = lock, .samples = indices + start, .count = end - start});
    }
}

static void find_tracks(struct exporter *exporter, const struct thread_samples *groups)
{
    for (size_t thread = 0; thread < exporter->profile->threads.count; thread++) {
        size_t start = groups->starts[thread], count = groups->starts[thread + 1] - start;
        if (count)
            add_tracks_of_thread(exporter, &exporter->profile->threads.items[thread], groups->indices + start, count);
    }
    ARRAY_SORT(&exporter->tracks, compare_tracks);
}

static size_t busiest_track(const struct exporter *exporter)
{
    size_t busiest = 0;
    for (size_t i = 1; i < exporter->tracks.count; i++) {
        if (exporter->tracks.items[i].weight > exporter->tracks.items[busiest].weight)
            busiest = i;
    }
    return busiest;
}

static void write_event(struct exporter *exporter, char type, uint32_t node, uint64_t at_ns)
{
    /* There can be millions of events, and fprintf() would take most of the time. */
    char text[96], *end = stpcpy(stpcpy(text, exporter->separator), "{\"type\":\"");
    *end++ = type;
    end = number_append(stpcpy(end, "\",\"frame\":"), exporter->frame_of_label[exporter->view.nodes.items[node].label]);
    end = number_append(stpcpy(end, ",\"at\":"), at_ns);
    *end++ = '}';
    fwrite(text, 1, (size_t)(end - text), exporter->stream);
    exporter->separator = ",\n";
}

/* Closes and opens only the frames in which the open stack and the stack of `target` differ. */
static void move_to(struct exporter *exporter, uint32_t target, uint64_t at_ns)
{
    const struct view_node *nodes = exporter->view.nodes.items;
    uint32_t shared = exporter->open_node;
    for (; target < shared || target >= nodes[shared].end; shared = nodes[shared].parent)
        write_event(exporter, 'C', shared, at_ns);
    for (uint32_t node = target; node != shared; node = nodes[node].parent)
        ARRAY_PUSH(&exporter->to_open, node);
    while (exporter->to_open.count)
        write_event(exporter, 'O', exporter->to_open.items[--exporter->to_open.count], at_ns);
    exporter->open_node = target;
}

static void write_track(struct exporter *exporter, const struct track *track, const char *name)
{
    fputs("\n{\"type\":\"evented\",\"name\":", exporter->stream);
    write_string(exporter->stream, name);
    fprintf(exporter->stream, ",\"unit\":\"nanoseconds\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"events\":[",
            exporter->end_ns);
    exporter->separator = "\n";
    struct slot slot = {0};
    for (size_t i = 0; i < track->count; i++) {
        uint64_t previous_end_ns = slot.end_ns;
        slot_advance(&slot, exporter->profile, &exporter->profile->samples.items[track->samples[i]]);
        if (slot.start_ns > previous_end_ns)
            move_to(exporter, VIEW_ROOT, previous_end_ns);
        move_to(exporter, exporter->view.sample_nodes[track->samples[i]], slot.start_ns);
    }
    move_to(exporter, VIEW_ROOT, slot.end_ns);
    fputs("]}", exporter->stream);
}

static char *thread_title(const struct exporter *exporter, const struct thread *thread)
{
    const char *name = profile_string(exporter->profile, thread->name);
    const char *process_name = profile_string(exporter->profile, thread->process_name);
    const struct track *first = exporter->tracks.items, *last = first + exporter->tracks.count - 1;
    if (!thread->tid)
        return must_format("%s (%d)", process_name, thread->pid);
    if (first->thread->pid == last->thread->pid)
        return must_format("%s (%d)", name, thread->tid);
    return must_format("%s (%d): %s (%d)", process_name, thread->pid, name, thread->tid);
}

static char *track_name(const struct exporter *exporter, const struct track *track)
{
    const struct profile *profile = exporter->profile;
    AUTO_FREE char *title = thread_title(exporter, track->thread);
    if (track->lock == LOCK_NONE)
        return TAKE_POINTER(title);
    return must_format("%s holding %s", title, profile_string(profile, profile->locks.items[track->lock].name));
}

static void write_tracks(struct exporter *exporter)
{
    /* Speedscope opens nothing if a file has no profile at all. */
    if (!exporter->tracks.count)
        write_track(exporter, &(struct track){0}, "no samples");
    ARRAY_EACH(track, &exporter->tracks) {
        if (track != exporter->tracks.items)
            fputc(',', exporter->stream);
        AUTO_FREE char *name = track_name(exporter, track);
        write_track(exporter, track, name);
    }
}

void speedscope_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct exporter exporter = {.profile = profile, .stream = stream, .end_ns = profile->duration_ns};
    /* Tracks stand in for these roots, and Speedscope reverses stacks itself. */
    struct view_options view_options = options->view;
    view_options.by_process = view_options.by_thread = view_options.reverse = false;
    view_init(&exporter.view, profile, &view_options);
    exporter.frame_of_label = must_zalloc((exporter.view.labels.count + 1) * sizeof *exporter.frame_of_label);
    CLEANUP(thread_samples_deinit) struct thread_samples groups;
    thread_samples_init(&groups, profile);
    find_tracks(&exporter, &groups);

    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"perfspy@" PERFSPY_VERSION "\",\n\"name\":",
          stream);
    write_string(stream, options->title ?: profile_string(profile, profile->command));
    fprintf(stream, ",\n\"activeProfileIndex\":%zu,\n\"shared\":{\"frames\":[", busiest_track(&exporter));
    write_frames(&exporter);
    fputs("]},\n\"profiles\":[", stream);
    write_tracks(&exporter);
    fputs("]}\n", stream);

    free(exporter.frame_of_label);
    free(exporter.tracks.items);
    free(exporter.to_open.items);
    view_deinit(&exporter.view);
}
