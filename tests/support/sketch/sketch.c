#include "sketch/sketch.h"

#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

#define RANDOM_THREADS 3

void sketch_init(struct profile *profile)
{
    profile_init(profile, true);
    profile->command = profile_add_string(profile, "shop --serve");
    profile->backend = profile_add_string(profile, "ebpf");
    profile->rate_hz = 100;
    profile->ns_per_weight = 10 * NS_PER_MS;
    profile->start_ns = SKETCH_START_NS;
    profile->duration_ns = 10 * NS_PER_S;
    sketch_thread(profile, 7, 7, "main");
}

void sketch_init_imported(struct profile *profile, const char *unit, bool has_timeline)
{
    profile_init(profile, has_timeline);
    profile->unit = profile_add_string(profile, unit);
    profile->start_ns = has_timeline ? SKETCH_START_NS : 0;
    profile_add_thread(profile, &(struct thread){0});
}

uint32_t sketch_thread(struct profile *profile, int pid, int tid, const char *name)
{
    struct thread thread = {.pid = pid, .tid = tid, .name = profile_add_string(profile, name)};
    thread.process_name = profile_add_string(profile, "shop");
    return profile_add_thread(profile, &thread);
}

static uint32_t sketch_frame(struct profile *profile, const char *text)
{
    static const struct {
        const char *prefix, *module, *file;
        enum frame_kind kind;
        bool is_inlined;
    } sorts[] = {
        {"lib:", "/lib/libc.so.6", "", FRAME_LIBRARY, false},
        {"jit:", "", "", FRAME_JIT, false},
        {"java:", "", "", FRAME_JIT, false},
        {"kernel:", "", "", FRAME_KERNEL, false},
        {"imported:", "", "", FRAME_IMPORTED, false},
        {"inline:", "/bin/shop", "/src/shop.c", FRAME_PROGRAM, true},
        {"", "/bin/shop", "/src/shop.c", FRAME_PROGRAM, false},
    };
    __auto_type sort = sorts;
    while (strncmp(text, sort->prefix, strlen(sort->prefix)) != 0)
        sort++;
    struct frame frame = {.kind = sort->kind, .is_inlined = sort->is_inlined};
    frame.language = strcmp(sort->prefix, "java:") == 0 ? LANGUAGE_JAVA : LANGUAGE_NATIVE;
    frame.name = profile_add_string(profile, text + strlen(sort->prefix));
    frame.module = profile_add_string(profile, sort->module);
    frame.file = profile_add_string(profile, sort->file);
    frame.line = *sort->file ? 12 : 0;
    frame.function_line = *sort->file ? 10 : 0;
    return profile_add_frame(profile, &frame);
}

uint32_t sketch_stack(struct profile *profile, const char *frames)
{
    AUTO_FREE char *copy = must_strdup(frames);
    uint32_t stack = STACK_EMPTY;
    char *rest = NULL;
    for (char *frame = strtok_r(copy, "|", &rest); frame; frame = strtok_r(NULL, "|", &rest))
        stack = profile_add_stack(profile, stack, sketch_frame(profile, frame));
    return stack;
}

void sketch_sample_at(struct profile *profile, uint32_t thread, double at_ms, const char *frames, double weight)
{
    struct sample sample = {.ts_ns = SKETCH_START_NS + (uint64_t)(at_ms * NS_PER_MS),
                            .weight = weight,
                            .thread = thread,
                            .stack = sketch_stack(profile, frames)};
    profile_add_sample(profile, &sample);
}

void sketch_sample(struct profile *profile, const char *frames, double weight)
{
    sketch_sample_at(profile, 0, 0, frames, weight);
}

static char *random_frames(uint64_t state)
{
    static const char *const names[] = {"a",   "inline:a", "lib:a", "a 1",   "a 25",    "a.b",
                                        "a;b", "a<b>",     "ab",    "jit:é", "kernel:a"};
    char *frames = must_strdup("");
    for (uint64_t depth = random_next(&state) % 5; depth; depth--) {
        AUTO_FREE char *callers = frames;
        frames = must_format("%s|%s", callers, names[random_next(&state) % COUNT_OF(names)]);
    }
    return frames;
}

void sketch_random(struct profile *profile, uint64_t seed, size_t count, bool backwards)
{
    uint32_t threads[RANDOM_THREADS];
    for (int i = 0; i < RANDOM_THREADS; i++) {
        int which = backwards ? RANDOM_THREADS - 1 - i : i;
        threads[which] = sketch_thread(profile, 20 + which / 2, 30 + which, "worker");
    }
    for (size_t i = count; backwards && i--;) {
        AUTO_FREE char *frames = random_frames(hash_u64(seed * count + i));
        sketch_stack(profile, frames);
    }
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *frames = random_frames(hash_u64(seed * count + i));
        double weight = (double)(1 + random_next(&(uint64_t){seed + i}) % 3);
        sketch_sample_at(profile, threads[i % RANDOM_THREADS], 8.0 * (double)i, frames, weight);
    }
}

uint32_t sketch_lock(struct profile *profile, const char *name)
{
    struct profile_lock lock = {
        .name = profile_add_string(profile, name), .pid = 7, .is_watched = true, .watched_ns = profile->duration_ns};
    lock.kind = lock_kind_guess(name);
    ARRAY_PUSH(&profile->locks, lock);
    return (uint32_t)profile->locks.count - 1;
}

void sketch_hold(struct profile *profile, double at_ms, double duration_ms, const char *frames, struct hold hold)
{
    hold.ts_ns = SKETCH_START_NS + (uint64_t)(at_ms * NS_PER_MS);
    hold.duration_ns = (uint64_t)(duration_ms * NS_PER_MS);
    hold.stack = sketch_stack(profile, frames);
    ARRAY_PUSH(&profile->holds, hold);
}

void sketch_sample_like(struct profile *profile, const char *frames, struct sample sample)
{
    sample.stack = sketch_stack(profile, frames);
    sample.weight = sample.weight > 0 ? sample.weight : 1;
    profile_add_sample(profile, &sample);
}
