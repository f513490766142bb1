#include "saved.h"

#include <sqlite3.h>

#include "base/clock.h"
#include "base/hash.h"

static uint32_t call(struct profile *profile, uint32_t caller, const char *name, enum frame_kind kind, uint32_t line)
{
    struct frame frame = {.line = line, .function_line = 10, .kind = kind, .is_inlined = kind == FRAME_LIBRARY};
    frame.language = kind == FRAME_INTERPRETED ? LANGUAGE_PYTHON : LANGUAGE_NATIVE;
    frame.name = profile_add_string(profile, name);
    frame.module = profile_add_string(profile, "shop");
    frame.file = profile_add_string(profile, "shop.c");
    return profile_add_stack(profile, caller, profile_add_frame(profile, &frame));
}

static void describe_shop(struct profile *profile)
{
    profile->command = profile_add_string(profile, "shop --serve");
    profile->options = profile_add_string(profile, "perfspy record --pid 7");
    profile->host = profile_add_string(profile, "example (Linux 6.1.0 x86_64)");
    profile->backend = profile_add_string(profile, "ptrace");
    profile->mode = MODE_WALL;
    profile->lock_role = LOCK_ROLE_HOLDER;
    profile->rate_hz = 100;
    profile->ns_per_weight = 1e7;
    profile->start_ns = 5 * NS_PER_S;
    profile->duration_ns = NS_PER_S;
    profile->wall_start_ns = 1700000000 * NS_PER_S;
    profile->target_cpu_ns = 70 * NS_PER_MS;
    profile->has_process_roots = true;
    for (int tally = 0; tally < TALLY_COUNT; tally++)
        profile->tallies[tally] = 1 + (uint64_t)tally;
    profile_add_note(profile, "A note.");
}

void shop_init(struct profile *profile)
{
    profile_init(profile, true);
    describe_shop(profile);
    uint32_t shop = profile_add_string(profile, "shop");
    profile_add_thread(profile, &(struct thread){7, 7, profile_add_string(profile, "ui"), shop, STRING_EMPTY});
    profile_add_thread(profile,
                       &(struct thread){7, 8, profile_add_string(profile, "=worker\x1b\xff"), shop, STRING_EMPTY});
    uint32_t gil = profile_add_string(profile, "gil"), cache = profile_add_string(profile, "g_cache");
    ARRAY_PUSH(&profile->locks,
               (struct profile_lock){gil, 7, true, false, false, NS_PER_S, 90 * NS_PER_MS, 18 * NS_PER_MS, LOCK_GIL});
    ARRAY_PUSH(&profile->locks, (struct profile_lock){cache, 7, false, true, false, 0, 40 * NS_PER_MS, 0, LOCK_MUTEX});
    uint32_t both = profile_add_lock_set(profile, profile_add_lock_set(profile, LOCK_SET_EMPTY, 1), 2);

    uint32_t root = call(profile, STACK_EMPTY, "main", FRAME_PROGRAM, 11);
    uint32_t sort = call(profile, call(profile, root, "sort", FRAME_INTERPRETED, 12), "sort", FRAME_INTERPRETED, 13);
    uint32_t copy = call(profile, sort, "copy", FRAME_LIBRARY, 14);
    uint64_t ts_ns = profile->start_ns;
    profile_add_sample(profile, &(struct sample){ts_ns, 4, 1, sort, .lock = 1, .held = both});
    profile_add_sample(profile, &(struct sample){ts_ns + 1, 2.5, 1, copy, .lock = 1});
    profile_add_sample(profile,
                       &(struct sample){ts_ns, 1, 0, root, .lock = 2, .waits_for = 1, .state = THREAD_SLEEPING});

    ARRAY_PUSH(&profile->waiters, (struct waiter){0, 18 * NS_PER_MS});
    ARRAY_PUSH(&profile->holds, (struct hold){ts_ns, 23 * NS_PER_MS, NS_PER_MS, 1, 1, sort, 0, 1, .successor = 1});
    ARRAY_PUSH(&profile->holds, (struct hold){ts_ns + 1, 60 * NS_PER_MS, 0, 1, 0, root, 1, 0, .is_open = true});
    ARRAY_PUSH(&profile->holds,
               (struct hold){ts_ns + 2, 40 * NS_PER_MS, 0, 2, 0, STACK_EMPTY, 1, 0, .began_earlier = true});
}

