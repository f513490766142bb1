#include "profile/edit/copier.h"

#include "base/memory.h"

static uint32_t *new_table(size_t count)
{
    return must_zalloc((count + 1) * sizeof(uint32_t));
}

void copier_init(struct copier *copier, const struct profile *from, struct profile *to)
{
    *copier = (struct copier){
        .from = from,
        .to = to,
        .strings = new_table(interner_count(&from->strings)),
        .frames = new_table(interner_count(&from->frames)),
        .stacks = new_table(from->stacks.count),
        .threads = new_table(from->threads.count),
        .locks = new_table(from->locks.count),
        .lock_sets = new_table(from->lock_sets.count),
    };
    copier->stacks[STACK_EMPTY] = STACK_EMPTY + 1;
    copier->locks[LOCK_NONE] = LOCK_NONE + 1;
    copier->lock_sets[LOCK_SET_EMPTY] = LOCK_SET_EMPTY + 1;
}

void copier_deinit(struct copier *copier)
{
    free(copier->strings);
    free(copier->frames);
    free(copier->stacks);
    free(copier->threads);
    free(copier->locks);
    free(copier->lock_sets);
    free(copier->path.items);
}

uint32_t copier_string(struct copier *copier, uint32_t id)
{
    if (!copier->strings[id])
        copier->strings[id] = profile_add_string(copier->to, profile_string(copier->from, id)) + 1;
    return copier->strings[id] - 1;
}

static uint32_t copier_frame(struct copier *copier, uint32_t id)
{
    if (!copier->frames[id]) {
        struct frame frame = *profile_frame(copier->from, id);
        frame.name = copier_string(copier, frame.name);
        frame.module = copier_string(copier, frame.module);
        frame.file = copier_string(copier, frame.file);
        frame.build_id = copier_string(copier, frame.build_id);
        copier->frames[id] = profile_add_frame(copier->to, &frame) + 1;
    }
    return copier->frames[id] - 1;
}

/* A stack may be too deep for recursion. */
uint32_t copier_stack(struct copier *copier, uint32_t id)
{
    const struct stack_node *nodes = copier->from->stacks.items;
    for (uint32_t node = id; !copier->stacks[node]; node = nodes[node].caller)
        ARRAY_PUSH(&copier->path, node);
    while (copier->path.count) {
        uint32_t node = copier->path.items[--copier->path.count];
        uint32_t frame = copier_frame(copier, nodes[node].frame);
        copier->stacks[node] = profile_add_stack(copier->to, copier->stacks[nodes[node].caller] - 1, frame) + 1;
    }
    return copier->stacks[id] - 1;
}

uint32_t copier_thread(struct copier *copier, uint32_t id)
{
    if (!copier->threads[id]) {
        struct thread thread = copier->from->threads.items[id];
        thread.name = copier_string(copier, thread.name);
        thread.process_name = copier_string(copier, thread.process_name);
        thread.cgroup = copier_string(copier, thread.cgroup);
        copier->threads[id] = profile_add_thread(copier->to, &thread) + 1;
        uint64_t mark = map_get(&copier->from->thread_marks, id);
        if (mark)
            map_put(&copier->to->thread_marks, copier->threads[id] - 1, mark);
    }
    return copier->threads[id] - 1;
}

uint32_t copier_lock(struct copier *copier, uint32_t id)
{
    if (!copier->locks[id]) {
        const struct profile_lock *lock = &copier->from->locks.items[id];
        struct profile_lock copy = {.name = copier_string(copier, lock->name),
                                    .pid = lock->pid,
                                    .is_watched = lock->is_watched,
                                    .is_unsure = lock->is_unsure,
                                    .has_releasers = lock->has_releasers,
                                    .kind = lock->kind};
        ARRAY_PUSH(&copier->to->locks, copy);
        copier->locks[id] = (uint32_t)copier->to->locks.count;
    }
    return copier->locks[id] - 1;
}

