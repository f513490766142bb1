#include "cmd/watch/triggers.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "profile/analysis/holds.h"
#include "render/report/locks_report.h"

/* A hold that keeps nobody waiting is no stutter: a Python with one thread never drops the GIL, and some programs hold
 * a mutex for life. But whoever names a lock wants to know. */
bool trigger_is_hold(const struct trigger_settings *settings, const struct profile *profile, const struct hold *hold)
{
    uint64_t limit_ns = settings->on_hold_ns;
    if (!limit_ns || hold->duration_ns < limit_ns)
        return false;
    bool is_global = profile_lock_is_global(profile, hold->lock);
    return hold_is_contended(profile, hold) || (settings->has_named_locks && !is_global);
}

/* A name may itself have brackets or stars in it. */
static bool rule_matches(const struct span_rule *rule, const char *name)
{
    return strcmp(rule->glob, name) == 0 || fnmatch(rule->glob, name, 0) == 0;
}

/* The lowest limit that it has reached, or 0. */
static uint64_t limit_reached_by(const struct trigger_settings *settings, const struct profile *profile,
                                 const struct program_span *span)
{
    uint64_t limit_ns = 0;
    ARRAY_EACH(rule, &settings->span_rules) {
        if (span->duration_ns >= rule->limit_ns && rule_matches(rule, profile_string(profile, span->label.name)))
            limit_ns = limit_ns ? MIN(limit_ns, rule->limit_ns) : rule->limit_ns;
    }
    return limit_ns;
}

bool trigger_is_span(const struct trigger_settings *settings, const struct profile *profile,
                     const struct program_span *span)
{
    return limit_reached_by(settings, profile, span) > 0;
}

char *trigger_describe(const struct trigger *trigger)
{
    double duration_ms = (double)trigger->duration_ns / NS_PER_MS;
    const char *bound = trigger->is_open ? "at least " : "";
    if (trigger->cause == CAUSE_HOLD)
        return must_format("%s held %s for %s%.1f ms", trigger->tid ? trigger->thread : "an unknown thread",
                           trigger->is_main_gil ? "the GIL" : trigger->name, bound, duration_ms);
    return must_format("%s took %s%.1f ms in %s", trigger->name, bound, duration_ms, trigger->thread);
}

static double excess_of(const struct trigger *trigger)
{
    return (double)trigger->duration_ns / (double)trigger->limit_ns;
}

static void forget_worst(struct triggers *triggers)
{
    free(TAKE_POINTER(triggers->worst.name));
    free(TAKE_POINTER(triggers->worst.thread));
}

/* `is_counted` if it has been added before, as a hold that had not ended. Returns whether it is the worst so far. */
static bool add(struct triggers *triggers, const struct profile *segment, struct trigger trigger, const char *name,
                uint32_t thread_index, bool is_counted)
{
    uint64_t end_ns = trigger.ts_ns + trigger.duration_ns;
    triggers->paused_count += !is_counted && end_ns < triggers->pause_end_ns;
    bool is_first = !triggers->count;
    triggers->count += !is_counted;
    if (is_first)
        triggers->first_end_ns = end_ns;
    else if (excess_of(&trigger) <= excess_of(&triggers->worst))
        return false;
    const struct thread *thread = &segment->threads.items[thread_index];
    trigger.name = must_strdup(name);
    trigger.thread = must_strdup(profile_string(segment, thread->name));
    trigger.pid = thread->pid;
    trigger.tid = thread->tid;
    forget_worst(triggers);
    triggers->worst = trigger;
    return true;
}

static void note_what_is_there(struct triggers *triggers, const struct profile *segment)
{
    triggers->has_watched_a_lock |= ARRAY_ANY(lock, &segment->locks, lock->is_watched);
    for (size_t i = 0; i < triggers->settings->span_rules.count; i++) {
        for (size_t j = 0; j < segment->spans.count && !map_get(&triggers->matched_rules, i); j++) {
            const char *name = profile_string(segment, segment->spans.items[j].label.name);
            if (rule_matches(&triggers->settings->span_rules.items[i], name))
                map_add(&triggers->matched_rules, i);
        }
    }
}

/* Until its release, a hold that is known by its releaser has no thread. */
static uint64_t key_of(const struct profile *segment, const struct hold *hold)
{
    const char *name = profile_lock_name(segment, hold->lock);
    int32_t id = hold->is_by_releaser ? segment->locks.items[hold->lock].pid : segment->threads.items[hold->thread].tid;
    return hash_bytes(name, strlen(name)) ^ hash_u64((uint64_t)id);
}

