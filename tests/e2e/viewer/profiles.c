#include "profiles.h"

#include <criterion/criterion.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "profile/file/profile_file.h"
#include "sketch/sketch.h"
#include "support/scratch.h"

static const char *save(const struct profile *profile, const char *file_name)
{
    FILE *stream = fopen(scratch_path(file_name), "we");
    cr_assert_not_null(stream);
    cr_assert_null(profile_file_write(profile, stream));
    cr_assert_eq(fclose(stream), 0);
    return scratch_path(file_name);
}

static uint64_t time_at(uint64_t ms)
{
    return SKETCH_START_NS + ms * NS_PER_MS;
}

static void add_span(struct profile *profile, const char *name, uint32_t thread, uint64_t at_ms, uint64_t ms)
{
    ARRAY_PUSH(&profile->spans, (struct program_span){.ts_ns = time_at(at_ms),
                                                      .duration_ns = ms * NS_PER_MS,
                                                      .label.name = profile_add_string(profile, name),
                                                      .thread = thread});
}

static void add_shop_samples(struct profile *profile, uint32_t io, uint32_t cache, const char *name)
{
    for (uint16_t tick = 1; tick <= 1000; tick++) {
        struct sample own = {.ts_ns = time_at(tick * 10ULL), .tick = tick}, other = own;
        other.thread = io;
        bool is_held = tick > 200 && tick <= 300, is_idle = tick > 700;
        own.state = is_held ? THREAD_SLEEPING : THREAD_RUNNING;
        own.waits_for = is_held ? cache : LOCK_NONE;
        own.wait_kind = is_held ? WAIT_LOCK : WAIT_NONE;
        sketch_sample_like(profile, name ?: is_held ? "main|serve|lookup|lib:futex_wait" : "main|serve|parse", own);
        other.state = is_held || is_idle ? THREAD_SLEEPING : THREAD_RUNNING;
        other.wait_kind = is_held ? WAIT_TIMER : is_idle ? WAIT_PIPE : WAIT_NONE;
        other.held = is_held ? profile_add_lock_set(profile, LOCK_SET_EMPTY, cache) : LOCK_SET_EMPTY;
        sketch_sample_like(profile,
                           name
                               ?: is_held ? "io|flush|lib:nanosleep"
                              : is_idle   ? "io|lib:read"
                                          : "io|compress",
                           other);
    }
}

const char *save_shop(const char *file_name, const char *name)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.mode = MODE_WALL;
    profile.tallies[TALLY_LOST] = 12;
    profile.tallies[TALLY_GUESSED] = 3;
    uint32_t io = sketch_thread(&profile, 7, 8, name ?: "io"), cache = sketch_lock(&profile, name ?: "cache");
    profile.locks.items[cache].kind = LOCK_MUTEX;
    add_shop_samples(&profile, io, cache, name);
    ARRAY_PUSH(&profile.waiters, (struct waiter){.waited_ns = NS_PER_S});
    sketch_hold(&profile, 2000, 1000, name ?: "io|flush|lib:nanosleep",
                (struct hold){.lock = cache, .thread = io, .waiter_count = 1});
    add_span(&profile, name ?: "request", 0, 5000, 100);
    add_span(&profile, name ?: "request", 0, 1800, 1500);
    ARRAY_PUSH(&profile.arguments,
               (struct argument){profile_add_string(&profile, name ?: "user"), ARGUMENT_INTEGER, .integer = 42});
    profile.spans.items[1].label.argument_count = 1;
    for (int i = 1; i <= 3; i++)
        ARRAY_PUSH(&profile.counters,
                   (struct counter_value){
                       time_at(i * 2000ULL), i * i, {.name = profile_add_string(&profile, name ?: "queue")}, 7});
    if (name) {
        profile.command = profile.backend = profile_add_string(&profile, name);
        profile_add_note(&profile, "%s", name);
    }
    return save(&profile, file_name);
}

static uint32_t draw(uint64_t *seed, uint32_t count)
{
    return (uint32_t)(hash_u64(++*seed) % count);
}

/* Two of the Python functions are namesakes. */
static uint32_t random_stack(struct profile *profile, uint64_t *seed)
{
    static const char *const functions[][2] = {
        {"main", "/src/shop.c"},         {"parse", "/src/shop.c"},         {"walk", "/src/tree.c"},
        {"visit", "/src/tree.c"},        {"index", "/app/users/views.py"}, {"index", "/app/orders/views.py"},
        {"render", "/app/templates.py"},
    };
    uint32_t stack = STACK_EMPTY;
    for (uint32_t depth = draw(seed, 7); depth; depth--) {
        const char *const *function = functions[draw(seed, COUNT_OF(functions))];
        bool is_python = strstr(function[1], ".py");
        struct frame frame = {.name = profile_add_string(profile, function[0]),
                              .module = profile_add_string(profile, is_python ? "" : "/bin/shop"),
                              .file = profile_add_string(profile, function[1]),
                              .line = 11 + draw(seed, 3),
                              .function_line = 10,
                              .kind = is_python ? FRAME_INTERPRETED : FRAME_PROGRAM,
                              .language = is_python ? LANGUAGE_PYTHON : LANGUAGE_NATIVE};
        stack = profile_add_stack(profile, stack, profile_add_frame(profile, &frame));
    }
    return stack;
}

static struct sample random_sample(struct profile *profile, uint64_t *seed, uint32_t cache)
{
    static const enum wait_kind kinds[] = {WAIT_LOCK, WAIT_TIMER, WAIT_PIPE, WAIT_SEMAPHORE};
    struct sample sample = {.weight = 1 + draw(seed, 9), .stack = random_stack(profile, seed)};
    sample.state = draw(seed, THREAD_STATE_COUNT);
    if (sample.state == THREAD_SLEEPING) {
        sample.wait_kind = kinds[draw(seed, COUNT_OF(kinds))];
        sample.waits_for = sample.wait_kind == WAIT_LOCK ? cache : LOCK_NONE;
        sample.is_suspended = sample.wait_kind == WAIT_TIMER && draw(seed, 2);
    }
    return sample;
}

const char *save_random(const char *file_name)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init(&profile);
    profile.mode = MODE_WALL;
    profile.duration_ns = 90 * NS_PER_S;
    uint32_t cache = sketch_lock(&profile, "cache");
    for (int i = 0; i < 3; i++)
        sketch_thread(&profile, 7 + i / 2 * 10, 20 + i, "worker");
    uint64_t seed = 1;
    for (uint16_t tick = 0; tick < 900; tick++) {
        for (uint32_t thread = 0; thread < profile.threads.count; thread++) {
            struct sample sample = random_sample(&profile, &seed, cache);
            sample.thread = thread;
            sample.tick = tick;
            sample.ts_ns = time_at(tick * 100ULL) + draw(&seed, 100 * NS_PER_MS);
            profile_add_sample(&profile, &sample);
        }
    }
    for (int i = 0; i < 150; i++) {
        add_span(&profile, i % 3 ? "request" : "frame", draw(&seed, 4), draw(&seed, 85000), 1 + draw(&seed, 4000));
        ARRAY_PUSH(&profile.holds, (struct hold){.ts_ns = time_at(i * 590ULL),
                                                 .duration_ns = (20 + draw(&seed, 500)) * NS_PER_MS,
                                                 .lock = cache,
                                                 .thread = draw(&seed, 4),
                                                 .stack = random_stack(&profile, &seed)});
    }
    return save(&profile, file_name);
}
