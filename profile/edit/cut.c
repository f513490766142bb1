#include "profile/edit/cut.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "profile/edit/copier.h"
#include "profile/edit/heap.h"

enum {
    MAX_CARRIED_COUNTERS = 1024,
    MAX_LASTING_NOTES = 32
};

counter_list profile_counters_at(const struct profile *profile, uint64_t ts_ns)
{
    counter_list values = {0};
    CLEANUP(map_deinit) struct map positions = {0};
    for (size_t i = profile->counters.count; i-- > 0;) {
        const struct counter_value *value = &profile->counters.items[i];
        uint64_t key = map_key_of_pair((uint32_t)value->pid, value->label.name), position = map_get(&positions, key);
        if (value->ts_ns > ts_ns)
            continue;
        if (!position && values.count < MAX_CARRIED_COUNTERS) {
            ARRAY_PUSH(&values, *value);
            map_put(&positions, key, values.count);
        } else if (position && values.items && value->ts_ns > values.items[position - 1].ts_ns) {
            values.items[position - 1] = *value;
        }
    }
    /* They were found newest first. */
    for (size_t i = 0, last = values.count - 1; i < values.count / 2; i++)
        values.items[i] = TAKE_VALUE(values.items[last - i], values.items[i]);
    ARRAY_EACH(value, &values) {
        value->label.argument_count = 0;
    }
    return values;
}

static void move_samples(struct copier *copier, struct profile *profile, const struct cut *cut, uint64_t limit_ns)
{
    ARRAY_EACH(sample, &profile->samples) {
        /* A sample may come late, as when ptrace had to wait for the thread to stop. */
        sample->ts_ns = MAX(sample->ts_ns, cut->start_ns);
        if (cut->is_last)
            sample->ts_ns = MIN(sample->ts_ns, cut->end_ns - 1);
    }
    ARRAY_SIFT(sample, &profile->samples, sample->ts_ns >= limit_ns, copier_add_sample(copier, *sample));
    ARRAY_EACH(hold, &profile->holds) {
        copier_add_hold(copier, *hold);
    }
    struct profile *segment = copier->to;
    ARRAY_EACH(hold, &profile->open_holds) {
        copier_add_hold(copier, *hold);
        ARRAY_PUSH(&segment->open_holds, segment->holds.items[--segment->holds.count]);
    }
    profile->holds.count = profile->open_holds.count = profile->waiters.count = 0;
}

typedef ARRAY(struct argument) kept_arguments;

static void keep_arguments(const struct profile *profile, struct event_label *label, kept_arguments *kept)
{
    uint32_t first = TAKE_VALUE(label->first_argument, (uint32_t)kept->count);
    ARRAY_EXTEND(kept, profile->arguments.items + first, label->argument_count);
}

static void move_counters(struct copier *copier, struct profile *profile, const struct cut *cut, uint64_t limit_ns,
                          kept_arguments *arguments)
{
    AUTO_FREE counter_list kept = profile_counters_at(profile, limit_ns);
    ARRAY_EACH(value, &kept) {
        value->ts_ns = cut->end_ns;
    }
    ARRAY_EACH(value, &profile->counters) {
        if (value->ts_ns == cut->previous_end_ns)
            value->ts_ns = cut->start_ns;
        if (value->ts_ns <= limit_ns) {
            copier_add_counter(copier, *value);
            continue;
        }
        keep_arguments(profile, &value->label, arguments);
        ARRAY_PUSH(&kept, *value);
    }
    profile->counters.count = 0;
    ARRAY_APPEND(&profile->counters, &kept);
}

