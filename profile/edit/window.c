#include "profile/edit/window.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "profile/edit/copier.h"
#include "profile/edit/cut.h"
#include "profile/edit/heap.h"

struct shared_segment {
    struct segment segment;
    atomic_uint holder_count;
    size_t bytes;
    double weight;
};

typedef ARRAY(struct shared_segment *) segment_list;

struct window {
    size_t max_bytes;
    pthread_mutex_t lock; /* Guards the members below. */
    pthread_cond_t has_changed;
    segment_list kept; /* Oldest first. */
    struct window_facts facts;
    uint64_t evicted_ns;      /* The end of the last segment that went for lack of memory, or 0. */
    struct profile allocated; /* See window_extract_heap(). All zeros until a segment of the heap comes. */
};

void segment_release(const struct segment *segment)
{
    struct shared_segment *shared = (struct shared_segment *)segment;
    if (!shared || --shared->holder_count)
        return;
    profile_deinit(&shared->segment.profile);
    free(shared);
}

void segment_release_pointee(const struct segment **segment)
{
    segment_release(*segment);
}

void segment_add_to(const struct segment *segment, struct profile *sum)
{
    profile_add_stretch(sum, &segment->profile, 0, UINT64_MAX);
}

static uint64_t end_of(const struct shared_segment *shared)
{
    return shared->segment.profile.start_ns + shared->segment.profile.duration_ns;
}

static void release_all(segment_list *list)
{
    ARRAY_FREE(shared, list, segment_release(&(*shared)->segment));
}

struct window *window_new(uint64_t length_ns, size_t max_bytes)
{
    return MUST_COPY((struct window){.max_bytes = max_bytes,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .has_changed = PTHREAD_COND_INITIALIZER,
                                     .facts.length_ns = length_ns});
}

void window_free(struct window *window)
{
    if (!window)
        return;
    release_all(&window->kept);
    profile_deinit(&window->allocated);
    free(window);
}

/* The newest segment stays whatever its size, or threads that wait for it would get nothing. */
static void drop_oldest(struct window *window)
{
    struct window_facts *facts = &window->facts;
    struct shared_segment **kept = window->kept.items;
    size_t count = 0;
    for (; count + 1 < window->kept.count; count++) {
        bool is_old = facts->end_ns - MIN(facts->end_ns, end_of(kept[count])) >= facts->length_ns;
        if (!is_old && facts->bytes <= window->max_bytes)
            break;
        if (!is_old)
            window->evicted_ns = end_of(kept[count]);
        facts->bytes -= kept[count]->bytes;
        facts->weight -= kept[count]->weight;
        segment_release(&kept[count]->segment);
    }
    window->kept.count -= count;
    memmove(kept, kept + count, window->kept.count * sizeof(struct shared_segment *));
    facts->start_ns = kept[0]->segment.profile.start_ns;
}

static void count_allocated(struct profile *sum, const struct profile *segment)
{
    if (sum->heap.recording_ns != segment->heap.recording_ns) {
        profile_deinit(sum);
        profile_init(sum, false);
        sum->heap.recording_ns = segment->heap.recording_ns;
    }
    heap_add_allocated(sum, segment);
}

void window_add(struct window *window, struct profile *profile)
{
    struct shared_segment *shared = must_zalloc(sizeof *shared);
    shared->segment.profile = TAKE_VALUE(*profile, (struct profile){0});
    const struct profile *own = &shared->segment.profile;
    shared->holder_count = 1;
    shared->bytes = sizeof *shared + profile_size(own);
    shared->weight = profile_total_weight(own);

    HOLD_MUTEX(&window->lock);
    struct window_facts *facts = &window->facts;
    shared->segment.serial = ++facts->newest_serial;
    facts->end_ns = end_of(shared);
    facts->bytes += shared->bytes;
    facts->weight += shared->weight;
    facts->all_weight += shared->weight;
    facts->lost += own->tallies[TALLY_LOST];
    facts->lost_events += own->lost_events;
    if (mode_is_of_heap(own->mode))
        count_allocated(&window->allocated, own);
    ARRAY_PUSH(&window->kept, shared);
    drop_oldest(window);
    pthread_cond_broadcast(&window->has_changed);
}

void window_close(struct window *window)
{
    HOLD_MUTEX(&window->lock);
    window->facts.is_closed = true;
    pthread_cond_broadcast(&window->has_changed);
}

const struct segment *window_next(struct window *window, uint64_t serial, uint64_t timeout_ns)
{
    uint64_t now_ns = clock_now_ns();
    struct timespec deadline = timespec_from_ns(now_ns + MIN(timeout_ns, UINT64_MAX - now_ns));
    HOLD_MUTEX(&window->lock);
    const struct window_facts *facts = &window->facts;
    while (timeout_ns && facts->newest_serial <= serial && !facts->is_closed &&
           pthread_cond_clockwait(&window->has_changed, &window->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    struct shared_segment *next = NULL;
    if (facts->newest_serial > serial) {
        next = window->kept.items[window->kept.count - MIN(window->kept.count, facts->newest_serial - serial)];
        next->holder_count++;
    }
    return next ? &next->segment : NULL;
}

void window_extract(struct window *window, uint64_t from_ns, uint64_t to_ns, bool wants_timeline,
                    struct profile *profile)
{
    /* Adding up takes long, and must not keep the recorder from adding more. */
    CLEANUP(release_all) segment_list held = {0};
    pthread_mutex_lock(&window->lock);
    ARRAY_EACH(shared, &window->kept) {
        (*shared)->holder_count++;
        ARRAY_PUSH(&held, *shared);
    }
    bool is_cut_short =
        from_ns < window->evicted_ns && window->facts.end_ns - window->evicted_ns < window->facts.length_ns;
    pthread_mutex_unlock(&window->lock);

    profile_init(profile, wants_timeline);
    ARRAY_EACH(shared, &held) {
        profile_add_stretch(profile, &(*shared)->segment.profile, from_ns, to_ns);
    }
    heap_make_samples(profile);
    if (is_cut_short)
        profile_add_note(profile, "The start of this time is missing, as the window may take only %zu MB of memory.",
                         window->max_bytes >> 20);
}

void window_extract_heap(struct window *window, struct profile *profile)
{
    profile_init(profile, false);
    HOLD_MUTEX(&window->lock);
    if (!window->allocated.heap.recording_ns)
        return;
    const struct profile *newest = &window->kept.items[window->kept.count - 1]->segment.profile;
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, newest, profile);
    copier_set_facts(&copier);
    copier_add_notes(&copier);
    profile->wall_start_ns = newest->wall_start_ns + newest->duration_ns;
    heap_add_allocated(profile, &window->allocated);
    heap_add_live(profile, newest);
}

struct window_facts window_facts(struct window *window)
{
    HOLD_MUTEX(&window->lock);
    return window->facts;
}
