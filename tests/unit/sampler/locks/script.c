#include "script.h"

#include <criterion/criterion.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sampler/capture/locks/hold_tracker.h"

#define LOCK_ADDRESS 0x1000
#define POLL_PERIOD_NS NS_PER_MS
#define DOZING_OFF_NS (20 * NS_PER_US) /* How long a thread runs before it sleeps, and after. */

enum {
    THREAD_COUNT = WAITER - FIRST_HOLDER + 1,
    POLLS_PER_SWEEP = 10,
};

/* A time for which a thread does not run. From `woken_ns` on, it waits for a CPU. */
struct nap {
    uint64_t start_ns, woken_ns, end_ns;
};

struct scripted_thread {
    ARRAY(struct nap) naps;
    const struct nap *captured_in;
};

struct world {
    struct script *script;
    uint64_t now_ns, snapshot_ns;
    struct scripted_thread threads[THREAD_COUNT];
};

struct release_watch {
    bool is_armed;
    uint64_t fires_ns;
};

struct release_watches {
    struct release_watch only;
};

void script_add_hold(struct script *script, pid_t tid, uint64_t gap_ns, uint64_t length_ns)
{
    uint64_t last_ns = script->holds.count ? script->holds.items[script->holds.count - 1].end_ns : SCRIPT_START_NS;
    ARRAY_PUSH(&script->holds, (struct true_hold){tid, last_ns + gap_ns, last_ns + gap_ns + length_ns});
    script->end_ns = last_ns + gap_ns + length_ns + 20 * NS_PER_MS;
}

void script_deinit(struct script *script)
{
    ARRAY_EACH(report, &script->reports) {
        event_free(*report);
    }
    free(script->reports.items);
    free(script->holds.items);
}

static uint64_t draw_ns(struct script *script, uint64_t low_ns, uint64_t high_ns)
{
    return low_ns + random_next(&script->random) % (high_ns - low_ns);
}

static void plan_naps(struct world *world)
{
    struct script *script = world->script;
    uint64_t waiter_runs_ns = 0;
    ARRAY_EACH(hold, &script->holds) {
        uint64_t start_ns = hold->start_ns + DOZING_OFF_NS, end_ns = hold->end_ns - DOZING_OFF_NS;
        if (script->holder_sleeps && start_ns < end_ns)
            ARRAY_PUSH(&world->threads[hold->tid - FIRST_HOLDER].naps, (struct nap){start_ns, end_ns, end_ns});
        start_ns = (waiter_runs_ns > hold->start_ns ? waiter_runs_ns : hold->start_ns) + DOZING_OFF_NS;
        if (!script->has_waiter || start_ns >= hold->end_ns)
            continue;
        waiter_runs_ns = hold->end_ns + draw_ns(script, 5 * NS_PER_US, 2 * NS_PER_MS);
        ARRAY_PUSH(&world->threads[WAITER - FIRST_HOLDER].naps, (struct nap){start_ns, hold->end_ns, waiter_runs_ns});
    }
}

static const struct nap *nap_at(const struct world *world, pid_t tid, uint64_t ts_ns)
{
    const struct nap *nap = ARRAY_FLOOR(&world->threads[tid - FIRST_HOLDER].naps, ts_ns);
    return nap && ts_ns < nap->end_ns ? nap : NULL;
}

/* The host's clock has no argument to find it by. */
static struct world *present;

/* Each step of the tracker takes time. */
static uint64_t step(struct world *world)
{
    struct script *script = world->script;
    bool stalls = script->tracker_stalls && random_next(&script->random) % 100 == 0;
    return world->now_ns += draw_ns(script, NS_PER_US, stalls ? 8 * NS_PER_MS : 10 * NS_PER_US);
}

static uint64_t read_clock(clockid_t clock)
{
    cr_assert_eq(clock, CLOCK_MONOTONIC);
    return step(present);
}

static void begin_reading(struct lock_table *table, pid_t tid)
{
    (void)table, (void)tid;
    present->snapshot_ns = step(present);
}

static pid_t holder_at(const struct script *script, uint64_t ts_ns)
{
    ARRAY_EACH(hold, &script->holds) {
        if (hold->start_ns <= ts_ns && ts_ns < hold->end_ns)
            return hold->tid;
    }
    return 0;
}

static struct lock_reading read_lock(struct lock_table *table, const struct runtime_instance *runtime,
                                     const struct lock *lock)
{
    (void)runtime;
    uint64_t ts_ns = present->snapshot_ns;
    const struct nap *nap = nap_at(present, WAITER, ts_ns);
    struct lock_reading reading = {.release_address = lock->runtime_address};
    /* A global lock counts the releases that woke a waiter. */
    if (lock_kind_is_global(lock->kind)) {
        ARRAY_EACH(past, &present->threads[WAITER - FIRST_HOLDER].naps) {
            reading.generation += past->woken_ns <= ts_ns;
        }
    } else {
        reading.wakes_on_release = nap && ts_ns < nap->woken_ns;
    }
    reading.owner = holder_at(present->script, ts_ns);
    reading.is_held = reading.owner != 0;
    if (reading.is_held && lock_kind_is_guarded(lock->kind))
        reading.owner = table->locks.items->claim.tid;
    return reading;
}

/* The watchpoint fires at the thread's next write, whether that takes the lock or releases it. */
static struct release_watch *arm(struct release_watches *watches, pid_t tid, uint64_t runtime_address)
{
    struct release_watch *watch = &watches->only;
    cr_assert(runtime_address == LOCK_ADDRESS && !watch->is_armed);
    uint64_t armed_ns = step(present);
    *watch = (struct release_watch){.is_armed = true};
    ARRAY_EACH(hold, &present->script->holds) {
        if (hold->tid == tid && hold->end_ns > armed_ns && !watch->fires_ns)
            watch->fires_ns = hold->start_ns > armed_ns ? hold->start_ns : hold->end_ns;
    }
    return watch;
}

