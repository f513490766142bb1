#include "profile/filter.h"

#include <ctype.h>
#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/checkout.h"
#include "profile/filter_locks.h"
#include "profile/filter_spans.h"
#include "profile/frame_names.h"
#include "profile/view_labels.h"

#define EXTENSION_ENDS "abcdefghijklmnopqrstuvwxyzS$"

/* Which of the filter's lists of regular expressions something matches. */
enum {
    MATCHES_FOCUS = 1,
    MATCHES_IGNORE = 2
};

struct expression {
    regex_t *regex;
    uint8_t match;
    bool names_a_path;
};

/* The filter's verdict on each thing that samples share, so that a sample costs a few look-ups. */
struct sieve {
    const struct filter *filter;
    const struct profile *profile;
    ARRAY(struct expression) expressions;
    struct span_choice choice;
    bool *thread_is_kept;
    uint8_t *stack_matches, *wait_matches;
    uint8_t state_matches[THREAD_STATE_COUNT];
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
    ARRAY_EACH(expression, &sieve->expressions) {
        regfree(expression->regex);
        free(expression->regex);
    }
    free(sieve->expressions.items);
    span_choice_deinit(&sieve->choice);
    free(sieve->thread_is_kept);
    free(sieve->stack_matches);
    free(sieve->wait_matches);
}

/* As "users/" and "parser.c" do. A plain word must not match every frame of a checkout that has it in its path. */
static bool names_a_path(const char *pattern)
{
    const char *dot = strrchr(pattern, '.');
    return strchr(pattern, '/') || (dot && isalpha((unsigned char)dot[1]) && !dot[1 + strspn(dot + 1, EXTENSION_ENDS)]);
}

static struct error *compile(struct sieve *sieve, const struct pattern_list *patterns, uint8_t match)
{
    ARRAY_EACH(pattern, patterns) {
        regex_t *regex = must_alloc(sizeof *regex);
        if (regcomp(regex, *pattern, REG_EXTENDED | REG_NOSUB) != 0) {
            free(regex);
            return error_usage("'%s' is not a regular expression", *pattern);
        }
        ARRAY_PUSH(&sieve->expressions, (struct expression){regex, match, names_a_path(*pattern)});
    }
    return NULL;
}

static uint8_t match_expressions(const struct sieve *sieve, const char *text, bool is_path)
{
    uint8_t matches = 0;
    ARRAY_EACH(expression, &sieve->expressions) {
        if ((!is_path || (*text && expression->names_a_path)) && regexec(expression->regex, text, 0, NULL, 0) == 0)
            matches |= expression->match;
    }
    return matches;
}

static uint8_t match_text(const struct sieve *sieve, const char *text)
{
    return match_expressions(sieve, text, false);
}

static uint8_t match_frame(const struct sieve *sieve, const struct frame_names *names, uint32_t id)
{
    const struct profile *profile = sieve->profile;
    const struct frame *frame = profile_frame(profile, id);
    struct view_options with_folders = sieve->filter->view;
    with_folders.has_full_paths = true;
    AUTO_FREE char *text = frame_names_text(names, id, &sieve->filter->view);
    AUTO_FREE char *full_text = frame_names_text(names, id, &with_folders);
    /* What matches the frame's text must go on doing so when a namesake turns up. */
    AUTO_FREE char *plain = frame_names_text(&(struct frame_names){.profile = profile}, id, &sieve->filter->view);
    return match_text(sieve, text) | match_text(sieve, plain) |
           match_text(sieve, profile_string(profile, frame->name)) | match_expressions(sieve, full_text, true) |
           match_expressions(sieve, profile_string(profile, frame->file), true) |
           match_expressions(sieve, profile_string(profile, frame->module), true);
}

/* Any expression sees a Python file's packages, but not the folders that the whole project is in. */
static void match_packages(const struct sieve *sieve, uint8_t *frame_matches)
{
    const struct profile *profile = sieve->profile;
    CLEANUP(checkout_roots_deinit) struct checkout_roots roots = {0};
    for (int has_roots = 0; has_roots <= 1; has_roots++) {
        for (uint32_t id = 0; id < interner_count(&profile->frames); id++) {
            const struct frame *frame = profile_frame(profile, id);
            if (frame->kind != FRAME_PYTHON)
                continue;
            AUTO_FREE char *path = checkout_stable_path(profile_string(profile, frame->file));
            if (has_roots)
                frame_matches[id] |= match_text(sieve, checkout_roots_strip(&roots, path));
            else
                checkout_roots_add(&roots, path);
        }
    }
}