static uint32_t copier_lock_set(struct copier *copier, uint32_t id)
{
    const struct lock_set_node *nodes = copier->from->lock_sets.items;
    for (uint32_t node = id; !copier->lock_sets[node]; node = nodes[node].rest)
        ARRAY_PUSH(&copier->path, node);
    while (copier->path.count) {
        uint32_t node = copier->path.items[--copier->path.count];
        uint32_t lock = copier_lock(copier, nodes[node].lock);
        copier->lock_sets[node] = profile_add_lock_set(copier->to, copier->lock_sets[nodes[node].rest] - 1, lock) + 1;
    }
    return copier->lock_sets[id] - 1;
}

void copier_rename_label(struct copier *copier, struct event_label *label)
{
    label->name = copier_string(copier, label->name);
    label->category = copier_string(copier, label->category);
}

void copier_rename_argument(struct copier *copier, struct argument *argument)
{
    argument->key = copier_string(copier, argument->key);
    if (argument->kind == ARGUMENT_TEXT)
        argument->text = copier_string(copier, argument->text);
}

void copier_rename_sample(struct copier *copier, struct sample *sample)
{
    sample->thread = copier_thread(copier, sample->thread);
    sample->stack = copier_stack(copier, sample->stack);
    sample->task = copier_string(copier, sample->task);
    sample->lock = copier_lock(copier, sample->lock);
    sample->waits_for = copier_lock(copier, sample->waits_for) & 0xffffff;
    sample->held = copier_lock_set(copier, sample->held);
}

void copier_add_sample(struct copier *copier, struct sample sample)
{
    sample.ts_ns += copier->shift_ns;
    sample.tick += copier->tick_shift;
    copier_rename_sample(copier, &sample);
    profile_add_sample(copier->to, &sample);
}

void copier_add_wake(struct copier *copier, struct wake wake)
{
    if (!copier->to->has_timeline)
        return;
    wake.ts_ns += copier->shift_ns;
    wake.thread = copier_thread(copier, wake.thread);
    wake.waker_name = copier_string(copier, wake.waker_name);
    ARRAY_PUSH(&copier->to->wakes, wake);
}

void copier_add_hold(struct copier *copier, struct hold hold)
{
    uint32_t first = TAKE_VALUE(hold.first_waiter, (uint32_t)copier->to->waiters.count);
    hold.ts_ns += copier->shift_ns;
    hold.lock = copier_lock(copier, hold.lock);
    hold.thread = copier_thread(copier, hold.thread);
    hold.stack = copier_stack(copier, hold.stack);
    hold.task = copier_string(copier, hold.task);
    if (hold.successor)
        hold.successor = copier_thread(copier, hold.successor - 1) + 1;
    for (uint32_t i = 0; i < hold.waiter_count; i++) {
        struct waiter waiter = copier->from->waiters.items[first + i];
        waiter.thread = copier_thread(copier, waiter.thread);
        ARRAY_PUSH(&copier->to->waiters, waiter);
    }
    ARRAY_PUSH(&copier->to->holds, hold);
}

static void copy_label(struct copier *copier, struct event_label *label)
{
    copier_rename_label(copier, label);
    uint32_t first = TAKE_VALUE(label->first_argument, (uint32_t)copier->to->arguments.count);
    for (uint32_t i = 0; i < label->argument_count; i++) {
        struct argument argument = copier->from->arguments.items[first + i];
        copier_rename_argument(copier, &argument);
        ARRAY_PUSH(&copier->to->arguments, argument);
    }
}

void copier_add_span(struct copier *copier, struct program_span span)
{
    span.ts_ns += copier->shift_ns;
    span.thread = copier_thread(copier, span.thread);
    copy_label(copier, &span.label);
    ARRAY_PUSH(&copier->to->spans, span);
}

void copier_add_flow(struct copier *copier, struct flow_point point)
{
    point.ts_ns += copier->shift_ns;
    point.thread = copier_thread(copier, point.thread);
    copy_label(copier, &point.label);
    ARRAY_PUSH(&copier->to->flows, point);
}

