#include "cmd/watch/server/go_profile.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/edit/cut.h"

#define DEFAULT_LENGTH_NS (30 * NS_PER_S)
#define POLL_NS (100 * NS_PER_MS)
#define MAX_LATENESS_NS (30 * NS_PER_S)

struct collection {
    struct window *window;
    uint64_t from_ns, to_ns;
    uint64_t serial, reached_ns; /* Of the last segment that was seen. */
    uint64_t sampled_ns;
    struct profile *sum;
};

static void add_segment(struct collection *collection, const struct segment *segment)
{
    uint64_t start_ns = segment->profile.start_ns, end_ns = start_ns + segment->profile.duration_ns;
    uint64_t from_ns = MAX(start_ns, collection->from_ns), to_ns = MIN(end_ns, collection->to_ns);
    collection->serial = segment->serial;
    collection->reached_ns = end_ns;
    if (from_ns >= to_ns)
        return;
    profile_add_stretch(collection->sum, &segment->profile, collection->from_ns, collection->to_ns);
    collection->sampled_ns += to_ns - from_ns;
}

/* Segments are added up as they come, so the time may be longer than the window. */
static void collect(struct collection *collection, const struct exchange *exchange)
{
    while (collection->reached_ns < collection->to_ns && !exchange->is_abandoned) {
        /* These are read first, so that a segment which comes just before the end is not missed. */
        uint64_t now_ns = clock_now_ns();
        bool is_sampling = live_status(exchange->service->live).state == LIVE_SAMPLING;
        bool is_over = window_facts(collection->window).is_closed ||
                       now_ns > collection->to_ns + (is_sampling ? MAX_LATENESS_NS : 0);
        CLEANUP(segment_release_pointee)
        const struct segment *segment = window_next(collection->window, collection->serial, POLL_NS);
        if (segment)
            add_segment(collection, segment);
        else if (is_over)
            return;
    }
}

static bool check_sampling(struct exchange *exchange)
{
    enum live_state state = live_status(exchange->service->live).state;
    if (state == LIVE_STOPPED)
        return reply_refuse(&exchange->reply, REPLY_CONFLICT, "sampling is stopped: POST /start first");
    return state == LIVE_SAMPLING || reply_refuse(&exchange->reply, REPLY_UNAVAILABLE, "the target is not running");
}

/* The option that keeps CPU time out of the samples, or NULL. A thread that holds two locks has a sample for each. */
static char *find_obstacle(const struct recording_settings *settings)
{
    const text_list *held = &settings->locks.held;
    if (!mode_includes_cpu_time(recording_mode(settings)))
        return must_format("--mode %s", mode_name(recording_mode(settings)));
    if (settings->locks.waiting.count)
        return must_strdup("--lock-waiting");
    return held->count > 1 || (held->count && !*held->items[0]) ? must_strdup("--lock-held for more than one lock")
                                                                : NULL;
}

static bool check_clock(struct exchange *exchange)
{
    AUTO_FREE char *obstacle = find_obstacle(exchange->service->recording);
    return !obstacle ||
           reply_refuse(&exchange->reply, REPLY_CONFLICT,
                        "this is a CPU profile, which %s cannot give: get /profile?format=pprof", obstacle);
}

/* Clients file the answer under CPU time, whatever it says of itself. So only running samples are kept. */
static void keep_cpu_time(struct profile *profile)
{
    ARRAY_KEEP(sample, &profile->samples, mode_counts_cpu_time(profile->mode) || sample->state == THREAD_RUNNING);
    profile->mode = MODE_CPU;
    if (profile->lock_role == LOCK_ROLE_HOLDER)
        profile_add_note(profile, "This is only the CPU time that was spent holding the lock.");
}

/* False if it has refused the request. */
static bool collect_next(struct exchange *exchange, uint64_t length_ns, struct profile *sum)
{
    if (!check_sampling(exchange))
        return false;
    struct window *window = exchange->service->window;
    struct collection collection = {.window = window, .serial = window_facts(window).newest_serial, .sum = sum};
    collection.from_ns = clock_now_ns();
    collection.to_ns = collection.from_ns + length_ns;
    collect(&collection, exchange);
    if (!collection.sampled_ns)
        return reply_refuse(&exchange->reply, REPLY_UNAVAILABLE, "sampling ended before the profile began");
    if (collection.sampled_ns < length_ns)
        profile_add_note(sum, "Only %.3f s of the %.3f s that were asked for were sampled.",
                         (double)collection.sampled_ns / NS_PER_S, (double)length_ns / NS_PER_S);
    return true;
}

static void send_profile(struct exchange *exchange, struct profile *profile, const char *disposition)
{
    go_labels_bound(exchange->service->labels, profile);
    reply_with_profile(&exchange->reply, profile, exchange->format, exchange->service->render);
    if (exchange->reply.status == REPLY_OK)
        reply_add_header(&exchange->reply, "Content-Disposition", disposition);
}

void go_profile_answer(struct exchange *exchange)
{
    CLEANUP(profile_deinit) struct profile sum;
    profile_init(&sum, false);
    if (!check_clock(exchange) || !collect_next(exchange, exchange->length_ns ?: DEFAULT_LENGTH_NS, &sum))
        return;
    keep_cpu_time(&sum);
    send_profile(exchange, &sum, "attachment; filename=\"profile\"");
}

void go_heap_answer(struct exchange *exchange)
{
    if (!mode_is_of_heap(recording_mode(exchange->service->recording))) {
        reply_refuse(&exchange->reply, REPLY_CONFLICT, "the heap is not being recorded: start watch with --mode heap");
        return;
    }
    CLEANUP(profile_deinit) struct profile sum;
    if (exchange->length_ns) {
        profile_init(&sum, true);
        if (!collect_next(exchange, exchange->length_ns, &sum))
            return;
        ARRAY_KEEP(change, &sum.heap.changes, change->born_ns > sum.start_ns);
    } else {
        window_extract_heap(exchange->service->window, &sum);
    }
    sum.mode = MODE_HEAP;
    send_profile(exchange, &sum, "attachment; filename=\"heap\"");
}

void go_profile_mark_refusal(struct exchange *exchange)
{
    if (exchange->reply.status != REPLY_OK && text_starts_with(exchange->request.path, "/debug/pprof/"))
        reply_add_header(&exchange->reply, "X-Go-Pprof", "1");
}
