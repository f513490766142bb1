#include "profile/file/tables.h"

#include <sys/param.h>

#define MAX_AWAITED_LOCKS (1U << 24)

/* These spellings are part of the format. */
static const char *const roles[] = {
    [LOCK_ROLE_ANY] = "any", [LOCK_ROLE_HOLDER] = "holder", [LOCK_ROLE_WAITER] = "waiter", NULL};
static const char *const kinds[FRAME_KIND_COUNT] = {
    [FRAME_PROGRAM] = "program",   [FRAME_LIBRARY] = "library", [FRAME_JIT] = "jit",
    [FRAME_KERNEL] = "kernel",     [FRAME_MARKER] = "marker",   [FRAME_INTERPRETED] = "interpreted",
    [FRAME_IMPORTED] = "imported",
};
static const char *const heap_kinds[] = {
    [HEAP_ALLOCATED] = "allocated", [HEAP_FREED] = "freed", [HEAP_CARRIED] = "carried", NULL};
static const char *const categories[] = {"lock", NULL};

_Static_assert(FRAME_KIND_COUNT == 7 && LANGUAGE_COUNT == 4 && LOCK_KIND_COUNT == 10 && MODE_COUNT == 7 &&
                   THREAD_STATE_COUNT == 5 && TALLY_COUNT == 6 && WAIT_KIND_COUNT == 16 && WAKE_SOURCE_COUNT == 6,
               "a new kind, language, mode, state, tally or source needs a step in migrations.c");

static void transfer_string(struct row *row, uint32_t id)
{
    /* A repeated string would get its first id, so it fails here. Frames, stacks and lock sets are checked alike. */
    row_require(row, row_string(row, id) == id);
}

static void transfer_profile(struct row *row, uint32_t id)
{
    row_require(row, id == 0);
    row->has_profile_row = true;
    struct profile copy = *row->profile, *profile = row->filled ? row->filled : &copy;
    row->is_complete = row_flag(row, row->is_complete);
    profile->has_timeline = row_flag(row, profile->has_timeline);
    profile->has_process_roots = row_flag(row, profile->has_process_roots);
    profile->command = row_string(row, profile->command);
    profile->options = row_string(row, profile->options);
    profile->host = row_string(row, profile->host);
    profile->backend = row_string(row, profile->backend);
    profile->mode = row_named(row, profile->mode, mode_name);
    profile->lock_role = row_choice(row, profile->lock_role, roles);
    profile->rate_hz = row_u32(row, profile->rate_hz);
    profile->unit = row_string(row, profile->unit);
    profile->ns_per_weight = row_amount(row, profile->ns_per_weight);
    profile->start_ns = row_u64(row, profile->start_ns);
    profile->duration_ns = row_u64(row, profile->duration_ns);
    profile->wall_start_ns = row_u64(row, profile->wall_start_ns);
    profile->target_cpu_ns = row_u64(row, profile->target_cpu_ns);
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        profile->tallies[tally] = row_u64(row, profile->tallies[tally]);
    profile->title = row_string(row, profile->title);
    profile->lost_events = row_u64(row, profile->lost_events);
    profile->has_wakes = row_flag(row, profile->has_wakes) && profile->has_timeline;
    profile->merges_programs = row_flag(row, profile->merges_programs);
}

static void transfer_note(struct row *row, uint32_t id)
{
    uint32_t note = row_string(row, ROW_ITEM(row, notes, id));
    if (row_is_to_be_added(row))
        ARRAY_PUSH(&row->filled->notes, note);
}

static const char *kind_or_language(unsigned index)
{
    return index < FRAME_KIND_COUNT ? kinds[index] : language_name(index - FRAME_KIND_COUNT);
}

/* The kind of an interpreted frame is spelled as its language, such as "python". */
static uint8_t transfer_frame_kind(struct row *row, const struct frame *frame)
{
    unsigned index = frame->kind == FRAME_INTERPRETED ? FRAME_KIND_COUNT + frame->language : frame->kind;
    index = row_named(row, index, kind_or_language);
    return index < FRAME_KIND_COUNT ? (uint8_t)index : FRAME_INTERPRETED;
}

