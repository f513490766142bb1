#include "profile/edit/filter_parts.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "profile/analysis/event_stats.h"
#include "profile/analysis/spans.h"

enum {
    MAX_LISTED_NAMES = 8
};

/* A thread is known by its pid and tid, as it may have several entries: one from before an exec, or one from each of
 * two inputs. */
static uint64_t owner_of(const struct thread *thread)
{
    return map_key_of_pair((uint32_t)thread->pid, (uint32_t)thread->tid);
}

static int compare_intervals(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return COMPARE(a->owner, b->owner) ?: COMPARE(a->start_ns, b->start_ns);
}

static void join_intervals(interval_list *intervals)
{
    ARRAY_SORT(intervals, compare_intervals);
    size_t kept = 0;
    ARRAY_EACH(interval, intervals) {
        struct interval *last = kept ? &intervals->items[kept - 1] : NULL;
        if (last && last->owner == interval->owner && interval->start_ns < last->end_ns)
            last->end_ns = MAX(last->end_ns, interval->end_ns);
        else
            intervals->items[kept++] = *interval;
    }
    intervals->count = kept;
}

/* The first that overlaps the time, or NULL. */
static const struct interval *find_interval(const interval_list *intervals, uint64_t owner, uint64_t ts_ns,
                                            uint64_t duration_ns)
{
    size_t low = 0;
    for (size_t high = intervals->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct interval *interval = &intervals->items[middle];
        if (interval->owner < owner || (interval->owner == owner && interval->end_ns <= ts_ns))
            low = middle + 1;
        else
            high = middle;
    }
    const struct interval *found = low < intervals->count ? &intervals->items[low] : NULL;
    return found && found->owner == owner && found->start_ns < ts_ns + MAX(duration_ns, 1) ? found : NULL;
}

bool span_choice_has_process(const struct span_choice *choice, int32_t pid, uint64_t ts_ns, uint64_t duration_ns)
{
    return !choice->is_made || find_interval(&choice->of_processes, (uint32_t)pid, ts_ns, duration_ns);
}

bool span_choice_has_thread(const struct span_choice *choice, const struct thread *thread, uint64_t ts_ns,
                            uint64_t duration_ns)
{
    if (choice->keeps_other_threads)
        return span_choice_has_process(choice, thread->pid, ts_ns, duration_ns);
    return !choice->is_made || find_interval(&choice->of_threads, owner_of(thread), ts_ns, duration_ns);
}

const struct interval *span_choice_find(const struct span_choice *choice, const struct thread *thread, uint64_t ts_ns)
{
    return find_interval(&choice->of_threads, owner_of(thread), ts_ns, 0);
}

uint64_t span_choice_process_ns(const struct span_choice *choice, int32_t pid, uint64_t start_ns, uint64_t end_ns)
{
    if (!choice->is_made || start_ns == end_ns)
        return end_ns - start_ns;
    const interval_list *all = &choice->of_processes;
    uint64_t total_ns = 0;
    for (const struct interval *next = find_interval(all, (uint32_t)pid, start_ns, end_ns - start_ns);
         next && next < all->items + all->count && next->owner == (uint32_t)pid && next->start_ns < end_ns; next++)
        total_ns += MIN(next->end_ns, end_ns) - MAX(next->start_ns, start_ns);
    return total_ns;
}

bool span_choice_is_enclosed_by(const struct span_choice *choice, const struct thread *thread,
                                const struct program_span *span)
{
    const struct interval *interval =
        find_interval(&choice->of_threads, owner_of(thread), span->ts_ns, span->duration_ns);
    return interval && span->ts_ns <= interval->start_ns && interval->end_ns <= span_end_ns(span) &&
           span->duration_ns > interval->end_ns - interval->start_ns;
}

static bool is_near(const char *typed, const char *name)
{
    struct spelling spelling = {.typed = typed};
    spelling_consider(&spelling, name);
    return spelling.nearest || strcasestr(name, typed);
}

/* The heaviest first. With `typed`, only those near it. NULL if there are none. */
static char *list_names(const struct profile *profile, const struct event_stats *stats, const char *typed)
{
    char *list = NULL;
    size_t count = 0;
    ARRAY_EACH(span, &stats->spans) {
        const char *name = profile_string(profile, span->name);
        if ((typed && !is_near(typed, name)) || count++ > MAX_LISTED_NAMES)
            continue;
        must_append(&list, "\n  %s", count > MAX_LISTED_NAMES ? "and more, which `perfspy report` lists" : name);
    }
    return list;
}

