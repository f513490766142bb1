/* Seeded profiles go out as Chrome traces and come back. */
#include "base/hash.h"
#include "base/memory.h"
#include "imported.h"
#include "render/import/import.h"
#include "support/scratch.h"

#define PERIOD_NS 3333333

/* A year of uptime, at which a double no longer holds microseconds to the nanosecond. */
#define LATE_START_NS UINT64_C(31536000000000000)

static uint32_t random_name(struct profile *profile, uint64_t *seed)
{
    static const char *const names[] = {"main", "draw", "a\"b\\c", "线程", "unfinished", "real_tid_"};
    return profile_add_string(profile, names[random_next(seed) % COUNT_OF(names)]);
}

static struct event_label random_label(struct profile *profile, uint64_t *seed)
{
    struct event_label label = {.name = random_name(profile, seed),
                                .first_argument = (uint32_t)profile->arguments.count};
    label.argument_count = random_next(seed) % 2;
    struct argument argument = {.key = random_name(profile, seed), .kind = random_next(seed) % 3};
    if (argument.kind == ARGUMENT_TEXT)
        argument.text = random_name(profile, seed);
    else if (argument.kind == ARGUMENT_INTEGER)
        argument.integer = (int64_t)random_next(seed);
    else
        argument.real = (double)(random_next(seed) % 9) / 3;
    ARRAY_PUSH(&profile->arguments, argument);
    return label;
}

static void add_samples(struct profile *profile, uint64_t *seed, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct sample sample = {.ts_ns = profile->start_ns + (i + 4) * PERIOD_NS + random_next(seed) % PERIOD_NS};
        sample.weight = (double)(1 + random_next(seed) % 3);
        sample.thread = random_next(seed) % 3;
        for (uint64_t depth = 1 + random_next(seed) % 3; depth; depth--) {
            struct frame frame = {.name = random_name(profile, seed)};
            sample.stack = profile_add_stack(profile, sample.stack, profile_add_frame(profile, &frame));
        }
        profile_add_sample(profile, &sample);
    }
}

/* Times are few, so that many are equal, and more tasks run at once than a trace has lanes for. */
static void add_events(struct profile *profile, uint64_t *seed, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_next(seed), ts_ns = profile->start_ns + random_next(seed) % 40 * 1001;
        struct program_span span = {.ts_ns = ts_ns, .label = random_label(profile, seed), .thread = bits % 2};
        span.label.category = random_name(profile, seed);
        span.task = bits & 2 ? random_next(seed) % 200 : 0;
        span.is_instant = (bits & 28) == 0;
        span.duration_ns = span.is_instant ? 0 : random_next(seed) % 40 * 1001;
        span.is_open = !span.is_instant && (bits & 96) == 0;
        span.has_memory = (bits & 128) != 0;
        span.memory_bytes = span.has_memory ? (int32_t)(bits >> 32) : 0;
        ARRAY_PUSH(&profile->spans, span);
        if (i % 4)
            continue;
        struct flow_point point = {ts_ns, bits & 256 ? bits : 1, random_label(profile, seed), bits % 2, bits % 3};
        ARRAY_PUSH(&profile->flows, point);
        struct counter_value value = {ts_ns, (double)(int16_t)bits / 7, random_label(profile, seed), 7};
        value.label.name = bits & 512 ? profile_add_string(profile, COUNTER_NAME_RESIDENT) : value.label.name;
        ARRAY_PUSH(&profile->counters, value);
    }
}

static void init(struct profile *profile, uint64_t start_ns, bool is_memory)
{
    profile_init(profile, true);
    profile->start_ns = start_ns;
    profile->duration_ns = 200 * PERIOD_NS;
    profile->rate_hz = 300;
    profile->mode = is_memory ? MODE_MEMORY : MODE_WALL;
    profile->ns_per_weight = is_memory ? 0 : PERIOD_NS;
    profile->unit = profile_add_string(profile, is_memory ? "bytes" : "samples");
    for (int32_t tid = 7; tid < 10; tid++)
        profile_add_thread(profile,
                           &(struct thread){7, tid, profile_add_string(profile, "thread"), STRING_EMPTY, STRING_EMPTY});
}

static void read_back(const struct profile *profile, struct profile *back)
{
    size_t size;
    const char *bytes = render_bytes(profile, "chrometrace", &size);
    cr_assert_null(import_profile(write_bytes(bytes, size), true, back));
}

Test(chrome_round_trip, keeps_every_sample_span_flow_and_counter)
{
    for (uint64_t round = 0; round < 12; round++) {
        uint64_t seed = round;
        CLEANUP(profile_deinit) struct profile profile, back;
        init(&profile, round ? 5000000123 : LATE_START_NS, round % 3 == 2);
        add_samples(&profile, &seed, 100);
        add_events(&profile, &seed, round * round * 4);
        profile.lost_events = round;
        read_back(&profile, &back);

        size_t size;
        cr_assert_str_eq(render_bytes(&back, "folded", &size), render_bytes(&profile, "folded", &size), "seed %d",
                         (int)round);
        cr_assert(strcmp(events_text(&back), events_text(&profile)) == 0, "seed %d", (int)round);
        cr_assert(back.mode == profile.mode && back.ns_per_weight == profile.ns_per_weight &&
                  back.lost_events == round);
        cr_assert(back.threads.count == 3 && back.notes.count == 0 && back.start_ns == profile.start_ns);
    }
}

Test(chrome_round_trip, gives_a_hold_back_as_a_span)
{
    CLEANUP(profile_deinit) struct profile profile, back;
    init(&profile, 0, false);
    ARRAY_PUSH(&profile.locks, (struct profile_lock){.name = profile_add_string(&profile, "gil"), .pid = 7});
    ARRAY_PUSH(&profile.holds, (struct hold){.ts_ns = 5000, .duration_ns = 70001, .lock = 1, .thread = 1});
    read_back(&profile, &back);
    assert_has(events_text(&back), " 5000+70001 gil/lock thread='thread' tid=8 ");
}