static struct event_label label_of(struct profile *profile, const char *name, const char *category)
{
    uint32_t name_id = profile_add_string(profile, name);
    return (struct event_label){.name = name_id, .category = profile_add_string(profile, category)};
}

void busy_shop_init(struct profile *profile)
{
    shop_init(profile);
    profile->title = profile_add_string(profile, "Rush hour");
    profile->lost_events = 9;
    uint32_t row = profile_add_string(profile, "row"), user = profile_add_string(profile, "user");
    ARRAY_PUSH(&profile->arguments, (struct argument){row, ARGUMENT_INTEGER, .integer = -3});
    ARRAY_PUSH(&profile->arguments, (struct argument){user, ARGUMENT_TEXT, .text = profile_add_string(profile, "7")});
    ARRAY_PUSH(&profile->arguments, (struct argument){row, ARGUMENT_REAL, .real = 2});
    uint64_t ts_ns = profile->start_ns;
    struct event_label draw = label_of(profile, "draw", "lock"), frame = label_of(profile, "frame", "");
    struct event_label click = label_of(profile, "click", "input"), queue = label_of(profile, "queue", "");
    draw.argument_count = 3;
    ARRAY_PUSH(&profile->spans, (struct program_span){ts_ns + 1, 5 * NS_PER_MS, -4096, draw, .has_memory = true});
    ARRAY_PUSH(&profile->spans, (struct program_span){ts_ns + 2, .label = click, .is_instant = true});
    ARRAY_PUSH(&profile->spans, (struct program_span){ts_ns, 20 * NS_PER_MS, .label = frame});
    ARRAY_PUSH(&profile->spans, (struct program_span){ts_ns, NS_PER_MS, 0, frame, 1, .task = 2, .is_open = true});
    ARRAY_PUSH(&profile->flows, (struct flow_point){ts_ns + 2, UINT64_MAX, click, 0, FLOW_START});
    ARRAY_PUSH(&profile->flows, (struct flow_point){ts_ns + 9, UINT64_MAX, click, 1, FLOW_END});
    ARRAY_PUSH(&profile->counters, (struct counter_value){ts_ns, 3, queue, 7});
    ARRAY_PUSH(&profile->counters, (struct counter_value){ts_ns + 5, -0.5, queue, 7});
}

void waking_shop_init(struct profile *profile)
{
    busy_shop_init(profile);
    profile->has_wakes = profile->locks.items[2].has_releasers = profile->holds.items[2].is_by_releaser = true;
    struct sample *samples = profile->samples.items;
    samples[0].tick = samples[2].tick = UINT16_MAX;
    samples[2].wait_kind = WAIT_LOCK;
    uint64_t ts_ns = profile->start_ns;
    ARRAY_PUSH(&profile->wakes,
               (struct wake){ts_ns + 9, 0, 7, 8, profile_add_string(profile, "worker"), WAKE_BY_THREAD, WAIT_FUTEX});
    ARRAY_PUSH(&profile->wakes, (struct wake){ts_ns + 3, 1, .source = WAKE_BY_TIMER});
}

static uint32_t below(uint64_t *seed, size_t count)
{
    return (uint32_t)(random_next(seed) % count);
}

static uint32_t random_string(struct profile *profile, uint64_t *seed)
{
    uint64_t bytes = random_next(seed);
    return interner_add(&profile->strings, &bytes, below(seed, sizeof bytes + 1));
}

