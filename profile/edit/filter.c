#include "profile/edit/filter.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/edit/filter_parts.h"
#include "profile/edit/heap.h"

/* The filter's verdict on each thing that samples share, so that a sample costs a few look-ups. */
struct sieve {
    const struct filter *filter;
    const struct profile *profile;
    struct frame_sieve frames;
    struct span_choice choice;
    bool *thread_is_kept;
};

bool filter_has_spans(const struct filter *filter)
{
    return filter->spans.count || filter->slower_than_ns;
}

bool filter_needs_timeline(const struct filter *filter)
{
    return filter->from_ns || filter->to_ns || filter_has_spans(filter);
}

bool filter_keeps_all(const struct filter *filter)
{
    return !filter_needs_timeline(filter) && !filter->threads.count && !filter->focus.count && !filter->ignore.count &&
           filter->lock_role == LOCK_ROLE_ANY;
}

static void sieve_deinit(struct sieve *sieve)
{
    frame_sieve_deinit(&sieve->frames);
    span_choice_deinit(&sieve->choice);
    free(sieve->thread_is_kept);
}

static bool thread_matches(const struct pattern_list *globs, const char *name, int32_t tid)
{
    char number[16];
    snprintf(number, sizeof number, "%d", tid);
    return ARRAY_ANY(glob, globs, fnmatch(*glob, name, 0) == 0 || fnmatch(*glob, number, 0) == 0) || !globs->count;
}

static struct error *match_threads(struct sieve *sieve)
{
    const struct profile *profile = sieve->profile;
    sieve->thread_is_kept = must_zalloc(profile->threads.count + 1);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        sieve->thread_is_kept[i] =
            thread_matches(&sieve->filter->threads, profile_string(profile, thread->name), thread->tid);
    }
    if (sieve->filter->threads.count && profile->samples.count && !profile_tells_threads(profile))
        return error_hint(error_new("--thread needs a profile that tells its threads apart"),
                          "If threads are root frames here, choose them with --focus.");
    return NULL;
}

static bool keeps_time(const struct sieve *sieve, uint32_t thread, uint64_t ts_ns, uint64_t duration_ns)
{
    return sieve->thread_is_kept[thread] && filter_overlaps_time(sieve->filter, sieve->profile, ts_ns, duration_ns) &&
           span_choice_has_thread(&sieve->choice, &sieve->profile->threads.items[thread], ts_ns, duration_ns);
}

static bool keeps_process_time(const struct sieve *sieve, int32_t pid, uint64_t ts_ns, uint64_t duration_ns)
{
    return filter_overlaps_time(sieve->filter, sieve->profile, ts_ns, duration_ns) &&
           span_choice_has_process(&sieve->choice, pid, ts_ns, duration_ns);
}

static void sift_samples(const struct sieve *sieve, struct profile *profile)
{
    /* Adding the samples again renews the index of merged ones. None is overwritten before it has been read. */
    size_t count = TAKE_VALUE(profile->samples.count, 0);
    interner_deinit(&profile->merged_samples);
    for (size_t i = 0; i < count; i++) {
        struct sample sample = profile->samples.items[i];
        /* A span is its thread's time, and says nothing of the tasks that were suspended meanwhile. */
        if (sample.is_suspended && sieve->choice.is_made)
            continue;
        if (keeps_time(sieve, sample.thread, sample.ts_ns, 0) && frame_sieve_keeps_sample(&sieve->frames, &sample))
            profile_add_sample(profile, &sample);
    }
}

/* Keeps the blocks that were allocated at the chosen times, and leaves live those that were freed only after --to. */
static void sift_heap(const struct sieve *sieve, struct profile *profile)
{
    CLEANUP(heap_log_deinit) struct heap_log log = TAKE_VALUE(profile->heap, (struct heap_log){0});
    uint64_t end_ns = sieve->filter->to_ns ? profile->start_ns + sieve->filter->to_ns : UINT64_MAX;
    ARRAY_EACH(change, &log.changes) {
        if (change->ts_ns < end_ns && keeps_time(sieve, change->thread, MAX(change->born_ns, profile->start_ns), 0) &&
            frame_sieve_keeps_stack(&sieve->frames, change->stack))
            heap_log_add(&profile->heap, *change, profile->has_timeline);
    }
    heap_make_samples(profile);
}