static void transfer_frame(struct row *row, uint32_t id)
{
    struct frame frame = row->filled ? (struct frame){0} : *profile_frame(row->profile, id);
    size_t string_count = interner_count(&row->profile->strings);
    frame.name = row_id(row, frame.name, string_count);
    frame.module = row_id(row, frame.module, string_count);
    frame.file = row_id(row, frame.file, string_count);
    frame.line = row_u32(row, frame.line);
    frame.function_line = row_u32(row, frame.function_line);
    frame.kind = transfer_frame_kind(row, &frame);
    frame.is_inlined = row_flag(row, frame.is_inlined);
    frame.language = (uint8_t)row_named(row, frame.language, language_name);
    frame.address = row_optional_id(row, frame.address, (size_t)UINT32_MAX + 1);
    frame.build_id = row_optional_id(row, frame.build_id, string_count);
    if (row_is_to_be_added(row))
        row_require(row, profile_add_frame(row->filled, &frame) == id);
}

static void transfer_stack(struct row *row, uint32_t id)
{
    struct stack_node node = ROW_ITEM(row, stacks, id);
    node.caller = row_optional_id(row, node.caller, id);
    node.frame = row_id(row, node.frame, interner_count(&row->profile->frames));
    if (row_is_to_be_added(row))
        row_require(row, profile_add_stack(row->filled, node.caller, node.frame) == id);
}

static void transfer_thread(struct row *row, uint32_t id)
{
    struct thread thread = ROW_ITEM(row, threads, id);
    thread.pid = row_i32(row, thread.pid);
    thread.tid = row_i32(row, thread.tid);
    thread.name = row_string(row, thread.name);
    thread.process_name = row_string(row, thread.process_name);
    thread.cgroup = row_string(row, thread.cgroup);
    if (row_is_to_be_added(row))
        profile_add_thread(row->filled, &thread);
}

static void transfer_lock(struct row *row, uint32_t id)
{
    struct profile_lock lock = ROW_ITEM(row, locks, id);
    lock.name = row_string(row, lock.name);
    lock.pid = row_i32(row, lock.pid);
    lock.is_watched = row_flag(row, lock.is_watched);
    lock.is_unsure = row_flag(row, lock.is_unsure);
    lock.watched_ns = row_u64(row, lock.watched_ns);
    lock.held_ns = row_u64(row, lock.held_ns);
    lock.waited_ns = row_u64(row, lock.waited_ns);
    lock.kind = row_named(row, lock.kind, lock_kind_name);
    lock.has_releasers = row_flag(row, lock.has_releasers);
    if (row_is_to_be_added(row))
        ARRAY_PUSH(&row->filled->locks, lock);
}

static uint32_t transfer_lock_id(struct row *row, uint32_t lock)
{
    return (uint32_t)row_integer(row, lock, LOCK_NONE + 1, (int64_t)row->profile->locks.count - 1);
}

static void transfer_lock_set(struct row *row, uint32_t id)
{
    struct lock_set_node node = ROW_ITEM(row, lock_sets, id);
    node.rest = row_optional_id(row, node.rest, id);
    node.lock = transfer_lock_id(row, node.lock);
    if (row_is_to_be_added(row))
        row_require(row, profile_add_lock_set(row->filled, node.rest, node.lock) == id);
}

static void transfer_sample(struct row *row, uint32_t id)
{
    const struct profile *profile = row->profile;
    struct sample sample = ROW_ITEM(row, samples, id);
    sample.ts_ns = row_u64(row, sample.ts_ns);
    sample.weight = row_amount(row, sample.weight);
    sample.thread = row_id(row, sample.thread, profile->threads.count);
    sample.stack = row_optional_id(row, sample.stack, profile->stacks.count);
    sample.state = row_id(row, sample.state, THREAD_STATE_COUNT);
    sample.lock = row_optional_id(row, sample.lock, profile->locks.count);
    sample.waits_for = row_optional_id(row, sample.waits_for, MIN(profile->locks.count, MAX_AWAITED_LOCKS));
    sample.held = row_optional_id(row, sample.held, profile->lock_sets.count);
    sample.tick = (uint16_t)row_integer(row, sample.tick, 0, UINT16_MAX);
    sample.wait_kind = (uint16_t)row_optional_id(row, sample.wait_kind, WAIT_KIND_COUNT);
    sample.task = row_optional_id(row, sample.task, interner_count(&profile->strings));
    sample.is_suspended = row_flag(row, sample.is_suspended);
    if (row_is_to_be_added(row))
        profile_add_sample(row->filled, &sample);
}

