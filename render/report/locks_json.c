#include <math.h>

#include "base/memory.h"
#include "profile/analysis/holds.h"
#include "profile/analysis/waits.h"
#include "render/report/locks_report.h"

static json_t *lock_json(const struct profile *profile, const struct lock_total *total)
{
    double held = total->facts->is_watched ? round(total->held_fraction * 1e6) / 1e6 : NAN;
    return JSON_OBJECT_OF({"name", json_of_string(profile, total->facts->name)},
                          {"pid", json_integer(total->facts->pid)}, {"held_fraction", json_of_real(held)},
                          {"wait_ms", json_of_ms(total->facts->waited_ns)});
}

json_t *locks_json(const struct profile *profile)
{
    AUTO_FREE lock_total_list totals = holds_by_lock(profile);
    return JSON_ARRAY_OF(total, &totals, SIZE_MAX, lock_json(profile, total));
}

static json_t *hold_json(const struct frame_names *names, const struct hold *hold, const struct view_options *options)
{
    const struct profile *profile = names->profile;
    json_t *waiters = json_array();
    for (uint32_t i = 0; i < hold->waiter_count; i++) {
        const struct waiter *waiter = &hold_waiters(profile, hold)[i];
        const struct thread *thread = &profile->threads.items[waiter->thread];
        json_array_append_new(waiters,
                              JSON_OBJECT_OF({"pid", json_integer(thread->pid)}, {"tid", json_integer(thread->tid)},
                                             {"thread", json_of_string(profile, thread->name)},
                                             {"waited_ms", json_of_ms(waiter->waited_ns)}));
    }
    const struct thread *holder = &profile->threads.items[hold->thread];
    return JSON_OBJECT_OF({"lock", json_of_text(profile_lock_name(profile, hold->lock))},
                          {"pid", json_integer(holder->pid)}, {"tid", json_integer(holder->tid)},
                          {"thread", json_of_string(profile, holder->name)}, {"ts_ns", json_of_count(hold->ts_ns)},
                          {"duration_ms", json_of_ms(hold->duration_ns)}, {"error_ms", json_of_ms(hold->error_ns)},
                          {"began_earlier", json_boolean(hold->began_earlier)},
                          {"is_open", json_boolean(hold->is_open)},
                          {"stack", json_of_stack(names, hold->stack, options)}, {"waiters", waiters});
}

json_t *locks_holds_json(const struct profile *profile, const struct view_options *options)
{
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    return JSON_ARRAY_OF(hold, &profile->holds, SIZE_MAX, hold_json(&names, hold, options));
}

json_t *locks_culprits_json(const struct profile *profile, const struct view_options *options)
{
    struct view_options without_lines = {.has_full_paths = options->has_full_paths, .hides_lines = true};
    AUTO_FREE culprit_list ranking = holds_by_culprit(profile);
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    return JSON_ARRAY_OF(
        culprit, &ranking, SIZE_MAX,
        JSON_OBJECT_OF({"lock", json_of_text(profile_lock_name(profile, culprit->lock))},
                       {"stack", json_of_stack(&names, culprit->stack, &without_lines)},
                       {"waited_ms", json_of_ms(culprit->waited_ns)}, {"count", json_of_count(culprit->count)},
                       {"total_ms", json_of_ms(culprit->total_ns)}, {"median_ms", json_of_ms(culprit->median_ns)},
                       {"p99_ms", json_of_ms(culprit->p99_ns)}, {"longest_ms", json_of_ms(culprit->longest_ns)}));
}

json_t *locks_waits_json(const struct profile *profile, const struct view_options *options)
{
    AUTO_FREE wait_site_list sites = waits_by_site(profile);
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    return JSON_ARRAY_OF(site, &sites, SIZE_MAX,
                         JSON_OBJECT_OF({"lock", json_of_text(profile_lock_name(profile, site->lock))},
                                        {"stack", json_of_stack(&names, site->stack, options)},
                                        {"waited_ms", json_of_ms(site->waited_ns)},
                                        {"lock_count", json_of_count(site->lock_count)},
                                        {"thread_count", json_of_count(site->thread_count)},
                                        {"is_explained", json_boolean(!site->is_unexplained)}));
}
