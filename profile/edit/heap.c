#include "profile/edit/heap.h"

#include <sys/param.h>

#include "base/memory.h"
#include "profile/edit/copier.h"

struct moment {
    uint64_t ts_ns;
    size_t index; /* Of a change. */
};

#define END_OF_TIME ((struct moment){UINT64_MAX, SIZE_MAX})

static int compare_moments(const void *first, const void *second)
{
    const struct moment *a = first, *b = second;
    return COMPARE(a->ts_ns, b->ts_ns) ?: COMPARE(a->index, b->index);
}

static struct moment moment_of(const struct heap_log *log, const struct heap_change *change)
{
    return (struct moment){change->ts_ns, (size_t)(change - log->changes.items)};
}

/* The last change that counts. */
static struct moment find_last_moment(const struct profile *profile)
{
    const struct heap_log *log = &profile->heap;
    if (profile->mode != MODE_HEAP_PEAK)
        return END_OF_TIME;
    AUTO_FREE ARRAY(struct moment) moments = {0};
    ARRAY_EACH(change, &log->changes) {
        ARRAY_PUSH(&moments, moment_of(log, change));
    }
    ARRAY_SORT(&moments, compare_moments);
    struct moment peak = END_OF_TIME;
    double bytes = 0, most = 0;
    ARRAY_EACH(moment, &moments) {
        const struct heap_change *change = &log->changes.items[moment->index];
        bytes += heap_change_sign(change) * change->bytes;
        peak = bytes > most ? *moment : peak;
        most = MAX(most, bytes);
    }
    return peak;
}

static bool counts(const struct heap_log *log, const struct heap_change *change, struct moment last)
{
    struct moment own = moment_of(log, change);
    return compare_moments(&own, &last) <= 0;
}

static int compare_samples(const void *first, const void *second)
{
    const struct sample *a = first, *b = second;
    return COMPARE(a->ts_ns, b->ts_ns) ?: COMPARE(a->thread, b->thread) ?: COMPARE(a->stack, b->stack);
}

void heap_make_samples(struct profile *profile)
{
    if (!mode_is_of_heap(profile->mode) || !profile->heap.changes.count)
        return;
    free(profile_take_samples(profile, &(size_t){0}));
    struct moment last = find_last_moment(profile);
    AUTO_FREE ARRAY(struct sample) blocks = {0};
    CLEANUP(interner_deinit) struct interner places = {0};
    ARRAY_EACH(change, &profile->heap.changes) {
        if (profile->mode == MODE_HEAP_ALLOCATED ? change->kind != HEAP_ALLOCATED
                                                 : !counts(&profile->heap, change, last))
            continue;
        const uint64_t key[] = {change->born_ns, map_key_of_pair(change->thread, change->stack)};
        uint32_t place = interner_add(&places, key, sizeof key);
        if (place >= blocks.count)
            ARRAY_PUSH(&blocks,
                       (struct sample){.ts_ns = change->born_ns, .thread = change->thread, .stack = change->stack});
        blocks.items[place].weight += heap_change_sign(change) * change->bytes;
    }
    ARRAY_KEEP(block, &blocks, block->weight >= 1);
    ARRAY_SORT(&blocks, compare_samples);
    ARRAY_EACH(block, &blocks) {
        block->ts_ns = MAX(MIN(block->ts_ns, profile->start_ns + profile->duration_ns - 1), profile->start_ns);
        profile_add_sample(profile, block);
    }
}

static heap_total_list add_up(const struct heap_log *log, uint64_t before_ns, struct moment last)
{
    heap_total_list totals = {0};
    CLEANUP(map_deinit) struct map places = {0};
    ARRAY_EACH(change, &log->changes) {
        if (change->ts_ns >= before_ns && change->kind != HEAP_CARRIED)
            continue;
        struct heap_total *total = MAP_ITEM(&places, map_key_of_pair(change->thread, change->stack), &totals,
                                            (struct heap_total){.thread = change->thread, .stack = change->stack});
        double is_new = change->kind == HEAP_ALLOCATED, sign = counts(log, change, last) * heap_change_sign(change);
        total->allocated_objects += is_new * change->objects;
        total->allocated_bytes += is_new * change->bytes;
        total->live_objects += sign * change->objects;
        total->live_bytes += sign * change->bytes;
    }
    ARRAY_EACH(total, &totals) {
        total->live_bytes = MAX(total->live_bytes, 0);
        total->live_objects = total->live_bytes > 0 ? MAX(total->live_objects, 0) : 0;
    }
    return totals;
}

heap_total_list heap_totals_before(const struct profile *profile, uint64_t ts_ns)
{
    return add_up(&profile->heap, ts_ns, END_OF_TIME);
}

heap_total_list heap_totals(const struct profile *profile)
{
    return add_up(&profile->heap, UINT64_MAX, find_last_moment(profile));
}

struct heap_change heap_total_carry(const struct heap_total *total, uint64_t start_ns)
{
    return (struct heap_change){start_ns,      start_ns,     total->live_bytes, total->live_objects,
                                total->thread, total->stack, HEAP_CARRIED};
}

static void add_without_threads(struct profile *sum, const struct profile *part, bool is_live)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, part, sum);
    if (!sum->threads.count)
        profile_add_thread(sum, &(struct thread){0});
    AUTO_FREE heap_total_list totals = heap_totals_before(part, UINT64_MAX);
    ARRAY_EACH(total, &totals) {
        struct heap_change change = {.bytes = is_live ? total->live_bytes : total->allocated_bytes,
                                     .objects = is_live ? total->live_objects : total->allocated_objects,
                                     .kind = is_live ? HEAP_CARRIED : HEAP_ALLOCATED};
        if (change.bytes <= 0)
            continue;
        change.stack = copier_stack(&copier, total->stack);
        heap_log_add(&sum->heap, change, false);
        change.kind = HEAP_FREED;
        if (!is_live)
            heap_log_add(&sum->heap, change, false);
    }
}

void heap_add_live(struct profile *sum, const struct profile *part)
{
    add_without_threads(sum, part, true);
}

void heap_add_allocated(struct profile *sum, const struct profile *part)
{
    add_without_threads(sum, part, false);
}