static void add_random_sample(struct profile *profile, uint64_t *seed)
{
    struct frame frame = {.line = (uint32_t)random_next(seed), .kind = (uint8_t)below(seed, FRAME_KIND_COUNT)};
    frame.language = (uint8_t)below(seed, LANGUAGE_COUNT);
    frame.name = random_string(profile, seed);
    frame.file = random_string(profile, seed);
    profile_add_stack(profile, below(seed, profile->stacks.count), profile_add_frame(profile, &frame));
    struct sample sample = {.ts_ns = profile->duration_ns += below(seed, NS_PER_S)};
    sample.weight = below(seed, 2) ? 1 : random_between(seed, 0, 1e6);
    sample.thread = below(seed, profile->threads.count);
    sample.stack = below(seed, profile->stacks.count);
    sample.lock = below(seed, profile->locks.count);
    sample.waits_for = below(seed, profile->locks.count);
    sample.state = below(seed, THREAD_STATE_COUNT);
    sample.held = below(seed, profile->lock_sets.count);
    sample.tick = (uint16_t)random_next(seed);
    sample.wait_kind = (uint16_t)below(seed, WAIT_KIND_COUNT);
    profile_add_sample(profile, &sample);
}

static void add_random_wake(struct profile *profile, uint64_t *seed)
{
    struct wake wake = {.ts_ns = below(seed, NS_PER_S)};
    wake.thread = below(seed, profile->threads.count);
    wake.waker_pid = (int32_t)random_next(seed);
    wake.waker_tid = (int32_t)random_next(seed);
    wake.waker_name = random_string(profile, seed);
    wake.source = (uint8_t)below(seed, WAKE_SOURCE_COUNT);
    wake.via = (uint8_t)below(seed, WAIT_KIND_COUNT);
    ARRAY_PUSH(&profile->wakes, wake);
    profile->has_wakes = true;
}

static double random_real(uint64_t *seed)
{
    const double reals[] = {0, -0.0, 3, 0x1p63, -1e300, random_between(seed, -1, 1)};
    return reals[below(seed, COUNT_OF(reals))];
}

/* Its arguments are any run of the profile's, so they may be old, or shared with other events. */
static struct event_label random_label(struct profile *profile, uint64_t *seed)
{
    struct argument argument = {.key = random_string(profile, seed)};
    argument.kind = below(seed, ARGUMENT_REAL + 1);
    if (argument.kind == ARGUMENT_TEXT)
        argument.text = random_string(profile, seed);
    else if (argument.kind == ARGUMENT_INTEGER)
        argument.integer = (int64_t)random_next(seed);
    else
        argument.real = random_real(seed);
    ARRAY_PUSH(&profile->arguments, argument);
    struct event_label label = {.name = random_string(profile, seed) ?: profile->unit};
    label.category = random_string(profile, seed);
    label.first_argument = below(seed, profile->arguments.count);
    label.argument_count = below(seed, profile->arguments.count - label.first_argument + 1) % 3;
    return label;
}

static void add_random_event(struct profile *profile, uint64_t *seed)
{
    struct event_label label = random_label(profile, seed);
    uint64_t ts_ns = below(seed, NS_PER_S), bits = random_next(seed);
    uint32_t thread = below(seed, profile->threads.count), kind = below(seed, 5);
    struct program_span span = {ts_ns,
                                kind == 2 ? 0 : bits >> 20,
                                bits & 1 ? (int64_t)bits : 0,
                                label,
                                thread,
                                bits >> 35,
                                .is_instant = kind == 2,
                                .is_open = kind == 3,
                                .has_memory = bits & 1};
    if (kind == 0)
        ARRAY_PUSH(&profile->flows, (struct flow_point){ts_ns, bits, label, thread, below(seed, FLOW_END + 1)});
    else if (kind == 1)
        ARRAY_PUSH(&profile->counters, (struct counter_value){ts_ns, random_real(seed), label, (int32_t)bits});
    else
        ARRAY_PUSH(&profile->spans, span);
}

