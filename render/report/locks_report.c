#include "render/report/locks_report.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/analysis/holds.h"
#include "profile/analysis/waits.h"
#include "render/report/document.h"

enum {
    MAX_NAMED_WAITERS = 3,
    MAX_LOCK_ROWS = 20,
    MAX_CULPRITS = 10,
    MAX_CULPRIT_FRAMES = 8,
    MAX_WAIT_SITES = 10,
    MAX_WAIT_FRAMES = 12, /* Half of them may be the C library's. */
};

#define ADVICE_USE_JSON "--json lists them all"

bool locks_is_main_gil(const struct profile *profile, uint32_t lock)
{
    return profile_lock_is_global(profile, lock) && strcmp(profile_lock_name(profile, lock), GIL_NAME) == 0;
}

const char *locks_name(const struct profile *profile, uint32_t lock)
{
    return locks_is_main_gil(profile, lock) ? "GIL" : profile_lock_name(profile, lock);
}

static void write_stack(struct document *document, const struct frame_names *names, uint32_t stack,
                        const struct view_options *options, size_t max_frames, int indent)
{
    const struct stack_node *nodes = names->profile->stacks.items;
    size_t depth = 0;
    for (uint32_t rest = stack; rest != STACK_EMPTY; rest = nodes[rest].caller)
        depth++;
    if (!depth)
        document_line(document, "%*s" FRAME_NAME_UNKNOWN, indent, "");
    size_t shown = depth > max_frames ? max_frames - 1 : depth;
    for (size_t i = 0; i < shown; i++, stack = nodes[stack].caller) {
        AUTO_FREE char *text = frame_names_text(names, nodes[stack].frame, options);
        document_line(document, "%*s%s", indent, "", text);
    }
    if (shown < depth)
        document_line(document, "%*s... %zu more frames", indent, "", depth - shown);
}

static char *describe_waiters(const struct profile *profile, const struct waiter *waiters, uint32_t count)
{
    char *text = must_strdup(count ? "" : "no thread was seen waiting");
    for (uint32_t i = 0; i < count && i <= MAX_NAMED_WAITERS; i++) {
        const char *name = profile_string(profile, profile->threads.items[waiters[i].thread].name);
        if (i == 0)
            must_append(&text, "kept %s waiting %.1f ms", name, ms_from_ns(waiters[i].waited_ns));
        else if (i < MAX_NAMED_WAITERS)
            must_append(&text, ", %s %.1f ms", name, ms_from_ns(waiters[i].waited_ns));
        else
            must_append(&text, " and %u more", count - i);
    }
    return text;
}

static char *describe_callback(const struct profile *profile, const struct hold *hold)
{
    char *text = must_strdup(hold_state_name(hold) ?: "in a callback");
    if (hold->task != STRING_EMPTY)
        must_append(&text, " in task %s", profile_string(profile, hold->task));
    return text;
}

void locks_write_hold(struct document *document, const struct frame_names *names, const struct hold *hold,
                      const struct waiter *waiters, const struct view_options *options, size_t max_frames)
{
    const struct profile *profile = names->profile;
    const struct thread *holder = &profile->threads.items[hold->thread];
    AUTO_FREE char *victims = profile_lock_is_loop(profile, hold->lock)
                                  ? describe_callback(profile, hold)
                                  : describe_waiters(profile, waiters, hold->waiter_count);
    /* Rounding a bound down would promise too much. */
    double error_ms = ceil((double)hold->error_ns * 10 / NS_PER_MS) / 10;
    AUTO_FREE char *who = hold_has_holder(profile, hold)
                              ? must_format("%s (tid %d%s)", profile_string(profile, holder->name), holder->tid,
                                            hold->is_by_releaser ? ", its releaser" : "")
                              : must_strdup("an unknown thread");
    document_line(document, "%s held for %s%.1f ms (±%.1f)%s by %s; %s", locks_name(profile, hold->lock),
                  hold->began_earlier ? "at least " : "", ms_from_ns(hold->duration_ns), error_ms,
                  hold->is_open ? " so far" : "", who, victims);
    struct view_options with_lines = *options;
    with_lines.by_line = true;
    write_stack(document, names, hold->stack, &with_lines, max_frames, 2);
}

static void write_locks(struct document *document, const struct profile *profile, bool shows_pids)
{
    struct column columns[] = {{"HELD", .width = 7},
                               {"LONG HOLDS", .width = 11},
                               {"LONGEST ms", .width = 11},
                               {"WAITING ms", .width = 11},
                               {"LOCK", .has_words = true}};
    struct table table = TABLE_OF(columns);
    AUTO_FREE lock_total_list totals = holds_by_lock(profile);
    size_t rows = 0;
    ARRAY_EACH(total, &totals) {
        if ((!lock_total_is_used(total) && totals.count > 1) || ++rows > MAX_LOCK_ROWS)
            continue;
        AUTO_FREE char *held =
            total->facts->is_watched
                ? must_format("%s%.1f%%", lock_is_by_releaser(total->facts) ? ">" : "", 100 * total->held_fraction)
                : NULL;
        AUTO_FREE char *pid = shows_pids ? must_format(" (pid %d)", total->facts->pid) : NULL;
        AUTO_FREE char *waited = profile_lock_is_loop(profile, total->lock)
                                     ? NULL
                                     : must_format("%.1f", ms_from_ns(total->facts->waited_ns));
        table_add_row(&table, "%s\t%zu\t%.1f\t%s\t%s%s", held ?: "-", total->hold_count, ms_from_ns(total->longest_ns),
                      waited ?: "-", locks_name(profile, total->lock), pid ?: "");
    }
    if (rows)
        document_table(document, &table);
    document_rest(document, rows, MAX_LOCK_ROWS, ADVICE_USE_JSON);
    size_t unused = totals.count - rows;
    if (unused)
        document_line(document, "%zu%s lock%s never seen held or waited for.", unused, rows ? " more" : "",
                      unused == 1 ? " was" : "s were");
}