static void match_stacks(struct sieve *sieve)
{
    const struct profile *profile = sieve->profile;
    sieve->stack_matches = must_zalloc(profile->stacks.count);
    if (!sieve->expressions.count)
        return;
    CLEANUP(frame_names_deinit) struct frame_names names;
    frame_names_init(&names, profile);
    AUTO_FREE uint8_t *frame_matches = must_zalloc(interner_count(&profile->frames) + 1);
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++)
        frame_matches[id] = match_frame(sieve, &names, id);
    match_packages(sieve, frame_matches);
    for (size_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        const struct stack_node *node = &profile->stacks.items[stack];
        sieve->stack_matches[stack] = sieve->stack_matches[node->caller] | frame_matches[node->frame];
    }
    /* Last, because every other stack descends from it. */
    sieve->stack_matches[STACK_EMPTY] = match_text(sieve, FRAME_NAME_UNKNOWN);
}

/* To the user, the leaf that a view adds for a state is a frame like any other. */
static void match_state_leaves(struct sieve *sieve)
{
    const struct profile *profile = sieve->profile;
    sieve->wait_matches = must_zalloc(profile->locks.count);
    for (size_t lock = LOCK_NONE + 1; lock < profile->locks.count; lock++) {
        AUTO_FREE char *text = must_format("[waiting for %s]", profile_lock_name(profile, lock));
        sieve->wait_matches[lock] = match_text(sieve, text);
    }
    for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++) {
        AUTO_FREE char *text = must_format("[%s]", thread_state_name(state));
        sieve->state_matches[state] = match_text(sieve, text);
    }
}

static bool thread_matches(const struct pattern_list *globs, const char *name, int32_t tid)
{
    char number[16];
    snprintf(number, sizeof number, "%d", tid);
    ARRAY_EACH(glob, globs) {
        if (fnmatch(*glob, name, 0) == 0 || fnmatch(*glob, number, 0) == 0)
            return true;
    }
    return !globs->count;
}

static struct error *match_threads(struct sieve *sieve)
{
    const struct profile *profile = sieve->profile;
    sieve->thread_is_kept = must_zalloc(profile->threads.count + 1);
    bool tells_threads = false;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        tells_threads |= thread->tid || thread->name != STRING_EMPTY;
        sieve->thread_is_kept[i] =
            thread_matches(&sieve->filter->threads, profile_string(profile, thread->name), thread->tid);
    }
    if (sieve->filter->threads.count && profile->samples.count && !tells_threads)
        return error_hint(error_new("--thread needs a profile that tells its threads apart"),
                          "If threads are root frames here, choose them with --focus.");
    return NULL;
}

static bool accepts_matches(const struct sieve *sieve, uint8_t matches)
{
    return !(matches & MATCHES_IGNORE) && (!sieve->filter->focus.count || (matches & MATCHES_FOCUS));
}

static bool keeps_time(const struct sieve *sieve, uint32_t thread, uint64_t ts_ns, uint64_t duration_ns)
{
    return sieve->thread_is_kept[thread] && filter_overlaps_time(sieve->filter, sieve->profile, ts_ns, duration_ns) &&
           span_choice_has_thread(&sieve->choice, &sieve->profile->threads.items[thread], ts_ns, duration_ns);
}

static bool keeps_sample(const struct sieve *sieve, const struct sample *sample)
{
    uint8_t matches = sieve->stack_matches[sample->stack];
    if (has_state_leaf(sieve->profile, sample))
        matches |= sample->waits_for ? sieve->wait_matches[sample->waits_for] : sieve->state_matches[sample->state];
    return keeps_time(sieve, sample->thread, sample->ts_ns, 0) && accepts_matches(sieve, matches);
}

static void sift(const struct sieve *sieve, struct profile *profile)
{
    /* Adding them afresh renews the index of merged samples. None is overwritten before it has been read. */
    size_t count = TAKE_VALUE(profile->samples.count, 0);
    interner_deinit(&profile->merged_samples);
    for (size_t i = 0; i < count; i++) {
        struct sample sample = profile->samples.items[i];
        if (keeps_sample(sieve, &sample))
            profile_add_sample(profile, &sample);
    }
    size_t kept = 0;
    ARRAY_EACH(hold, &profile->holds) {
        /* Another thread's hold is often why a span was slow. */
        int32_t pid = profile->threads.items[hold->thread].pid;
        if (sieve->thread_is_kept[hold->thread] &&
            filter_overlaps_time(sieve->filter, profile, hold->ts_ns, hold->duration_ns) &&
            span_choice_has_process(&sieve->choice, pid, hold->ts_ns, hold->duration_ns) &&
            accepts_matches(sieve, sieve->stack_matches[hold->stack]))
            profile->holds.items[kept++] = *hold;
    }
    profile->holds.count = kept;
}