void grow_at_random(struct profile *profile, uint64_t *seed)
{
    uint32_t name = random_string(profile, seed), lock = (uint32_t)profile->locks.count;
    uint32_t thread = profile_add_thread(profile, &(struct thread){.tid = (int32_t)random_next(seed), .name = name});
    ARRAY_PUSH(&profile->locks, (struct profile_lock){.name = name, .kind = below(seed, LOCK_KIND_COUNT)});
    profile_add_lock_set(profile, below(seed, profile->lock_sets.count), lock);
    for (uint32_t count = below(seed, 100); count; count--)
        add_random_sample(profile, seed);
    for (uint32_t count = profile->has_timeline ? below(seed, 80) : 0; count; count--)
        add_random_event(profile, seed);
    for (uint32_t count = profile->has_timeline ? below(seed, 50) : 0; count; count--)
        add_random_wake(profile, seed);
    profile->title = name;
    profile->lost_events++;
    struct hold hold = {.lock = lock, .thread = thread, .first_waiter = (uint32_t)profile->waiters.count};
    hold.successor = below(seed, thread + 2);
    hold.task = below(seed, 2) ? name : STRING_EMPTY;
    hold.state = below(seed, THREAD_STATE_COUNT + 1);
    for (uint32_t count = below(seed, 3); hold.waiter_count < count; hold.waiter_count++)
        ARRAY_PUSH(&profile->waiters, (struct waiter){below(seed, thread + 1), hold.waiter_count});
    ARRAY_PUSH(&profile->holds, hold);
    profile->threads.items[below(seed, thread + 1)].name = name;
    profile->locks.items[1 + below(seed, lock)].held_ns++;
    profile->tallies[below(seed, TALLY_COUNT)]++;
}

const char *save(const struct profile *profile, const char *name)
{
    FILE *stream = fopen(scratch_path(name), "w");
    cr_assert_not_null(stream);
    cr_assert_null(profile_file_write(profile, stream));
    cr_assert_eq(fclose(stream), 0);
    return scratch_path(name);
}

const char *save_shop(const char *name)
{
    CLEANUP(profile_deinit) struct profile profile;
    shop_init(&profile);
    return save(&profile, name);
}

const char *save_busy_shop(const char *name)
{
    CLEANUP(profile_deinit) struct profile profile;
    waking_shop_init(&profile);
    return save(&profile, name);
}

void alter(const char *path, const char *sql)
{
    sqlite3 *db;
    cr_assert_eq(sqlite3_open(path, &db), SQLITE_OK);
    sqlite3_exec(db, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    cr_assert_eq(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK, "%s: %s", sql, sqlite3_errmsg(db));
    sqlite3_close(db);
}

void load(const char *path, struct profile *profile)
{
    profile_init(profile, true);
    struct error *error = profile_file_read(path, profile);
    cr_assert_null(error, "%s", error ? error->message : "");
}

void assert_refused(const char *path, const char *message)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, true);
    struct error *error = profile_file_read(path, &profile);
    const char *said = scratch_format("%s", error ? error->message : "it was accepted");
    error_free(error);
    assert_contains(said, message);
}

static void assert_same_interner(const struct interner *a, const struct interner *b)
{
    cr_assert_eq(interner_count(a), interner_count(b));
    for (uint32_t id = 0, found; id < interner_count(a); id++)
        if (!interner_find(b, interner_get(a, id), a->entries.items[id].size, &found) || found != id)
            cr_assert_fail("entry %u differs", id);
}

static void assert_same_bytes(const char *what, const void *a, const void *b, size_t size)
{
    if (size && memcmp(a, b, size) != 0)
        cr_assert_fail("%s differs", what);
}

/* From the first member to the last, between which there must be no padding. */
#define SAME_SPAN(a, b, first, last) \
    assert_same_bytes(#first, &(a)->first, &(b)->first, \
                      (size_t)((const char *)(&(a)->last + 1) - (const char *)&(a)->first))
