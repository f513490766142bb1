#include "profile/profile.h"

#include <string.h>

#include "base/memory.h"

void profile_init(struct profile *profile, bool has_timeline)
{
    *profile = (struct profile){.has_timeline = has_timeline};
    profile_add_string(profile, "");
    ARRAY_PUSH(&profile->stacks, (struct stack_node){0});
    ARRAY_PUSH(&profile->locks, (struct profile_lock){0});
    ARRAY_PUSH(&profile->lock_sets, (struct lock_set_node){0});
    profile->unit = profile_add_string(profile, "samples");
}

void profile_deinit(struct profile *profile)
{
    interner_deinit(&profile->strings);
    interner_deinit(&profile->frames);
    interner_deinit(&profile->merged_samples);
    map_deinit(&profile->stack_ids);
    free(profile->stacks.items);
    free(profile->threads.items);
    free(profile->samples.items);
    map_deinit(&profile->lock_set_ids);
    free(profile->lock_sets.items);
    free(profile->locks.items);
    free(profile->holds.items);
    free(profile->open_holds.items);
    free(profile->waiters.items);
    free(profile->wakes.items);
    free(profile->spans.items);
    free(profile->flows.items);
    free(profile->counters.items);
    free(profile->arguments.items);
    heap_log_deinit(&profile->heap);
    free(profile->notes.items);
    map_deinit(&profile->passing_notes);
    map_deinit(&profile->thread_marks);
}

uint32_t profile_add_string(struct profile *profile, const char *text)
{
    return interner_add_text(&profile->strings, text ? text : "");
}

uint32_t profile_add_frame(struct profile *profile, const struct frame *frame)
{
    return interner_add(&profile->frames, frame, sizeof *frame);
}

uint32_t profile_add_marker(struct profile *profile, const char *name)
{
    return profile_add_frame(profile, &(struct frame){.name = profile_add_string(profile, name), .kind = FRAME_MARKER});
}

uint32_t profile_add_stack(struct profile *profile, uint32_t caller, uint32_t frame)
{
    /* A callee that came straight after its caller, as most do, is found there and needs no entry in the map. */
    if (caller + 1 == profile->stacks.count)
        ARRAY_PUSH(&profile->stacks, (struct stack_node){caller, frame});
    const struct stack_node *next = &profile->stacks.items[caller + 1];
    if (next->caller == caller && next->frame == frame)
        return caller + 1;

    uint64_t key = map_key_of_pair(caller, frame);
    uint32_t id = (uint32_t)map_get(&profile->stack_ids, key);
    if (id == STACK_EMPTY) {
        id = (uint32_t)profile->stacks.count;
        ARRAY_PUSH(&profile->stacks, (struct stack_node){caller, frame});
        map_put(&profile->stack_ids, key, id);
    }
    return id;
}

uint32_t profile_add_lock_set(struct profile *profile, uint32_t rest, uint32_t lock)
{
    uint64_t key = map_key_of_pair(rest, lock);
    if (!map_get(&profile->lock_set_ids, key)) {
        map_put(&profile->lock_set_ids, key, profile->lock_sets.count);
        ARRAY_PUSH(&profile->lock_sets, (struct lock_set_node){rest, lock});
    }
    return (uint32_t)map_get(&profile->lock_set_ids, key);
}

uint32_t profile_add_thread(struct profile *profile, const struct thread *thread)
{
    ARRAY_PUSH(&profile->threads, *thread);
    return (uint32_t)profile->threads.count - 1;
}

uint32_t profile_add_sample(struct profile *profile, const struct sample *sample)
{
    if (profile->has_timeline) {
        ARRAY_PUSH(&profile->samples, *sample);
        return (uint32_t)profile->samples.count - 1;
    }
    struct sample kind = *sample;
    kind.ts_ns = 0;
    kind.weight = 0;
    kind.tick = 0;
    kind.task = STRING_EMPTY;
    uint32_t index = interner_add(&profile->merged_samples, &kind, sizeof kind);
    if (index == profile->samples.count)
        ARRAY_PUSH(&profile->samples, kind);
    profile->samples.items[index].weight += sample->weight;
    return index;
}

struct sample *profile_take_samples(struct profile *profile, size_t *count)
{
    interner_deinit(&profile->merged_samples);
    *count = TAKE_VALUE(profile->samples.count, 0);
    profile->samples.capacity = 0;
    return TAKE_POINTER(profile->samples.items);
}

/* Frees the text. */
static uint32_t add_note(struct profile *profile, char *text)
{
    uint32_t id = profile_add_string(profile, text);
    free(text);
    if (!ARRAY_HAS(&profile->notes, id))
        ARRAY_PUSH(&profile->notes, id);
    return id;
}

void profile_add_note(struct profile *profile, const char *format, ...)
{
    add_note(profile, FORMAT_ARGUMENTS(format));
}

void profile_add_passing_note(struct profile *profile, const char *format, ...)
{
    map_put(&profile->passing_notes, add_note(profile, FORMAT_ARGUMENTS(format)), true);
}

#define BYTES_OF(array) ((array).capacity * sizeof *(array).items)

size_t profile_size(const struct profile *profile)
{
    size_t map_capacity = profile->stack_ids.capacity + profile->lock_set_ids.capacity + profile->thread_marks.capacity;
    return interner_size(&profile->strings) + interner_size(&profile->frames) +
           interner_size(&profile->merged_samples) + map_capacity * sizeof(struct map_entry) +
           BYTES_OF(profile->stacks) + BYTES_OF(profile->threads) + BYTES_OF(profile->samples) +
           BYTES_OF(profile->locks) + BYTES_OF(profile->lock_sets) + BYTES_OF(profile->holds) +
           BYTES_OF(profile->waiters) + BYTES_OF(profile->wakes) + BYTES_OF(profile->spans) + BYTES_OF(profile->flows) +
           BYTES_OF(profile->counters) + BYTES_OF(profile->arguments) + BYTES_OF(profile->heap.changes) +
           interner_size(&profile->heap.merged_changes);
}

double profile_total_weight(const struct profile *profile)
{
    return ARRAY_SUM(double, sample, &profile->samples, sample->weight);
}

const char *thread_state_name(enum thread_state state)
{
    static const char *const names[THREAD_STATE_COUNT] = {"running", "runnable", "sleeping", "disk", "stopped"};
    return names[state];
}

const char *lock_role_threads(enum lock_role role)
{
    static const char *const threads[] = {[LOCK_ROLE_ANY] = "all threads",
                                          [LOCK_ROLE_HOLDER] = "only lock holders",
                                          [LOCK_ROLE_WAITER] = "only lock waiters"};
    return threads[role];
}

bool profile_has_events(const struct profile *profile)
{
    return profile->spans.count || profile->flows.count || profile->counters.count;
}

bool profile_tells_threads(const struct profile *profile)
{
    return ARRAY_ANY(thread, &profile->threads, thread->tid || thread->name != STRING_EMPTY);
}

bool profile_units_agree(const struct profile *a, const struct profile *b)
{
    return (profile_counts_time(a) && profile_counts_time(b)) || strcmp(profile_unit(a), profile_unit(b)) == 0;
}