static void transfer_wake(struct row *row, uint32_t id)
{
    struct wake wake = ROW_ITEM(row, wakes, id);
    wake.ts_ns = row_u64(row, wake.ts_ns);
    wake.thread = row_id(row, wake.thread, row->profile->threads.count);
    wake.source = (uint8_t)row_named(row, wake.source, wake_source_name);
    wake.via = (uint8_t)row_optional_id(row, wake.via, WAIT_KIND_COUNT);
    wake.waker_pid = row_i32(row, wake.waker_pid);
    wake.waker_tid = row_i32(row, wake.waker_tid);
    wake.waker_name = row_string(row, wake.waker_name);
    if (row_is_to_be_added(row) && row->filled->has_timeline)
        ARRAY_PUSH(&row->filled->wakes, wake);
}

static void transfer_waiter(struct row *row, uint32_t id)
{
    struct waiter waiter = ROW_ITEM(row, waiters, id);
    waiter.thread = row_id(row, waiter.thread, row->profile->threads.count);
    waiter.waited_ns = row_u64(row, waiter.waited_ns);
    if (row_is_to_be_added(row))
        ARRAY_PUSH(&row->filled->waiters, waiter);
}

static void transfer_hold(struct row *row, uint32_t id)
{
    const struct profile *profile = row->profile;
    struct hold hold = ROW_ITEM(row, holds, id);
    hold.ts_ns = row_u64(row, hold.ts_ns);
    hold.duration_ns = row_u64(row, hold.duration_ns);
    row_choice(row, 0, categories);
    uint32_t name = row_string(row, profile->locks.items[hold.lock].name);
    hold.thread = row_id(row, hold.thread, profile->threads.count);
    hold.stack = row_optional_id(row, hold.stack, profile->stacks.count);
    hold.lock = transfer_lock_id(row, hold.lock);
    row_require(row, row->bad_column || profile->locks.items[hold.lock].name == name);
    hold.error_ns = row_u64(row, hold.error_ns);
    hold.began_earlier = row_flag(row, hold.began_earlier);
    hold.is_open = row_flag(row, hold.is_open);
    hold.successor = row_id_plus_one(row, hold.successor, profile->threads.count);
    hold.first_waiter = row_id(row, hold.first_waiter, profile->waiters.count + 1);
    hold.waiter_count = row_u32(row, hold.waiter_count);
    row_require(row, (size_t)hold.first_waiter + hold.waiter_count <= profile->waiters.count);
    hold.is_by_releaser = row_flag(row, hold.is_by_releaser);
    hold.task = row_optional_id(row, hold.task, interner_count(&profile->strings));
    hold.state = row_id_plus_one(row, hold.state, THREAD_STATE_COUNT);
    if (row_is_to_be_added(row))
        ARRAY_PUSH(&row->filled->holds, hold);
}

static void transfer_heap_change(struct row *row, uint32_t id)
{
    const double most = 0x1p62; /* So that any number of them add up. */
    struct heap_change change = ROW_ITEM(row, heap.changes, id);
    change.ts_ns = row_u64(row, change.ts_ns);
    change.born_ns = row_u64(row, change.born_ns);
    change.kind = row_choice(row, change.kind, heap_kinds);
    change.bytes = row_amount(row, change.bytes);
    row_require(row, change.bytes < most);
    change.objects = row_amount(row, change.objects);
    row_require(row, change.objects < most);
    change.thread = row_id(row, change.thread, row->profile->threads.count);
    change.stack = row_optional_id(row, change.stack, row->profile->stacks.count);
    if (row_is_to_be_added(row))
        heap_log_add(&row->filled->heap, change, row->filled->has_timeline);
}

