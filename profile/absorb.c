#include "profile/absorb.h"

#include <string.h>

#include "base/memory.h"

/* The sum's id for each of the part's. Id 0 is the same in both, where it stands for nothing. */
struct translation {
    struct profile *sum;
    const struct profile *part;
    uint32_t *strings, *stacks, *threads, *locks, *lock_sets;
};

static uint32_t *new_table(size_t count)
{
    return must_zalloc((count + 1) * sizeof(uint32_t));
}

static void translate_stacks(struct translation *ids)
{
    const struct profile *part = ids->part;
    for (uint32_t id = 0; id < interner_count(&part->strings); id++)
        ids->strings[id] = profile_add_string(ids->sum, profile_string(part, id));
    AUTO_FREE uint32_t *frames = new_table(interner_count(&part->frames));
    for (uint32_t id = 0; id < interner_count(&part->frames); id++) {
        struct frame frame = *profile_frame(part, id);
        frame.name = ids->strings[frame.name];
        frame.module = ids->strings[frame.module];
        frame.file = ids->strings[frame.file];
        frames[id] = profile_add_frame(ids->sum, &frame);
    }
    for (size_t id = STACK_EMPTY + 1; id < part->stacks.count; id++) {
        const struct stack_node *node = &part->stacks.items[id];
        ids->stacks[id] = profile_add_stack(ids->sum, ids->stacks[node->caller], frames[node->frame]);
    }
}

/* What the part keeps apart stays apart, so each of the sum's entries is continued at most once. */
static uint32_t take_entry(struct map *entries, uint64_t key)
{
    uint32_t entry = (uint32_t)map_get(entries, key);
    if (entry)
        map_remove(entries, key);
    return entry;
}

static uint64_t thread_key(const struct thread *thread)
{
    return map_key_of_pair((uint32_t)thread->tid, thread->name);
}

static void translate_threads(struct translation *ids)
{
    struct profile *sum = ids->sum;
    CLEANUP(map_deinit) struct map earlier = {0};
    for (size_t id = 0; id < sum->threads.count; id++)
        map_put(&earlier, thread_key(&sum->threads.items[id]), id + 1);
    for (size_t id = 0; id < ids->part->threads.count; id++) {
        struct thread thread = ids->part->threads.items[id];
        thread.name = ids->strings[thread.name];
        thread.process_name = ids->strings[thread.process_name];
        uint32_t found = take_entry(&earlier, thread_key(&thread));
        bool is_same = found && memcmp(&sum->threads.items[found - 1], &thread, sizeof thread) == 0;
        ids->threads[id] = is_same ? found - 1 : profile_add_thread(sum, &thread);
    }
}

static void translate_locks(struct translation *ids)
{
    struct profile *sum = ids->sum;
    const struct profile *part = ids->part;
    CLEANUP(map_deinit) struct map earlier = {0};
    for (size_t id = LOCK_NONE + 1; id < sum->locks.count; id++)
        map_put(&earlier, map_key_of_pair((uint32_t)sum->locks.items[id].pid, sum->locks.items[id].name), id);
    for (size_t id = LOCK_NONE + 1; id < part->locks.count; id++) {
        const struct profile_lock *lock = &part->locks.items[id];
        uint32_t name = ids->strings[lock->name];
        ids->locks[id] = take_entry(&earlier, map_key_of_pair((uint32_t)lock->pid, name));
        if (ids->locks[id] == LOCK_NONE) {
            ids->locks[id] = (uint32_t)sum->locks.count;
            ARRAY_PUSH(&sum->locks, (struct profile_lock){.name = name, .pid = lock->pid, .is_unsure = true});
        }
        struct profile_lock *total = &sum->locks.items[ids->locks[id]];
        total->is_watched |= lock->is_watched;
        total->is_unsure &= lock->is_unsure;
        total->watched_ns += lock->watched_ns;
        total->held_ns += lock->held_ns;
        total->waited_ns += lock->waited_ns;
    }
    for (size_t id = LOCK_SET_EMPTY + 1; id < part->lock_sets.count; id++) {
        const struct lock_set_node *node = &part->lock_sets.items[id];
        ids->lock_sets[id] = profile_add_lock_set(sum, ids->lock_sets[node->rest], ids->locks[node->lock]);
    }
}