static uint64_t take_hit(struct release_watch *watch)
{
    return watch->fires_ns <= step(present) ? TAKE_VALUE(watch->fires_ns, 0) : 0;
}

static void disarm(struct release_watch *watch)
{
    if (watch)
        watch->is_armed = false;
}

static const struct host scripted_host = {.clock_read_ns = read_clock};
static const struct hold_instruments scripted_instruments = {begin_reading, read_lock, arm, take_hit, disarm};

/* As a backend does: a thread that has not run since its last capture is repeated, and any other is captured. */
static void sweep(struct world *world, const struct hold_tracking *tracking, bool is_extra)
{
    struct lock_table *table = &tracking->process->locks;
    bool is_guarded = lock_kind_is_guarded(world->script->kind);
    size_t first = tracking->events->count;
    uint64_t started_ns = step(world);
    struct event *repeats = event_new(EVENT_REPEATS, started_ns, tracking->process->pid, 0);
    for (pid_t tid = FIRST_HOLDER; tid <= WAITER; tid++) {
        uint64_t ts_ns = step(world);
        const struct nap *nap = nap_at(world, tid, ts_ns);
        enum thread_state state = !nap ? THREAD_RUNNING : ts_ns < nap->woken_ns ? THREAD_SLEEPING : THREAD_RUNNABLE;
        if (!nap && is_extra && !(is_guarded && lock_table_wants_capture(table, tid)))
            continue;
        if (nap == TAKE_VALUE(world->threads[tid - FIRST_HOLDER].captured_in, nap) && nap) {
            ARRAY_PUSH(&repeats->repeats, (struct repeat){.tid = tid, .state = state});
            continue;
        }
        struct event *event = event_new(EVENT_CAPTURE, ts_ns, tracking->process->pid, tid);
        event->capture.state = state;
        if (nap && tid == WAITER)
            event->capture.wait =
                (struct lock_wait){.address = LOCK_ADDRESS, .is_lock = true, .kind = world->script->kind};
        if (holder_at(world->script, ts_ns) == tid)
            ARRAY_PUSH(&event->capture.held, (struct held_lock){.address = LOCK_ADDRESS});
        last_waits_note_capture(&table->waits, event);
        claims_see_capture(table, event);
        ARRAY_PUSH(tracking->events, event);
    }
    ARRAY_PUSH(tracking->events, repeats);
    holds_see_sweep(tracking, first, started_ns);
}

/* What the write watch reports of a lock that records no owner. `told` counts the acquisitions and releases so far. */
static void tell_writes(struct world *world, const struct hold_tracking *tracking, size_t *told)
{
    for (; *told < 2 * world->script->holds.count; ++*told) {
        const struct true_hold *hold = &world->script->holds.items[*told / 2];
        struct event change = {.ts_ns = *told % 2 ? hold->end_ns : hold->start_ns, .tid = *told % 2 ? 0 : hold->tid};
        if (change.ts_ns > world->now_ns)
            return;
        holds_see_change(tracking, tracking->process->locks.locks.items, &change);
    }
}

static void keep_reports(struct script *script, event_list *events)
{
    ARRAY_EACH(event, events) {
        script->held_ns += (*event)->type == EVENT_HELD_TIME ? (*event)->held_time.held_ns : 0;
        if ((*event)->type == EVENT_HOLD)
            ARRAY_PUSH(&script->reports, *event);
        else
            event_free(*event);
    }
    free(events->items);
}

void script_play(struct script *script)
{
    struct world world = {.script = script, .now_ns = SCRIPT_START_NS};
    present = &world;
    plan_naps(&world);
    struct followed_process process = {.pid = FIRST_HOLDER};
    ARRAY_PUSH(&process.locks.locks,
               (struct watched_lock){.lock = {.runtime_address = LOCK_ADDRESS, .kind = script->kind}});
    event_list events = {0};
    struct lock_options options = {.lists_holds = true, .lists_uncontended = true, .threshold_ns = SCRIPT_THRESHOLD_NS};
    struct sampling sampling = {.rate_hz = NS_PER_S / POLL_PERIOD_NS};
    struct release_watches watches = {0};
    struct hold_tracking tracking = {.process = &process,
                                     .sampling = &sampling,
                                     .locks = &options,
                                     .host = &scripted_host,
                                     .instruments = &scripted_instruments,
                                     .watches = script->has_watchpoints ? &watches : NULL,
                                     .events = &events};
    size_t told = 0;
    for (unsigned poll = 0; world.now_ns < script->end_ns; poll++) {
        if (lock_kind_holder(script->kind) == HOLDER_WRITES)
            tell_writes(&world, &tracking, &told);
        uint64_t read_ns = step(&world);
        begin_reading(&process.locks, process.pid);
        if (holds_poll(&tracking, read_ns))
            sweep(&world, &tracking, true);
        if (poll % POLLS_PER_SWEEP == 0)
            sweep(&world, &tracking, false);
        world.now_ns += draw_ns(script, POLL_PERIOD_NS * 3 / 4, POLL_PERIOD_NS * 5 / 4);
    }
    holds_stop(&tracking);
    cr_assert(!watches.only.is_armed, "a watchpoint was left in the target");

    present = NULL;
    keep_reports(script, &events);
    lock_table_deinit(&process.locks);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        free(world.threads[i].naps.items);
}