#define SAME(a, b, member) SAME_SPAN(a, b, member, member)
#define SAME_ARRAY(array) \
    (SAME(a, b, array.count), \
     assert_same_bytes(#array, a->array.items, b->array.items, a->array.count * sizeof *a->array.items))

static void assert_same_label(const struct profile *a, const struct event_label *in_a, const struct profile *b,
                              const struct event_label *in_b)
{
    SAME_SPAN(in_a, in_b, name, category), SAME(in_a, in_b, argument_count);
    for (uint32_t i = 0; i < in_a->argument_count; i++) {
        const struct argument *x = &a->arguments.items[in_a->first_argument + i];
        const struct argument *y = &b->arguments.items[in_b->first_argument + i];
        SAME_SPAN(x, y, key, kind);
        x->kind == ARGUMENT_TEXT ? SAME(x, y, text) : SAME(x, y, integer);
    }
}

static void assert_same_events(const struct profile *a, const struct profile *b)
{
    SAME(a, b, lost_events), SAME(a, b, spans.count), SAME(a, b, flows.count), SAME(a, b, counters.count);
    for (size_t i = 0; i < a->spans.count; i++) {
        const struct program_span *x = &a->spans.items[i], *y = &b->spans.items[i];
        SAME_SPAN(x, y, ts_ns, memory_bytes), SAME(x, y, thread), assert_same_label(a, &x->label, b, &y->label);
        if (x->task != y->task || x->is_instant != y->is_instant || x->is_open != y->is_open ||
            x->has_memory != y->has_memory)
            cr_assert_fail("span %zu differs", i);
    }
    for (size_t i = 0; i < a->flows.count; i++) {
        const struct flow_point *x = &a->flows.items[i], *y = &b->flows.items[i];
        SAME_SPAN(x, y, ts_ns, id), SAME_SPAN(x, y, thread, phase), assert_same_label(a, &x->label, b, &y->label);
    }
    for (size_t i = 0; i < a->counters.count; i++) {
        const struct counter_value *x = &a->counters.items[i], *y = &b->counters.items[i];
        SAME_SPAN(x, y, ts_ns, value), SAME(x, y, pid), assert_same_label(a, &x->label, b, &y->label);
    }
}

void assert_same(const struct profile *a, const struct profile *b)
{
    assert_same_events(a, b);
    assert_same_interner(&a->strings, &b->strings);
    assert_same_interner(&a->frames, &b->frames);
    SAME_ARRAY(stacks), SAME_ARRAY(threads), SAME_ARRAY(samples), SAME_ARRAY(lock_sets), SAME_ARRAY(notes);
    SAME(a, b, has_timeline), SAME_SPAN(a, b, command, unit), SAME_SPAN(a, b, ns_per_weight, has_process_roots);
    SAME_SPAN(a, b, start_ns, tallies);
    SAME(a, b, locks.count), SAME(a, b, holds.count), SAME(a, b, waiters.count), SAME(a, b, wakes.count);
    for (size_t i = 0; i < a->wakes.count; i++)
        SAME_SPAN(&a->wakes.items[i], &b->wakes.items[i], ts_ns, via);
    for (size_t i = 0; i < a->locks.count; i++) {
        SAME_SPAN(&a->locks.items[i], &b->locks.items[i], name, has_releasers);
        SAME_SPAN(&a->locks.items[i], &b->locks.items[i], watched_ns, kind);
    }
    for (size_t i = 0; i < a->holds.count; i++)
        SAME_SPAN(&a->holds.items[i], &b->holds.items[i], ts_ns, is_by_releaser);
    for (size_t i = 0; i < a->waiters.count; i++) {
        SAME(&a->waiters.items[i], &b->waiters.items[i], thread);
        SAME(&a->waiters.items[i], &b->waiters.items[i], waited_ns);
    }
}

const char *query_csv(const char *path, const char *sql)
{
    return command_run(ARGV(perfspy_path(), "query", path, sql, "--csv"));
}