static void write_culprits(struct document *document, const struct frame_names *names, struct view_options options)
{
    const struct profile *profile = names->profile;
    AUTO_FREE culprit_list culprits = holds_by_culprit(profile);
    if (!culprits.count)
        return;
    options.hides_lines = true;
    document_section(document);
    document_add(document, BLOCK_HEADING, "Culprits, by the waiting that they caused:");
    for (size_t i = 0; i < MIN(culprits.count, MAX_CULPRITS); i++) {
        const struct culprit *culprit = &culprits.items[i];
        const char *harm = profile_lock_is_loop(profile, culprit->lock) ? "blocking the" : "waiting for";
        document_line(document,
                      "%2zu. %.1f ms of %s %s: %zu hold%s, total %.1f ms, median %.1f, p99 %.1f, longest %.1f", i + 1,
                      ms_from_ns(culprit->harm_ns), harm, locks_name(profile, culprit->lock), culprit->count,
                      culprit->count == 1 ? "" : "s", ms_from_ns(culprit->total_ns), ms_from_ns(culprit->median_ns),
                      ms_from_ns(culprit->p99_ns), ms_from_ns(culprit->longest_ns));
        write_stack(document, names, culprit->stack, &options, MAX_CULPRIT_FRAMES, 6);
    }
    document_rest(document, culprits.count, MAX_CULPRITS, ADVICE_USE_JSON);
}

static void write_waits(struct document *document, const struct frame_names *names, struct view_options options)
{
    const struct profile *profile = names->profile;
    AUTO_FREE wait_site_list sites = waits_by_site(profile);
    options.by_line = true;
    size_t count = 0;
    ARRAY_EACH(site, &sites) {
        if (!site->is_unexplained || ++count > MAX_WAIT_SITES)
            continue;
        if (count == 1) {
            document_section(document);
            document_add(document, BLOCK_HEADING,
                         "Waiting that no listed hold explains, by where threads were blocked (idle ones too):");
        }
        AUTO_FREE char *others = site->lock_count > 1 ? must_format(" and %zu more", site->lock_count - 1) : NULL;
        document_line(document, "%2zu. %.1f ms of waiting for %s%s, in %zu thread%s; %s", count,
                      ms_from_ns(site->waited_ns), locks_name(profile, site->lock), others ?: "", site->thread_count,
                      site->thread_count == 1 ? "" : "s",
                      profile->locks.items[site->lock].is_watched ? "its holds were short, or their holder is not known"
                                                                  : "its holder is not known");
        write_stack(document, names, site->stack, &options, MAX_WAIT_FRAMES, 6);
    }
    document_rest(document, count, MAX_WAIT_SITES, ADVICE_USE_JSON);
}

void locks_write_totals(struct document *document, const struct profile *profile, const struct view_options *options)
{
    write_locks(document, profile, options->by_process);
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    write_culprits(document, &names, *options);
    write_waits(document, &names, *options);
}

static json_t *lock_json(const struct profile *profile, const struct lock_total *total)
{
    double held = total->facts->is_watched ? round(total->held_fraction * 1e6) / 1e6 : NAN;
    return JSON_OBJECT_OF({"name", json_of_string(profile, total->facts->name)},
                          {"kind", json_string(lock_kind_name(total->facts->kind))},
                          {"is_by_releaser", json_boolean(lock_is_by_releaser(total->facts))},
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
    return JSON_OBJECT_OF(
        {"lock", json_of_text(profile_lock_name(profile, hold->lock))}, {"pid", json_integer(holder->pid)},
        {"tid", json_integer(holder->tid)}, {"thread", json_of_string(profile, holder->name)},
        {"ts_ns", json_of_count(hold->ts_ns)}, {"duration_ms", json_of_ms(hold->duration_ns)},
        {"error_ms", json_of_ms(hold->error_ns)}, {"began_earlier", json_boolean(hold->began_earlier)},
        {"is_open", json_boolean(hold->is_open)}, {"evidence", json_string(hold_evidence(profile, hold))},
        {"stack", json_of_stack(names, hold->stack, options)}, {"waiters", waiters},
        {"task", json_of_optional_string(profile, hold->task)},
        {"state", hold->state ? json_string(hold_state_name(hold)) : json_null()});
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