void copier_add_counter(struct copier *copier, struct counter_value value)
{
    value.ts_ns += copier->shift_ns;
    copy_label(copier, &value.label);
    ARRAY_PUSH(&copier->to->counters, value);
}

void copier_add_heap_change(struct copier *copier, struct heap_change change)
{
    change.ts_ns += copier->shift_ns;
    change.born_ns += copier->shift_ns;
    change.thread = copier_thread(copier, change.thread);
    change.stack = copier_stack(copier, change.stack);
    heap_log_add(&copier->to->heap, change, copier->to->has_timeline);
}

void copier_add_notes(struct copier *copier)
{
    ARRAY_EACH(note, &copier->from->notes) {
        profile_add_note(copier->to, "%s", profile_string(copier->from, *note));
    }
}

static uint64_t share_of(uint64_t total, double share)
{
    return share < 1 ? (uint64_t)((double)total * share) : total;
}

void copier_add_lock_totals(struct copier *copier, uint32_t id, double share)
{
    const struct profile_lock *lock = &copier->from->locks.items[id];
    uint32_t copy = copier_lock(copier, id);
    struct profile_lock *total = &copier->to->locks.items[copy];
    total->is_watched |= lock->is_watched;
    total->has_releasers |= lock->has_releasers;
    total->is_unsure &= lock->is_unsure;
    total->watched_ns += share_of(lock->watched_ns, share);
    total->held_ns += share_of(lock->held_ns, share);
    total->waited_ns += share_of(lock->waited_ns, share);
}

void copier_add_contents(struct copier *copier)
{
    const struct profile *from = copier->from;
    ARRAY_EACH(sample, &from->samples) {
        copier_add_sample(copier, *sample);
    }
    ARRAY_EACH(wake, &from->wakes) {
        copier_add_wake(copier, *wake);
    }
    ARRAY_EACH(hold, &from->holds) {
        copier_add_hold(copier, *hold);
    }
    ARRAY_EACH(span, &from->spans) {
        copier_add_span(copier, *span);
    }
    ARRAY_EACH(point, &from->flows) {
        copier_add_flow(copier, *point);
    }
    ARRAY_EACH(value, &from->counters) {
        copier_add_counter(copier, *value);
    }
    ARRAY_EACH(change, &from->heap.changes) {
        copier_add_heap_change(copier, *change);
    }
}

uint32_t copier_take_entry(struct map *entries, uint64_t key)
{
    uint32_t entry = (uint32_t)map_get(entries, key);
    if (entry)
        map_remove(entries, key);
    return entry;
}

void copier_continue_locks(struct copier *copier)
{
    const struct profile *to = copier->to, *from = copier->from;
    CLEANUP(map_deinit) struct map earlier = {0};
    for (size_t id = LOCK_NONE + 1; id < to->locks.count; id++)
        map_put(&earlier, map_key_of_pair((uint32_t)to->locks.items[id].pid, to->locks.items[id].name), id + 1);
    for (size_t id = LOCK_NONE + 1; id < from->locks.count; id++) {
        const struct profile_lock *lock = &from->locks.items[id];
        uint64_t key = map_key_of_pair((uint32_t)lock->pid, copier_string(copier, lock->name));
        copier->locks[id] = copier_take_entry(&earlier, key);
    }
}

void copier_set_facts(struct copier *copier)
{
    const struct profile *from = copier->from;
    struct profile *to = copier->to;
    to->command = copier_string(copier, from->command);
    to->title = copier_string(copier, from->title);
    to->backend = copier_string(copier, from->backend);
    to->unit = copier_string(copier, from->unit);
    to->host = copier_string(copier, from->host);
    to->options = copier_string(copier, from->options);
    to->mode = from->mode;
    to->lock_role = from->lock_role;
    to->rate_hz = from->rate_hz;
    to->ns_per_weight = from->ns_per_weight;
    to->has_wakes = from->has_wakes && to->has_timeline;
    to->has_process_roots = from->has_process_roots;
    to->merges_programs = from->merges_programs;
}