const struct table profile_tables[TABLE_COUNT] = {
    [TABLE_STRING] = {"string", "id, text", .transfer = transfer_string},
    [TABLE_PROFILE] = {"profile",
                       "id, is_complete, has_timeline, has_process_roots, command, options, host, backend, mode, "
                       "lock_role, rate_hz, unit, ns_per_weight, ts, dur, wall_ts, target_cpu_ns, lost, truncated, "
                       "unnamed, late_ticks, restarted_calls, guessed, title, lost_events",
                       .transfer = transfer_profile},
    [TABLE_NOTE] = {"note", "id, text", .transfer = transfer_note},
    [TABLE_FRAME] = {"frame", "id, name_id, module_id, file_id, line, function_line, kind, is_inlined",
                     .transfer = transfer_frame},
    [TABLE_STACK] = {"stack", "id, parent_id, frame_id", .first_id = 1, .transfer = transfer_stack},
    [TABLE_THREAD] = {"thread", "utid, pid, tid, name, process_name", .transfer = transfer_thread},
    [TABLE_LOCK] = {"lock", "id, name, pid, is_watched, is_unsure, watched_ns, held_ns, waited_ns", .first_id = 1,
                    .transfer = transfer_lock},
    [TABLE_LOCK_SET] = {"lock_set", "id, rest_id, lock_id", .first_id = 1, .transfer = transfer_lock_set},
    [TABLE_SAMPLE] = {"sample", "id, ts, weight, utid, stack_id, state, lock_id, waits_for_id, lock_set_id",
                      .transfer = transfer_sample},
    [TABLE_WAKE] = {"wake", "id, ts, utid, source, via_id, waker_pid, waker_tid, waker_name", .transfer = transfer_wake,
                    .first_version = 3},
    [TABLE_WAITER] = {"waiter", "id, utid, dur", .transfer = transfer_waiter},
    [TABLE_HOLD] = {"slice",
                    "id, ts, dur, category, name, utid, stack_id, lock_id, error_ns, began_earlier, is_open, "
                    "successor_utid, first_waiter_id, waiter_count",
                    .transfer = transfer_hold, .condition = "lock_id IS NOT NULL"},
    [TABLE_ARGUMENT] = {"args", "id, arg_set_id, key, value", .transfer = transfer_argument},
    [TABLE_SPAN] = {"slice", "id, ts, dur, name, category, arg_set_id, utid, task, is_open, is_instant, memory_bytes",
                    .transfer = transfer_span, .condition = "lock_id IS NULL"},
    [TABLE_FLOW] = {"flow", "id, ts, name, category, arg_set_id, flow_id, phase, utid", .transfer = transfer_flow},
    [TABLE_COUNTER] = {"counter", "id, ts, name, category, arg_set_id, value, pid", .transfer = transfer_counter},
    [TABLE_HEAP_CHANGE] = {"heap_change", "id, ts, born_ts, kind, bytes, objects, utid, stack_id",
                           .transfer = transfer_heap_change, .first_version = 3},
};

size_t table_end_id(enum table_index table, const struct row *row)
{
    const struct profile *profile = row->profile;
    const size_t ends[TABLE_COUNT] = {
        [TABLE_STRING] = interner_count(&profile->strings),
        [TABLE_PROFILE] = 1,
        [TABLE_NOTE] = profile->notes.count,
        [TABLE_FRAME] = interner_count(&profile->frames),
        [TABLE_STACK] = profile->stacks.count,
        [TABLE_THREAD] = profile->threads.count,
        [TABLE_LOCK] = profile->locks.count,
        [TABLE_LOCK_SET] = profile->lock_sets.count,
        [TABLE_SAMPLE] = profile->samples.count,
        [TABLE_WAKE] = profile->wakes.count,
        [TABLE_WAITER] = profile->waiters.count,
        [TABLE_HOLD] = profile->holds.count,
        [TABLE_ARGUMENT] = row->first_member_id + row->members.count,
        [TABLE_SPAN] = profile->spans.count,
        [TABLE_FLOW] = profile->flows.count,
        [TABLE_COUNTER] = profile->counters.count,
        [TABLE_HEAP_CHANGE] = profile->heap.changes.count,
    };
    return ends[table];
}
