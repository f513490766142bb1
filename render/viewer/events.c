#include "render/viewer/events.h"

#include <inttypes.h>

#include "base/memory.h"
#include "profile/analysis/holds.h"
#include "profile/analysis/spans.h"

/* A hold or a span that began before the recording has a negative time. */
static double time_of(const struct profile *profile, uint64_t ts_ns)
{
    return (double)(int64_t)(ts_ns - profile->start_ns);
}

static uint32_t add_string(const struct code *code, uint32_t string)
{
    return pack_text(code->pack, profile_string(code->profile, string));
}

static void add_threads(const struct code *code)
{
    struct pack_table *table = PACK_TABLE(code->pack, "threads", "pid", "tid", "name", "program");
    ARRAY_EACH(thread, &code->profile->threads) {
        PACK_ROW(table, thread->pid, thread->tid, add_string(code, thread->name),
                 add_string(code, thread->process_name));
    }
}

/* What else is known of the hold, as sentences. */
static uint32_t add_remarks(const struct code *code, const struct hold *hold)
{
    const struct profile *profile = code->profile;
    AUTO_FREE char *text = must_strdup("");
    if (hold->began_earlier)
        must_append(&text, "It had begun before perfspy looked. ");
    if (hold->is_open)
        must_append(&text, "It had not ended when perfspy last looked. ");
    if (!hold_has_holder(profile, hold))
        must_append(&text, "No known thread was seen to release the lock. ");
    else if (hold->is_by_releaser)
        must_append(&text, "The holder is taken to be the thread that next woke a waiter. ");
    if (profile_lock_is_loop(profile, hold->lock))
        must_append(&text, "Its victims are all the other tasks of this event loop. ");
    if (hold->task != STRING_EMPTY)
        must_append(&text, "The task that kept the loop is %s. ", profile_string(profile, hold->task));
    return pack_text(code->pack, text);
}

static void add_holds(struct code *code)
{
    const struct profile *profile = code->profile;
    struct pack_table *holds =
        PACK_TABLE(code->pack, "holds", "start", "duration", "error", "isCut", "lock", "thread", "hasHolder", "stack",
                   "place", "callers", "isContended", "remarks", "firstWaiter", "waiterCount");
    struct pack_table *waiters = PACK_TABLE(code->pack, "waiters", "thread", "waited");
    ARRAY_EACH(hold, &profile->holds) {
        struct place_texts place = code_add_place(code, hold_own_stack(profile, hold, false));
        PACK_ROW(holds, time_of(profile, hold->ts_ns), (double)hold->duration_ns, (double)hold->error_ns,
                 hold->began_earlier || hold->is_open, add_string(code, profile->locks.items[hold->lock].name),
                 hold->thread, hold_has_holder(profile, hold), code_add_stack(code, hold->stack), place.function,
                 place.callers, hold_is_contended(profile, hold), add_remarks(code, hold), waiters->row_count,
                 hold->waiter_count);
        const struct waiter *first = hold_waiters(profile, hold);
        for (uint32_t i = 0; i < hold->waiter_count; i++)
            PACK_ROW(waiters, first[i].thread, (double)first[i].waited_ns);
    }
}

static uint32_t add_arguments(const struct code *code, const struct event_label *label)
{
    const struct profile *profile = code->profile;
    AUTO_FREE char *text = NULL;
    for (uint32_t i = 0; i < label->argument_count; i++) {
        const struct argument *argument = &profile->arguments.items[label->first_argument + i];
        must_append(&text, "%s%s = ", i ? ", " : "", profile_string(profile, argument->key));
        if (argument->kind == ARGUMENT_INTEGER)
            must_append(&text, "%" PRId64, argument->integer);
        else if (argument->kind == ARGUMENT_REAL)
            must_append(&text, "%.15g", argument->real);
        else
            must_append(&text, "%s", profile_string(profile, argument->text));
    }
    return text ? pack_text(code->pack, text) : 0;
}

/* By thread, task and start. */
static void add_spans(const struct code *code)
{
    const struct profile *profile = code->profile;
    struct pack_table *table = PACK_TABLE(code->pack, "spans", "start", "duration", "isCut", "isInstant", "name",
                                          "thread", "task", "depth", "arguments");
    CLEANUP(span_nesting_deinit) struct span_nesting nesting;
    span_nesting_init(&nesting, profile);
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct program_span *span = &profile->spans.items[nesting.order[i]];
        PACK_ROW(table, time_of(profile, span->ts_ns), (double)span->duration_ns, span->is_open, span->is_instant,
                 add_string(code, span->label.name), span->thread, span->task, nesting.places[nesting.order[i]].depth,
                 add_arguments(code, &span->label));
    }
}

static void add_counters(const struct code *code)
{
    const struct profile *profile = code->profile;
    struct pack_table *table = PACK_TABLE(code->pack, "counters", "time", "value", "name", "pid", "isBytes");
    ARRAY_EACH(counter, &profile->counters) {
        PACK_ROW(table, time_of(profile, counter->ts_ns), counter->value, add_string(code, counter->label.name),
                 counter->pid, counter_is_in_bytes(profile_string(profile, counter->label.name)));
    }
}

void events_pack(struct code *code)
{
    add_threads(code);
    add_holds(code);
    add_spans(code);
    add_counters(code);
}