static void sift_spans(const struct sieve *sieve, struct profile *profile)
{
    size_t kept = 0, overhanging = 0;
    ARRAY_EACH(span, &profile->spans) {
        if (!keeps_time(sieve, span->thread, span->ts_ns, span->duration_ns) ||
            span_choice_is_within(&sieve->choice, &profile->threads.items[span->thread], span))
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

static void sift_flows(const struct sieve *sieve, struct profile *profile)
{
    size_t kept = 0;
    ARRAY_EACH(point, &profile->flows) {
        if (keeps_time(sieve, point->thread, point->ts_ns, 0))
            profile->flows.items[kept++] = *point;
    }
    profile->flows.count = kept;
}

static void sift_counters(const struct sieve *sieve, struct profile *profile)
{
    CLEANUP(map_deinit) struct map kept_pids = {0};
    for (size_t i = 0; i < profile->threads.count; i++)
        if (sieve->thread_is_kept[i])
            map_put(&kept_pids, (uint32_t)profile->threads.items[i].pid, 1);
    size_t kept = 0;
    ARRAY_EACH(counter, &profile->counters) {
        if ((!sieve->filter->threads.count || map_get(&kept_pids, (uint32_t)counter->pid)) &&
            filter_overlaps_time(sieve->filter, profile, counter->ts_ns, 0) &&
            span_choice_has_process(&sieve->choice, counter->pid, counter->ts_ns, 0))
            profile->counters.items[kept++] = *counter;
    }
    profile->counters.count = kept;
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
        profile_add_note(profile, "No samples: none fell within those spans. Record at a higher --rate%s.",
                         profile->mode == CLOCK_MODE_CPU && profile->lock_role == LOCK_ROLE_ANY
                             ? ", or with --mode wall if they wait"
                             : "");
    else
        profile_add_note(profile, "No samples: none passed the filters.");
}

static void narrow_time(const struct filter *filter, struct profile *profile)
{
    uint64_t end_ns = filter->to_ns ? MIN(filter->to_ns, profile->duration_ns) : profile->duration_ns;
    uint64_t skipped_ns = MIN(filter->from_ns, end_ns);
    profile->start_ns += skipped_ns;
    if (profile->wall_start_ns)
        profile->wall_start_ns += skipped_ns;
    profile->duration_ns = end_ns - skipped_ns;
}

struct error *filter_apply(const struct filter *filter, struct profile *profile)
{
    if (filter_keeps_all(filter))
        return NULL;
    if ((filter->from_ns || filter->to_ns) && !profile->has_timeline)
        return error_hint(error_new("--from and --to need the times of samples, and the profile has none"),
                          "A .perfspy file has them, and so has the text of `perf script`.");
    CLEANUP(sieve_deinit) struct sieve sieve = {.filter = filter, .profile = profile};
    TRY(compile(&sieve, &filter->focus, MATCHES_FOCUS));
    TRY(compile(&sieve, &filter->ignore, MATCHES_IGNORE));
    TRY(match_threads(&sieve));
    TRY(span_choice_make(&sieve.choice, filter, profile));
    match_stacks(&sieve);
    match_state_leaves(&sieve);

    /* A choice of no span has explained itself. */
    bool had_samples = profile->samples.count && (sieve.choice.count || !sieve.choice.is_made);
    if (filter->lock_role != LOCK_ROLE_ANY)
        TRY(filter_apply_locks(filter, profile));
    if (had_samples && !profile->samples.count) {
        profile_add_note(profile, "No samples: the lock was never %s when we looked.",
                         filter->lock_role == LOCK_ROLE_HOLDER ? "held" : "waited for");
        had_samples = false;
    }
    sift(&sieve, profile);
    sift_spans(&sieve, profile);
    sift_flows(&sieve, profile);
    sift_counters(&sieve, profile);
    if (had_samples && !profile->samples.count)
        explain_emptiness(&sieve, profile);
    narrow_time(filter, profile);
    if (filter_needs_timeline(filter) && profile->locks.count > LOCK_NONE + 1)
        profile_add_note(profile, "This is part of a recording, but each lock's totals are those of all of it.");
    profile->target_cpu_ns = 0;
    return NULL;
}