/* A hold may be of any thread of a chosen span's process, as another thread's hold is often why a span was slow. */
static bool keeps_hold(const struct sieve *sieve, const struct hold *hold)
{
    int32_t pid = sieve->profile->threads.items[hold->thread].pid;
    return sieve->thread_is_kept[hold->thread] && keeps_process_time(sieve, pid, hold->ts_ns, hold->duration_ns) &&
           (frame_sieve_keeps_stack(&sieve->frames, hold->stack) ||
            (hold->stack == STACK_EMPTY && sieve->filter->keeps_stackless_holds));
}

static void sift_spans(const struct sieve *sieve, struct profile *profile)
{
    size_t kept = 0, overhanging = 0;
    ARRAY_EACH(span, &profile->spans) {
        if (!keeps_time(sieve, span->thread, span->ts_ns, span->duration_ns) ||
            span_choice_is_enclosed_by(&sieve->choice, &profile->threads.items[span->thread], span))
            continue;
        overhanging += span->duration_ns && !(keeps_time(sieve, span->thread, span->ts_ns, 0) &&
                                              keeps_time(sieve, span->thread, span->ts_ns + span->duration_ns - 1, 0));
        profile->spans.items[kept++] = *span;
    }
    profile->spans.count = kept;
    if (overhanging)
        profile_add_note(profile,
                         "Spans that reach beyond the chosen times are kept whole, and out there all their time counts "
                         "as their own: %zu of %zu.",
                         overhanging, kept);
}

static void sift_counters(const struct sieve *sieve, struct profile *profile)
{
    CLEANUP(map_deinit) struct map kept_pids = {0};
    for (size_t i = 0; i < profile->threads.count; i++)
        if (sieve->thread_is_kept[i])
            map_put(&kept_pids, (uint32_t)profile->threads.items[i].pid, 1);
    ARRAY_KEEP(counter, &profile->counters,
               (!sieve->filter->threads.count || map_get(&kept_pids, (uint32_t)counter->pid)) &&
                   keeps_process_time(sieve, counter->pid, counter->ts_ns, 0));
}

static void explain_emptiness(const struct sieve *sieve, struct profile *profile)
{
    const struct filter *filter = sieve->filter;
    bool has_thread = false;
    for (size_t i = 0; i < profile->threads.count; i++)
        has_thread |= sieve->thread_is_kept[i];
    if (filter->from_ns && filter->from_ns >= profile->duration_ns)
        profile_add_note(profile, "No samples: --from is past the end of the recording, which lasted %.3f s.",
                         (double)profile->duration_ns / NS_PER_S);
    else if (!has_thread)
        profile_add_note(profile, "No samples: no thread matches --thread. `perfspy report` lists their names.");
    else if (sieve->choice.is_made && !filter->focus.count && !filter->ignore.count)
        profile_add_note(profile, "No samples: none fell within those spans. Record at a higher --rate.");
    else
        profile_add_note(profile, "No samples: none passed the filters.");
}

static void narrow_time(const struct filter *filter, struct profile *profile)
{
    struct interval range = filter_chosen_range(filter, profile);
    if (profile->wall_start_ns)
        profile->wall_start_ns += range.start_ns - profile->start_ns;
    profile->start_ns = range.start_ns;
    profile->duration_ns = range.end_ns - range.start_ns;
}