static bool add_hold(struct triggers *triggers, const struct profile *segment, const struct hold *hold, bool is_counted)
{
    struct trigger trigger = {.cause = CAUSE_HOLD,
                              .ts_ns = hold->ts_ns,
                              .duration_ns = hold->duration_ns,
                              .limit_ns = triggers->settings->on_hold_ns,
                              .is_main_gil = locks_is_main_gil(segment, hold->lock),
                              .is_open = hold->is_open || hold->began_earlier};
    return add(triggers, segment, trigger, profile_lock_name(segment, hold->lock), hold->thread, is_counted);
}

/* A hold triggers once it has reached the limit, as it may never end. If it does end after that save, it triggers
 * again, for a save that has all of it. */
static bool see_holds(struct triggers *triggers, const struct profile *segment)
{
    bool has_new_worst = false;
    ARRAY_EACH(hold, &segment->holds) {
        uint64_t fired = map_get(&triggers->open_holds, key_of(segment, hold));
        map_remove(&triggers->open_holds, key_of(segment, hold));
        bool is_pending = fired == triggers->save_count + 1;
        if (trigger_is_hold(triggers->settings, segment, hold) && (!fired || is_pending || !hold->is_open))
            has_new_worst |= add_hold(triggers, segment, hold, is_pending);
    }
    struct map still_open = {0};
    ARRAY_EACH(hold, &segment->open_holds) {
        if (!trigger_is_hold(triggers->settings, segment, hold))
            continue;
        uint64_t fired = map_get(&triggers->open_holds, key_of(segment, hold));
        if (!fired)
            has_new_worst |= add_hold(triggers, segment, hold, false);
        map_put(&still_open, key_of(segment, hold), fired ?: triggers->save_count + 1);
    }
    map_deinit(&triggers->open_holds);
    triggers->open_holds = still_open;
    return has_new_worst;
}

bool triggers_see(struct triggers *triggers, const struct profile *segment)
{
    const struct trigger_settings *settings = triggers->settings;
    note_what_is_there(triggers, segment);
    bool has_new_worst = see_holds(triggers, segment);
    ARRAY_EACH(span, &segment->spans) {
        struct trigger trigger = {.cause = CAUSE_SPAN,
                                  .ts_ns = span->ts_ns,
                                  .duration_ns = span->duration_ns,
                                  .limit_ns = limit_reached_by(settings, segment, span),
                                  .is_open = span->is_open};
        if (trigger.limit_ns)
            has_new_worst |=
                add(triggers, segment, trigger, profile_string(segment, span->label.name), span->thread, false);
    }
    return has_new_worst;
}

uint64_t triggers_complete_ns(const struct triggers *triggers)
{
    return triggers->worst.ts_ns + triggers->worst.duration_ns + triggers->settings->after_ns;
}

uint64_t triggers_due_ns(const struct triggers *triggers)
{
    if (!triggers->count)
        return UINT64_MAX;
    uint64_t after_ns = triggers->settings->after_ns;
    uint64_t earliest_ns = MAX(triggers->first_end_ns + after_ns, triggers->pause_end_ns);
    /* A worse trigger puts the save off, but ever worse ones must not do so for ever. */
    return MAX(earliest_ns, MIN(triggers_complete_ns(triggers), earliest_ns + after_ns));
}

void triggers_clear(struct triggers *triggers, uint64_t now_ns)
{
    forget_worst(triggers);
    triggers->count = triggers->paused_count = 0;
    triggers->save_count++;
    triggers->pause_end_ns = now_ns + triggers->settings->pause_ns;
}

void triggers_warn_of_idle(const struct triggers *triggers)
{
    const struct trigger_settings *settings = triggers->settings;
    if (settings->on_hold_ns && !triggers->has_watched_a_lock) {
        message_print("--on-hold: no lock has been found");
        message_detail("Name one with --track-lock NAME.");
    }
    for (size_t i = 0; i < settings->span_rules.count; i++) {
        if (map_get(&triggers->matched_rules, i))
            continue;
        message_print("--on-span: no span called '%s' has been seen", settings->span_rules.items[i].glob);
        message_detail("Spans come from the SDK, or from --trace NAME. `perfspy report` lists those of a save.");
    }
}

void triggers_deinit(struct triggers *triggers)
{
    forget_worst(triggers);
    map_deinit(&triggers->matched_rules);
    map_deinit(&triggers->open_holds);
}