static void move_events(struct copier *copier, struct profile *profile, const struct cut *cut, uint64_t limit_ns)
{
    AUTO_FREE kept_arguments arguments = {0};
    ARRAY_SIFT(span, &profile->spans, span->ts_ns + span->duration_ns >= limit_ns, copier_add_span(copier, *span));
    ARRAY_SIFT(point, &profile->flows, point->ts_ns >= limit_ns, copier_add_flow(copier, *point));
    ARRAY_EACH(span, &profile->spans) {
        keep_arguments(profile, &span->label, &arguments);
    }
    ARRAY_EACH(point, &profile->flows) {
        keep_arguments(profile, &point->label, &arguments);
    }
    move_counters(copier, profile, cut, limit_ns, &arguments);
    profile->arguments.count = 0;
    ARRAY_APPEND(&profile->arguments, &arguments);
}

/* Each segment begins with all that is live. */
static void move_heap(struct copier *copier, struct profile *profile, const struct cut *cut)
{
    ARRAY_EACH(change, &profile->heap.changes) {
        change->ts_ns = MAX(MIN(change->ts_ns, cut->end_ns - 1), cut->start_ns);
        copier_add_heap_change(copier, *change);
    }
    copier->to->heap.recording_ns = profile->start_ns;
    AUTO_FREE heap_total_list totals = heap_totals_before(profile, UINT64_MAX);
    heap_log_deinit(&profile->heap);
    ARRAY_EACH(total, &totals) {
        if (total->live_bytes > 0)
            heap_log_add(&profile->heap, heap_total_carry(total, cut->end_ns), true);
    }
}

static void move_totals(struct copier *copier, struct profile *profile)
{
    struct profile *segment = copier->to;
    for (uint32_t id = LOCK_NONE + 1; id < profile->locks.count; id++) {
        struct profile_lock *lock = &profile->locks.items[id];
        if (lock->watched_ns || lock->held_ns || lock->waited_ns)
            copier_add_lock_totals(copier, id, 1);
        lock->watched_ns = lock->held_ns = lock->waited_ns = 0;
    }
    for (int i = 0; i < TALLY_COUNT; i++)
        segment->tallies[i] = TAKE_VALUE(profile->tallies[i], 0);
    segment->lost_events = TAKE_VALUE(profile->lost_events, 0);
    segment->target_cpu_ns = TAKE_VALUE(profile->target_cpu_ns, 0);
    segment->net_growth_bytes = TAKE_VALUE(profile->net_growth_bytes, 0);
    segment->peak_growth_bytes = TAKE_VALUE(profile->peak_growth_bytes, 0);
}

/* The first notes say how the target is sampled, and the last say what is new. If there are too many, those between are
 * dropped. */
static void move_notes(struct copier *copier, struct profile *profile)
{
    copier_add_notes(copier);
    size_t kept = 0;
    ARRAY_EACH(note, &profile->notes) {
        if (map_get(&profile->passing_notes, *note))
            continue;
        uint32_t *middle = &profile->notes.items[MIN(kept, MAX_LASTING_NOTES / 2)];
        if (kept == MAX_LASTING_NOTES)
            memmove(middle, middle + 1, (--kept - MAX_LASTING_NOTES / 2) * sizeof *middle);
        profile->notes.items[kept++] = *note;
    }
    profile->notes.count = kept;
    map_deinit(&profile->passing_notes);
}

void profile_cut(struct profile *profile, const struct cut *cut, struct profile *segment)
{
    profile_init(segment, true);
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, segment);
    copier_set_facts(&copier);
    segment->start_ns = cut->start_ns;
    segment->duration_ns = cut->end_ns - cut->start_ns;
    segment->wall_start_ns = profile->wall_start_ns ? profile->wall_start_ns + (cut->start_ns - profile->start_ns) : 0;
    uint64_t limit_ns = cut->is_last ? UINT64_MAX : cut->end_ns;
    move_totals(&copier, profile);
    move_samples(&copier, profile, cut, limit_ns);
    ARRAY_SIFT(wake, &profile->wakes, wake->ts_ns >= limit_ns, copier_add_wake(&copier, *wake));
    move_events(&copier, profile, cut, limit_ns);
    move_heap(&copier, profile, cut);
    move_notes(&copier, profile);
}
