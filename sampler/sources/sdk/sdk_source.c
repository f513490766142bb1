/* Brings what programs write through the SDK into the pipeline. Their records and the backend's events come by
 * different ways, so this decides which program of which process a buffer belongs to. */
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sampler/sources/sdk/drainer.h"
#include "sampler/sources/sdk/stream.h"
#include "sampler/sources/sources.h"

/* How long an announced buffer's records wait for the backend's news of its process. */
#define SETTLING_NS (100 * NS_PER_MS)
#define STRANGER_PATIENCE_NS NS_PER_S

struct feed {
    struct stream stream;
    batch_list waiting;
    uint64_t born_ns; /* The buffer was there by then. */
    bool has_ended, is_rejected;
    struct process_image *own_image; /* For a process that the backend missed. */
};

struct sdk {
    struct source_context *context;
    struct drainer *drainer;
    struct intake intake;
    struct map feeds;   /* By their origin's id. */
    uint64_t worked_ns; /* By the next call of work(), the pipeline has all that the backend had published by then. */
    pid_t python_without_sdk; /* A Python process that ended, or was recorded to the end, with no buffer; or 0. */
    bool is_started, has_seen_buffer;
};

static struct error *open_source(struct source_context *context, void **self)
{
    struct drainer *drainer;
    if (!context->trace->address || !context->scope->pid_count)
        return NULL;
    TRY(drainer_open(context->scope, context->trace->address, &drainer));
    struct sdk *sdk = *self = MUST_COPY((struct sdk){.context = context, .drainer = drainer});
    intake_init(&sdk->intake, context->profile);
    return NULL;
}

/* Uprobes cannot find the Python class of one of PySide's objects. The SDK can, if it is there before the application
 * is made. */
static const char *qt_request(const struct source_context *context)
{
    if (!context->trace->qt_events)
        return "";
    if (!context->probes_qt)
        return PERFSPY_WIRE_QT_REQUEST "\n";
    return context->scope->is_launched ? PERFSPY_WIRE_PYSIDE_REQUEST "\n" : "";
}

static char *make_request(const struct source_context *context)
{
    const struct trace_options *trace = context->trace;
    const size_t size = sizeof((struct perfspy_wire_header *)0)->request;
    char *request = must_alloc(size);
    char *end = stpcpy(request, qt_request(context));
    for (size_t i = 0; i < trace->pattern_count; i++) {
        if (strlen(trace->patterns[i]) + 2 <= size - (size_t)(end - request))
            end = stpcpy(stpcpy(end, trace->patterns[i]), "\n");
        else
            profile_add_note(context->profile,
                             "There are too many names to trace, so a running Python was not told of all.");
    }
    return request;
}

static void update_drainer(struct sdk *sdk)
{
    const struct source_context *context = sdk->context;
    pid_list pids = {0};
    MAP_EACH(entry, &context->processes->images) {
        ARRAY_PUSH(&pids, (pid_t)entry->key);
    }
    /* Our child's pid cannot be reused, as we have not waited for it. */
    if (context->scope->is_launched && !process_table_find(context->processes, context->scope->pids[0]))
        ARRAY_PUSH(&pids, context->scope->pids[0]);
    drainer_update(sdk->drainer, pids, make_request(context));
}

static void start(void *self)
{
    struct sdk *sdk = self;
    update_drainer(sdk);
    drainer_start(sdk->drainer);
    sdk->is_started = true;
}

static void suspend(void *self)
{
    struct sdk *sdk = self;
    drainer_stop(sdk->drainer);
    sdk->is_started = false;
}

static struct feed *feed_of(struct sdk *sdk, const struct batch *batch)
{
    struct feed *feed = map_get_pointer(&sdk->feeds, batch->origin.id);
    if (!feed) {
        feed = MUST_COPY(
            (struct feed){.stream = {sdk->context, &sdk->intake, .origin = batch->origin}, .born_ns = batch->to_ns});
        map_put_pointer(&sdk->feeds, batch->origin.id, feed);
        sdk->has_seen_buffer = true;
    }
    struct wire_record first;
    struct cursor bytes = cursor_of(batch->bytes.items, batch->bytes.count);
    if (wire_record_next(&bytes, &first))
        feed->born_ns = MIN(feed->born_ns, first.ts_ns - (uint64_t)batch->origin.clock_offset_ns);
    return feed;
}

static void collect(struct sdk *sdk)
{
    batch_list batches;
    note_list notes;
    drainer_take(sdk->drainer, &batches, &notes);
    ARRAY_EACH(batch, &batches) {
        struct feed *feed = feed_of(sdk, batch);
        feed->has_ended |= batch->ending == BATCH_IS_LAST;
        ARRAY_PUSH(&feed->waiting, *batch);
    }
    ARRAY_EACH(note, &notes) {
        intake_add_note(&sdk->intake, cursor_of(*note, strlen(*note)));
        free(*note);
    }
    free(batches.items);
    free(notes.items);
}

/* The program is known to have ended by `end_ns`. */
static void read_waiting(struct sdk *sdk, struct feed *feed, struct process_image *image, uint64_t end_ns)
{
    uint64_t stop_ns = sdk->context->stop_ns;
    ARRAY_EACH(batch, &feed->waiting) {
        batch->from_ns = MAX(batch->from_ns, sdk->context->profile->start_ns);
        stream_read(&feed->stream, image, batch, stop_ns);
        if (batch->ending != BATCH_GOES_ON)
            stream_interrupt(&feed->stream, image, MIN(MIN(batch->to_ns, end_ns), stop_ns));
        free(batch->bytes.items);
    }
    feed->waiting.count = 0;
}