static struct error *no_such_span(const struct profile *profile, const char *typed)
{
    CLEANUP(event_stats_deinit) struct event_stats stats;
    event_stats_init(&stats, profile);
    AUTO_FREE char *nearest = list_names(profile, &stats, typed);
    AUTO_FREE char *all = list_names(profile, &stats, NULL);
    return error_hint(error_new("no span is called '%s'", typed), "%s%s",
                      nearest ? "The nearest names are:" : "The profile has:", nearest ?: all);
}

/* Sets `is_wanted` for the strings that name such a span. A name may itself have brackets or stars in it. */
static struct error *match_names(const struct filter *filter, const struct profile *profile, bool *is_wanted)
{
    CLEANUP(map_deinit) struct map names = {0};
    ARRAY_EACH(span, &profile->spans) {
        if (span->is_instant)
            continue;
        map_put(&names, span->label.name, 1);
        is_wanted[span->label.name] = !filter->spans.count;
    }
    if (!names.count)
        return error_hint(
            error_new("--%s needs spans, and the profile has none", filter->spans.count ? "span" : "slower-than"),
            "Record a program that uses the SDK, or record with --trace NAME, into a .perfspy file.");
    ARRAY_EACH(glob, &filter->spans) {
        bool is_found = false;
        MAP_EACH(entry, &names) {
            const char *name = profile_string(profile, (uint32_t)entry->key);
            if (strcmp(*glob, name) == 0 || fnmatch(*glob, name, 0) == 0)
                is_found = is_wanted[entry->key] = true;
        }
        if (!is_found)
            return no_such_span(profile, *glob);
    }
    return NULL;
}

static void choose(struct span_choice *choice, const struct thread *thread, const struct program_span *span)
{
    uint64_t end_ns = span->ts_ns + MAX(span->duration_ns, 1);
    ARRAY_PUSH(&choice->of_threads, (struct interval){owner_of(thread), span->ts_ns, end_ns, span->thread});
    ARRAY_PUSH(&choice->of_processes, (struct interval){(uint32_t)thread->pid, span->ts_ns, end_ns, span->thread});
    choice->count++;
}

static void explain(const struct span_choice *choice, const struct filter *filter, struct profile *profile,
                    size_t candidates, const struct program_span *longest)
{
    if (!longest) {
        profile_add_note(profile, "No samples: there is no such span between --from and --to.");
        return;
    }
    double limit_ms = (double)filter->slower_than_ns / NS_PER_MS;
    if (!choice->count) {
        profile_add_note(
            profile, "No samples: no span was slower than %.10g ms. The longest of %zu, '%s', took %.3f ms.", limit_ms,
            candidates, profile_string(profile, longest->label.name), (double)longest->duration_ns / NS_PER_MS);
        return;
    }
    AUTO_FREE char *called = filter->spans.count == 1 ? must_format(" called '%s'", filter->spans.items[0]) : NULL;
    AUTO_FREE char *slower = filter->slower_than_ns ? must_format(", for being slower than %.10g ms", limit_ms) : NULL;
    profile_add_note(profile, "Chose %zu of %zu span%s%s%s.", choice->count, candidates, candidates == 1 ? "" : "s",
                     called
                         ?: filter->spans.count ? " with those names"
                                                : "",
                     slower ?: "");
}

struct error *span_choice_make(struct span_choice *choice, const struct filter *filter, struct profile *profile)
{
    if (!filter_has_spans(filter))
        return NULL;
    AUTO_FREE bool *is_wanted = must_zalloc(interner_count(&profile->strings));
    TRY(match_names(filter, profile, is_wanted));
    if (!profile->has_timeline)
        return error_hint(error_new("--span and --slower-than need the times of samples, and the profile has none"),
                          "If it was merged from several, filter those instead.");
    choice->is_made = true;
    choice->keeps_other_threads =
        filter->threads.count || filter->lock_role != LOCK_ROLE_ANY || profile->lock_role != LOCK_ROLE_ANY;
    size_t candidates = 0;
    const struct program_span *longest = NULL;
    ARRAY_EACH(span, &profile->spans) {
        if (span->is_instant || !is_wanted[span->label.name] ||
            !filter_overlaps_time(filter, profile, span->ts_ns, span->duration_ns))
            continue;
        candidates++;
        if (!longest || span->duration_ns > longest->duration_ns)
            longest = span;
        if (!filter->slower_than_ns || span->duration_ns > filter->slower_than_ns)
            choose(choice, &profile->threads.items[span->thread], span);
    }
    join_intervals(&choice->of_threads);
    join_intervals(&choice->of_processes);
    explain(choice, filter, profile, candidates, longest);
    return NULL;
}

void span_choice_deinit(struct span_choice *choice)
{
    free(choice->of_threads.items);
    free(choice->of_processes.items);
}