struct error *filter_apply(const struct filter *filter, struct profile *profile)
{
    if (filter_keeps_all(filter))
        return NULL;
    if ((filter->from_ns || filter->to_ns) && !profile->has_timeline)
        return error_hint(error_new("--from and --to need the times of samples, and the profile has none"),
                          "A .perfspy file has them, and so has the text of `perf script`.");
    CLEANUP(sieve_deinit) struct sieve sieve = {.filter = filter, .profile = profile};
    TRY(match_threads(&sieve));
    TRY(span_choice_make(&sieve.choice, filter, profile));
    if (sieve.choice.count && !sieve.choice.keeps_other_threads)
        profile_add_note(profile, "Only each span's own thread is kept. For the others too, add --thread '*'.");
    AUTO_FREE struct interval *waits = filter_find_waits(profile);
    filter_narrow_lock_totals(filter, &sieve.choice, profile);
    if (!filter->omits_unsampled_time)
        filter_add_unsampled_time(filter, &sieve.choice, profile);
    TRY(frame_sieve_init(&sieve.frames, filter, profile));

    /* If no span was chosen, a note has already said why there are no samples. */
    bool had_samples = profile->samples.count && (sieve.choice.count || !sieve.choice.is_made);
    if (filter->lock_role != LOCK_ROLE_ANY)
        TRY(filter_apply_locks(filter, profile));
    if (had_samples && !profile->samples.count) {
        profile_add_note(profile, "No samples: the lock was never %s when we looked.",
                         filter->lock_role == LOCK_ROLE_HOLDER ? "held" : "waited for");
        had_samples = false;
    }
    sift_samples(&sieve, profile);
    sift_heap(&sieve, profile);
    filter_keep_wakes(profile, waits);
    ARRAY_KEEP(hold, &profile->holds, keeps_hold(&sieve, hold));
    sift_spans(&sieve, profile);
    ARRAY_KEEP(point, &profile->flows, keeps_time(&sieve, point->thread, point->ts_ns, 0));
    sift_counters(&sieve, profile);
    if (had_samples && !profile->samples.count)
        explain_emptiness(&sieve, profile);
    narrow_time(filter, profile);
    profile->target_cpu_ns = 0;
    return NULL;
}

static struct error *no_such_thread(const struct profile *profile, const char *glob)
{
    const size_t max_listed = 12;
    AUTO_FREE char *hint = must_strdup("The threads are:");
    for (size_t i = 0; i < profile->threads.count && i < max_listed; i++) {
        const struct thread *thread = &profile->threads.items[i];
        AUTO_FREE char *name = text_printable(profile_string(profile, thread->name));
        must_append(&hint, "\n  %s (tid %d)", name, thread->tid);
    }
    if (profile->threads.count > max_listed)
        must_append(&hint, "\n  and %zu more", profile->threads.count - max_listed);
    return error_hint(error_new("no thread that was sampled matches --thread '%s'", glob), "%s%s", hint,
                      profile->has_process_roots ? "" : "\nFor one in a child process, record with --subprocesses.");
}

struct error *filter_choose_samples(const struct filter *filter, struct profile *profile, bool **is_chosen)
{
    ARRAY_EACH(glob, &filter->threads) {
        bool is_found = !profile->threads.count;
        ARRAY_EACH(thread, &profile->threads) {
            is_found |=
                thread_matches(&(struct pattern_list){glob, 1}, profile_string(profile, thread->name), thread->tid);
        }
        if (!is_found)
            return no_such_thread(profile, *glob);
    }
    CLEANUP(sieve_deinit) struct sieve sieve = {.filter = filter, .profile = profile};
    TRY(match_threads(&sieve));
    TRY(span_choice_make(&sieve.choice, filter, profile));
    sieve.choice.keeps_other_threads = false;
    *is_chosen = must_zalloc(profile->samples.count + 1);
    for (size_t i = 0; i < profile->samples.count; i++)
        (*is_chosen)[i] = keeps_time(&sieve, profile->samples.items[i].thread, profile->samples.items[i].ts_ns, 0);
    return NULL;
}