static void free_feed(struct feed *feed)
{
    ARRAY_FREE(batch, &feed->waiting, free(batch->bytes.items));
    stream_deinit(&feed->stream);
    process_image_free(feed->own_image);
    free(feed);
}

static bool is_finished(const struct feed *feed)
{
    return feed->is_rejected || (feed->has_ended && !feed->waiting.count);
}

/* `settled_ns` is how far the pipeline has got. */
static void advance(struct sdk *sdk, struct feed *feed, uint64_t settled_ns)
{
    struct origin *origin = &feed->stream.origin;
    struct process_image *image = process_table_find(sdk->context->processes, origin->pid);
    origin->is_known_target |= image != NULL;
    if (settled_ns < origin->announced_ns + (origin->is_known_target ? SETTLING_NS : STRANGER_PATIENCE_NS))
        return;
    if (!origin->is_known_target) {
        drainer_reject(sdk->drainer, origin->id);
        feed->is_rejected = true;
        return;
    }
    if (!image && !feed->own_image)
        feed->own_image = process_image_new(sdk->context->processes->host, origin->pid,
                                            profile_add_string(sdk->context->profile, origin->name));
    read_waiting(sdk, feed, image ?: feed->own_image, UINT64_MAX);
}

static void advance_all(struct sdk *sdk, uint64_t settled_ns)
{
    collect(sdk);
    MAP_EACH(entry, &sdk->feeds) {
        advance(sdk, entry->pointer, settled_ns);
    }
    MAP_KEEP(entry, &sdk->feeds, !is_finished(entry->pointer), free_feed);
}

static void work(void *self)
{
    struct sdk *sdk = self;
    uint64_t settled_ns = TAKE_VALUE(sdk->worked_ns, clock_now_ns());
    update_drainer(sdk);
    /* Once the backend has stopped, there is no more to wait for. */
    advance_all(sdk, sdk->is_started ? settled_ns : UINT64_MAX);
}

/* A buffer that lives on is the next program's: ptrace sees an exec some time after it. */
static void close_image(void *self, struct process_image *image, uint64_t ts_ns)
{
    struct sdk *sdk = self;
    drainer_flush(sdk->drainer, image->pid);
    collect(sdk);
    if (image->space.interpreter.module && !sdk->has_seen_buffer)
        sdk->python_without_sdk = image->pid;
    MAP_EACH(entry, &sdk->feeds) {
        struct feed *feed = entry->pointer;
        if (feed->stream.origin.pid == image->pid && feed->has_ended && feed->born_ns <= ts_ns)
            read_waiting(sdk, feed, image, ts_ns);
    }
    MAP_KEEP(entry, &sdk->feeds, !is_finished(entry->pointer), free_feed);
}

static void cut(void *self, uint64_t end_ns)
{
    (void)end_ns;
    struct sdk *sdk = self;
    intake_renew_events(&sdk->intake);
}

static void renumber(void *self, struct copier *copier)
{
    struct sdk *sdk = self;
    intake_renew_strings(&sdk->intake);
    MAP_EACH(entry, &sdk->feeds) {
        struct feed *feed = entry->pointer;
        open_spans_renumber(&feed->stream.open, copier);
        /* Those that are still wanted are found again. */
        inner_tids_deinit(&feed->stream.tids);
        feed->stream.tids.read_ns = 0;
        if (feed->own_image) {
            process_image_forget_unused(feed->own_image);
            process_image_renumber(feed->own_image, copier);
        }
    }
}

/* Only the SDK can look for a Python function, so without it we cannot say that there is none of that name. */
static void explain_missing_sdk(struct sdk *sdk)
{
    struct source_context *context = sdk->context;
    const struct trace_options *trace = context->trace;
    const char *advice = context->scope->is_launched
                             ? "Import perfspy in it, or run it without -I, -E and -S, and with the PYTHONPATH that it "
                               "is given."
                             : "Import perfspy in it, or have perfspy launch it.";
    for (size_t i = 0; i < trace->pattern_count; i++) {
        if (context->is_traced[i] || !strchr(trace->patterns[i], '.'))
            continue;
        profile_add_note(context->profile, "%s was not traced, as the SDK is not loaded in Python process %d. %s",
                         trace->patterns[i], sdk->python_without_sdk, advice);
        context->is_traced[i] = true;
    }
}

static void close_source(void *self, uint64_t end_ns)
{
    (void)end_ns;
    struct sdk *sdk = self;
    if (sdk->is_started)
        suspend(sdk);
    advance_all(sdk, UINT64_MAX);
    if (sdk->python_without_sdk && !sdk->has_seen_buffer)
        explain_missing_sdk(sdk);
    MAP_FREE(&sdk->feeds, free_feed);
    drainer_close(sdk->drainer);
    free(sdk);
}

const struct event_source sdk_source = {.open = open_source,
                                        .start = start,
                                        .suspend = suspend,
                                        .work = work,
                                        .close_image = close_image,
                                        .cut = cut,
                                        .renumber = renumber,
                                        .close = close_source};
