#include "cmd/locks/locks_json.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "profile/analysis/holds.h"
#include "profile/analysis/waits.h"
#include "profile/names/frame_names.h"

static json_t *ms_json(uint64_t ns)
{
    return json_real((double)ns / NS_PER_MS);
}

static json_t *name_json(const struct profile *profile, uint32_t name)
{
    return json_of_string(profile, name);
}

static json_t *stack_json(const struct frame_names *names, uint32_t stack, const struct view_options *options)
{
    const struct stack_node *nodes = names->profile->stacks.items;
    json_t *frames = json_array();
    for (; stack != STACK_EMPTY; stack = nodes[stack].caller) {
        AUTO_FREE char *text = frame_names_text(names, nodes[stack].frame, options);
        json_array_insert_new(frames, 0, json_string(text));
    }
    return frames;
}

json_t *locks_json(const struct profile *profile)
{
    CLEANUP(lock_total_list_deinit) lock_total_list totals = holds_by_lock(profile);
    json_t *locks = json_array();
    ARRAY_EACH(total, &totals) {
        json_t *lock = json_object();
        json_object_set_new(lock, "name", name_json(profile, total->facts->name));
        json_object_set_new(lock, "pid", json_integer(total->facts->pid));
        json_object_set_new(lock, "held_fraction",
                            total->facts->is_watched ? json_real(round(total->held_fraction * 1e6) / 1e6)
                                                     : json_null());
        json_object_set_new(lock, "wait_ms", ms_json(total->facts->waited_ns));
        json_array_append_new(locks, lock);
    }
    return locks;
}

static json_t *waiters_json(const struct profile *profile, const struct hold *hold)
{
    json_t *result = json_array();
    const struct waiter *waiters = hold_waiters(profile, hold);
    for (uint32_t i = 0; i < hold->waiter_count; i++) {
        const struct thread *thread = &profile->threads.items[waiters[i].thread];
        json_array_append_new(result,
                              json_pack("{si si so so}", "pid", thread->pid, "tid", thread->tid, "thread",
                                        name_json(profile, thread->name), "waited_ms", ms_json(waiters[i].waited_ns)));
    }
    return result;
}

json_t *locks_holds_json(const struct profile *profile, const struct view_options *options)
{
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    json_t *holds = json_array();
    ARRAY_EACH(hold, &profile->holds) {
        const struct thread *holder = &profile->threads.items[hold->thread];
        json_t *result = json_object();
        json_object_set_new(result, "lock", name_json(profile, profile->locks.items[hold->lock].name));
        json_object_set_new(result, "pid", json_integer(holder->pid));
        json_object_set_new(result, "tid", json_integer(holder->tid));
        json_object_set_new(result, "thread", name_json(profile, holder->name));
        json_object_set_new(result, "ts_ns", json_integer((json_int_t)hold->ts_ns));
        json_object_set_new(result, "duration_ms", ms_json(hold->duration_ns));
        json_object_set_new(result, "error_ms", ms_json(hold->error_ns));
        json_object_set_new(result, "began_earlier", json_boolean(hold->began_earlier));
        json_object_set_new(result, "is_open", json_boolean(hold->is_open));
        json_object_set_new(result, "stack", stack_json(&names, hold->stack, options));
        json_object_set_new(result, "waiters", waiters_json(profile, hold));
        json_array_append_new(holds, result);
    }
    return holds;
}

json_t *locks_culprits_json(const struct profile *profile, const struct view_options *options)
{
    struct view_options without_lines = {.has_full_paths = options->has_full_paths, .hides_lines = true};
    CLEANUP(culprit_list_deinit) culprit_list ranking = holds_by_culprit(profile);
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    json_t *culprits = json_array();
    ARRAY_EACH(culprit, &ranking) {
        json_t *result = json_object();
        json_object_set_new(result, "lock", name_json(profile, profile->locks.items[culprit->lock].name));
        json_object_set_new(result, "stack", stack_json(&names, culprit->stack, &without_lines));
        json_object_set_new(result, "waited_ms", ms_json(culprit->waited_ns));
        json_object_set_new(result, "count", json_integer((json_int_t)culprit->count));
        json_object_set_new(result, "total_ms", ms_json(culprit->total_ns));
        json_object_set_new(result, "median_ms", ms_json(culprit->median_ns));
        json_object_set_new(result, "p99_ms", ms_json(culprit->p99_ns));
        json_object_set_new(result, "longest_ms", ms_json(culprit->longest_ns));
        json_array_append_new(culprits, result);
    }
    return culprits;
}

json_t *locks_waits_json(const struct profile *profile, const struct view_options *options)
{
    CLEANUP(wait_site_list_deinit) wait_site_list sites = waits_by_site(profile);
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    json_t *waits = json_array();
    ARRAY_EACH(site, &sites) {
        json_t *result = json_object();
        json_object_set_new(result, "lock", name_json(profile, profile->locks.items[site->lock].name));
        json_object_set_new(result, "stack", stack_json(&names, site->stack, options));
        json_object_set_new(result, "waited_ms", ms_json(site->waited_ns));
        json_object_set_new(result, "lock_count", json_integer((json_int_t)site->lock_count));
        json_object_set_new(result, "thread_count", json_integer((json_int_t)site->thread_count));
        json_object_set_new(result, "is_explained", json_boolean(!site->is_unexplained));
        json_array_append_new(waits, result);
    }
    return waits;
}
