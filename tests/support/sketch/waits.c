#include "sketch/waits.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

#define RANDOM_THREADS 6

void sketch_init_wall(struct profile *profile)
{
    sketch_init(profile);
    profile->mode = MODE_WALL;
    profile->has_wakes = true;
}

uint64_t sketch_tick_ns(double tick)
{
    return SKETCH_START_NS + (uint64_t)(tick * 10 * NS_PER_MS + 0.5);
}

void sketch_ticks(struct profile *profile, uint32_t thread, int first, int last, const char *frames, struct sample like)
{
    like.thread = thread;
    like.stack = sketch_stack(profile, frames);
    like.weight = like.weight > 0 ? like.weight : 1;
    for (int tick = first; tick <= last; tick++) {
        like.ts_ns = sketch_tick_ns(tick) + thread % 100 * NS_PER_US;
        like.tick = (uint16_t)tick;
        profile_add_sample(profile, &like);
    }
}

void sketch_run(struct profile *profile, uint32_t thread, int first, int last, const char *frames)
{
    sketch_ticks(profile, thread, first, last, frames, (struct sample){0});
}

void sketch_wait(struct profile *profile, uint32_t thread, int first, int last, const char *frames, enum wait_kind kind,
                 uint32_t lock)
{
    sketch_ticks(profile, thread, first, last, frames,
                 (struct sample){.state = THREAD_SLEEPING, .wait_kind = kind, .waits_for = lock});
}

void sketch_wake_like(struct profile *profile, uint32_t sleeper, double tick, struct wake like)
{
    like.ts_ns = sketch_tick_ns(tick);
    like.thread = sleeper;
    ARRAY_PUSH(&profile->wakes, like);
}

struct wake *sketch_wake(struct profile *profile, uint32_t sleeper, double tick, uint32_t waker)
{
    const struct thread *thread = &profile->threads.items[waker];
    sketch_wake_like(profile, sleeper, tick,
                     (struct wake){.waker_pid = thread->pid, .waker_tid = thread->tid, .waker_name = thread->name});
    return &profile->wakes.items[profile->wakes.count - 1];
}

static struct sample random_activity(struct profile *profile, uint64_t *seed, const uint32_t *locks)
{
    uint32_t lock = locks[random_next(seed) % 2], choice = random_next(seed) % 8;
    enum wait_kind kind = 1 + random_next(seed) % (WAIT_KIND_COUNT - 1);
    if (choice < 3)
        return (struct sample){.held = choice ? LOCK_SET_EMPTY : profile_add_lock_set(profile, LOCK_SET_EMPTY, lock)};
    if (choice < 6)
        return (struct sample){.state = THREAD_SLEEPING, .wait_kind = WAIT_LOCK, .waits_for = lock};
    return (struct sample){.state = random_next(seed) % 4 ? THREAD_SLEEPING : THREAD_RUNNABLE, .wait_kind = kind};
}

static void add_random_wake(struct profile *profile, uint64_t *seed, uint32_t first_thread, uint32_t sleeper, int tick)
{
    double at = tick + random_between(seed, 0.1, 0.9);
    struct wake *wake = sketch_wake(profile, sleeper, at, first_thread + random_next(seed) % RANDOM_THREADS);
    uint64_t choice = random_next(seed) % 16;
    if (choice < WAKE_SOURCE_COUNT)
        wake->source = (uint8_t)choice;
    if (choice == 6)
        *wake = (struct wake){wake->ts_ns, sleeper, 99, 99, .waker_name = profile_add_string(profile, "stranger")};
    if (choice == 7)
        wake->via = WAIT_SIGNAL;
}

void sketch_random_waits(struct profile *profile, uint64_t seed, int tick_count)
{
    static const char *const stacks[] = {"main|a", "main|b", "main|b|c", "serve|d|lib:read"};
    const uint32_t locks[] = {sketch_lock(profile, "first"), sketch_lock(profile, "second")};
    uint32_t first_thread = (uint32_t)profile->threads.count;
    struct sample doing[RANDOM_THREADS] = {0};
    const char *frames[RANDOM_THREADS] = {0}; /* NULL where the thread does something new at the next tick. */
    for (int i = 0; i < RANDOM_THREADS; i++)
        sketch_thread(profile, 20 + i / 4, 30 + i, (char[]){'t', (char)('0' + i), '\0'});
    for (int tick = 1; tick <= tick_count; tick++) {
        for (uint32_t i = 0; i < RANDOM_THREADS; i++) {
            if (!frames[i]) {
                frames[i] = stacks[random_next(&seed) % COUNT_OF(stacks)];
                doing[i] = random_activity(profile, &seed, locks);
            }
            sketch_ticks(profile, first_thread + i, tick, tick, frames[i], doing[i]);
            uint64_t choice = random_next(&seed) % 24;
            if (choice < 5 && doing[i].state == THREAD_SLEEPING)
                add_random_wake(profile, &seed, first_thread, first_thread + i, tick);
            if (choice > 0 && choice < 6)
                frames[i] = NULL;
        }
    }
}
