/* The rows that hold a program's own events. Each function is the `transfer` of a table in tables.h. */
#include "profile/file/tables.h"

/* These spellings are part of the format. */
static const char *const phases[] = {[FLOW_START] = "start", [FLOW_STEP] = "step", [FLOW_END] = "end", NULL};

static void write_argument(struct row *row, uint32_t index)
{
    const struct set_member *member = &row->members.items[index - row->first_member_id];
    const struct argument *argument = &row->profile->arguments.items[member->argument];
    row_u32(row, member->set);
    row_string(row, argument->key);
    if (argument->kind == ARGUMENT_TEXT)
        row_string(row, argument->text);
    else if (argument->kind == ARGUMENT_INTEGER)
        row_i64(row, argument->integer);
    else
        row_real(row, argument->real);
}

static void read_argument(struct row *row, uint32_t index)
{
    uint32_t set = row_id(row, 0, (size_t)index + 1);
    row_require(row, row->bad_column || set == index || set + row->set_sizes.items[set] == index);
    struct argument argument = {.key = row_string(row, STRING_EMPTY)};
    if (row_next_type(row) == SQLITE_TEXT) {
        argument.kind = ARGUMENT_TEXT;
        argument.text = row_string(row, STRING_EMPTY);
    } else if (row_next_type(row) == SQLITE_INTEGER) {
        argument.kind = ARGUMENT_INTEGER;
        argument.integer = row_i64(row, 0);
    } else {
        argument.kind = ARGUMENT_REAL;
        argument.real = row_real(row, 0);
    }
    if (!row_is_to_be_added(row))
        return;
    ARRAY_PUSH(&row->filled->arguments, argument);
    ARRAY_PUSH(&row->set_sizes, 0);
    row->set_sizes.items[set]++;
}

void transfer_argument(struct row *row, uint32_t index)
{
    if (row->filled)
        read_argument(row, index);
    else
        write_argument(row, index);
}

/* A set's id is that of its first row. An event gets its own copy of its arguments, because in the profile they may
 * come long before it or be shared, and a saved row cannot wait to learn which set it is in. */
static void write_set(struct row *row, const struct event_label *label)
{
    uint32_t set = (uint32_t)(row->first_member_id + row->members.count);
    row_id_plus_one(row, label->argument_count ? set + 1 : 0, 0);
    for (uint32_t i = 0; i < label->argument_count; i++)
        ARRAY_PUSH(&row->members, (struct set_member){set, label->first_argument + i});
}

static void read_set(struct row *row, struct event_label *label)
{
    uint32_t set_plus_one = row_id_plus_one(row, 0, row->set_sizes.count);
    if (!set_plus_one || row->bad_column)
        return;
    label->first_argument = set_plus_one - 1;
    label->argument_count = row->set_sizes.items[label->first_argument];
    /* A set is used once, or a small file could stand for any amount of output. */
    row->set_sizes.items[label->first_argument] = 0;
    row_require(row, label->argument_count > 0);
}

static void transfer_label(struct row *row, struct event_label *label)
{
    label->name = row_string(row, label->name);
    row_require(row, label->name != STRING_EMPTY);
    label->category =
        row_is_null(row, label->category == STRING_EMPTY) ? STRING_EMPTY : row_string(row, label->category);
    if (row->filled)
        read_set(row, label);
    else
        write_set(row, label);
}

void transfer_span(struct row *row, uint32_t index)
{
    struct program_span span = ROW_ITEM(row, spans, index);
    span.ts_ns = row_u64(row, span.ts_ns);
    span.duration_ns = row_u64(row, span.duration_ns);
    transfer_label(row, &span.label);
    span.thread = row_id(row, span.thread, row->profile->threads.count);
    span.task = (uint32_t)row_integer(row, span.task, 0, SPAN_MAX_TASK) & SPAN_MAX_TASK;
    span.is_open = row_flag(row, span.is_open);
    span.is_instant = row_flag(row, span.is_instant);
    row_require(row, !span.is_instant || !span.duration_ns);
    span.has_memory = !row_is_null(row, !span.has_memory);
    if (span.has_memory)
        span.memory_bytes = row_i64(row, span.memory_bytes);
    if (row_is_to_be_added(row))
        ARRAY_PUSH(&row->filled->spans, span);
}

void transfer_flow(struct row *row, uint32_t index)
{
    struct flow_point point = ROW_ITEM(row, flows, index);
    point.ts_ns = row_u64(row, point.ts_ns);
    transfer_label(row, &point.label);
    point.id = (uint64_t)row_i64(row, (int64_t)point.id);
    point.phase = row_choice(row, point.phase, phases);
    point.thread = row_id(row, point.thread, row->profile->threads.count);
    if (row_is_to_be_added(row))
        ARRAY_PUSH(&row->filled->flows, point);
}

void transfer_counter(struct row *row, uint32_t index)
{
    struct counter_value counter = ROW_ITEM(row, counters, index);
    counter.ts_ns = row_u64(row, counter.ts_ns);
    transfer_label(row, &counter.label);
    counter.value = row_number(row, counter.value);
    counter.pid = row_i32(row, counter.pid);
    if (row_is_to_be_added(row))
        ARRAY_PUSH(&row->filled->counters, counter);
}