static void copy_samples(const struct translation *ids, uint64_t shift_ns)
{
    ARRAY_EACH(original, &ids->part->samples) {
        struct sample sample = *original;
        sample.ts_ns += shift_ns;
        sample.thread = ids->threads[sample.thread];
        sample.stack = ids->stacks[sample.stack];
        sample.lock = ids->locks[sample.lock];
        sample.waits_for = ids->locks[sample.waits_for] & 0xffffff;
        sample.held = ids->lock_sets[sample.held];
        profile_add_sample(ids->sum, &sample);
    }
}

static void copy_holds(const struct translation *ids, uint64_t shift_ns)
{
    struct profile *sum = ids->sum;
    uint32_t first_waiter = (uint32_t)sum->waiters.count;
    ARRAY_EACH(waiter, &ids->part->waiters) {
        ARRAY_PUSH(&sum->waiters, (struct waiter){ids->threads[waiter->thread], waiter->waited_ns});
    }
    ARRAY_EACH(original, &ids->part->holds) {
        struct hold hold = *original;
        hold.ts_ns += shift_ns;
        hold.lock = ids->locks[hold.lock];
        hold.thread = ids->threads[hold.thread];
        hold.stack = ids->stacks[hold.stack];
        hold.first_waiter += first_waiter;
        if (hold.successor)
            hold.successor = ids->threads[hold.successor - 1] + 1;
        ARRAY_PUSH(&sum->holds, hold);
    }
}

static void copy_arguments(const struct translation *ids)
{
    ARRAY_EACH(original, &ids->part->arguments) {
        struct argument argument = *original;
        argument.key = ids->strings[argument.key];
        if (argument.kind == ARGUMENT_TEXT)
            argument.text = ids->strings[argument.text];
        ARRAY_PUSH(&ids->sum->arguments, argument);
    }
}

/* The part's arguments are yet to be copied, after the sum's own. */
static void translate_label(const struct translation *ids, struct event_label *label)
{
    label->name = ids->strings[label->name];
    label->category = ids->strings[label->category];
    label->first_argument += (uint32_t)ids->sum->arguments.count;
}

static void copy_events(const struct translation *ids, uint64_t shift_ns)
{
    ARRAY_EACH(original, &ids->part->spans) {
        struct program_span span = *original;
        span.ts_ns += shift_ns;
        span.thread = ids->threads[span.thread];
        translate_label(ids, &span.label);
        ARRAY_PUSH(&ids->sum->spans, span);
    }
    ARRAY_EACH(original, &ids->part->flows) {
        struct flow_point point = *original;
        point.ts_ns += shift_ns;
        point.thread = ids->threads[point.thread];
        translate_label(ids, &point.label);
        ARRAY_PUSH(&ids->sum->flows, point);
    }
    ARRAY_EACH(original, &ids->part->counters) {
        struct counter_value counter = *original;
        counter.ts_ns += shift_ns;
        translate_label(ids, &counter.label);
        ARRAY_PUSH(&ids->sum->counters, counter);
    }
    copy_arguments(ids);
}

void profile_absorb(struct profile *sum, const struct profile *part, uint64_t shift_ns)
{
    AUTO_FREE uint32_t *strings = new_table(interner_count(&part->strings));
    AUTO_FREE uint32_t *stacks = new_table(part->stacks.count);
    AUTO_FREE uint32_t *threads = new_table(part->threads.count);
    AUTO_FREE uint32_t *locks = new_table(part->locks.count);
    AUTO_FREE uint32_t *lock_sets = new_table(part->lock_sets.count);
    struct translation ids = {sum, part, strings, stacks, threads, locks, lock_sets};
    translate_stacks(&ids);
    translate_threads(&ids);
    translate_locks(&ids);
    copy_samples(&ids, shift_ns);
    copy_holds(&ids, shift_ns);
    copy_events(&ids, shift_ns);
    ARRAY_EACH(note, &part->notes) {
        profile_add_note(sum, "%s", profile_string(part, *note));
    }
}
