#include "support/folded.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "support/scratch.h"

#define MIN_SAMPLES 20
#define NEARLY_ALL_PCT 95

/* Chance alone strays five standard deviations less than once in a million runs. The fixed part is for a workload's
 * figures, which cover its whole run rather than just the part that was recorded. */
#define MARGIN_DEVIATIONS 5
#define MARGIN_FIXED_PCT 2

enum {
    SHOWN_STACKS = 8,
    SHOWN_FRAMES = 16
};

static struct folded_stack split_frames(const char *text)
{
    ARRAY(const char *) frames = {0};
    for (char *rest = scratch_own(must_strdup(text)); rest;)
        ARRAY_PUSH(&frames, strsep(&rest, ";"));
    ARRAY_PUSH(&frames, NULL);
    return (struct folded_stack){.frames = scratch_own(frames.items), .depth = frames.count - 1};
}

static int compare_hottest_first(const void *a, const void *b)
{
    const struct folded_stack *first = a, *second = b;
    return COMPARE(second->count, first->count);
}

struct folded folded_parse(const char *text)
{
    struct folded profile = {.summary = "", .messages = ""};
    for (char *rest = scratch_own(must_strdup(text)); *rest;) {
        char *line = strsep(&rest, "\n");
        char *space = strrchr(line, ' '), *end;
        cr_assert(rest && space, "not a whole folded line: %.200s", line);
        *space = '\0';
        struct folded_stack stack = split_frames(line);
        stack.count = strtod(space + 1, &end);
        cr_assert(stack.count > 0 && !*end, "not a count: %s", space + 1);
        ARRAY_PUSH(&profile.stacks, stack);
        profile.total += stack.count;
    }
    ARRAY_SORT(&profile.stacks, compare_hottest_first);
    scratch_own(profile.stacks.items);
    return profile;
}

/* Not fnmatch, to which the brackets of "[truncated]" are special. */
static bool name_matches(const char *name, const char *pattern)
{
    if (*pattern == '*')
        return name_matches(name, pattern + 1) || (*name && name_matches(name + 1, pattern));
    return *name == *pattern && (!*name || name_matches(name + 1, pattern + 1));
}

static bool matches_here(const char *const *frames, const char *const *pattern);

static bool matches_here_or_later(const char *const *frames, const char *const *pattern)
{
    while (!matches_here(frames, pattern)) {
        if (!*frames++)
            return false;
    }
    return true;
}

static bool matches_here(const char *const *frames, const char *const *pattern)
{
    if (!*pattern)
        return true;
    if (strcmp(*pattern, "$") == 0)
        return !*frames;
    if (strcmp(*pattern, "...") == 0)
        return matches_here_or_later(frames, pattern + 1);
    return *frames && name_matches(*frames, *pattern) && matches_here(frames + 1, pattern + 1);
}

double folded_count(const struct folded *profile, const char *pattern)
{
    const char *const *parts = split_frames(pattern).frames;
    bool is_rooted = strcmp(parts[0], "^") == 0;
    double count = 0;
    ARRAY_EACH(stack, &profile->stacks) {
        if (is_rooted ? matches_here(stack->frames, parts + 1) : matches_here_or_later(stack->frames, parts))
            count += stack->count;
    }
    return count;
}

static void describe_stack(const struct folded_stack *stack, FILE *stream)
{
    fprintf(stream, "%8.0f ", stack->count);
    for (size_t i = 0; i < stack->depth; i++) {
        if (i < SHOWN_FRAMES / 2 || i + SHOWN_FRAMES / 2 >= stack->depth)
            fprintf(stream, "%s;", stack->frames[i]);
        else if (i == SHOWN_FRAMES / 2)
            fprintf(stream, "(%zu more);", stack->depth - SHOWN_FRAMES);
    }
    fputc('\n', stream);
}

static const char *describe(const struct folded *profile)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; i < profile->stacks.count && i < SHOWN_STACKS; i++)
        describe_stack(&profile->stacks.items[i], stream);
    fputs(profile->messages, stream);
    fclose(stream);
    return scratch_own(text);
}

static void assert_enough_samples(const struct folded *profile)
{
    cr_assert_geq(profile->total, MIN_SAMPLES, "only %.0f samples:\n%s", profile->total, describe(profile));
}

const struct folded_stack *folded_hottest(const struct folded *profile)
{
    assert_enough_samples(profile);
    return &profile->stacks.items[0];
}

size_t folded_count_frames(const struct folded_stack *stack, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->depth; i++)
        count += strcmp(stack->frames[i], name) == 0;
    return count;
}

static void assert_share_between(const struct folded *profile, const char *pattern, double low_pct, double high_pct)
{
    assert_enough_samples(profile);
    double share_pct = 100 * folded_count(profile, pattern) / profile->total;
    cr_assert(share_pct >= low_pct && share_pct <= high_pct,
              "\"%s\" has %.2f%% of %.0f samples, not %.1f%% to %.1f%%:\n%s", pattern, share_pct, profile->total,
              low_pct, high_pct, describe(profile));
}

void assert_share(const struct folded *profile, const char *pattern, double expected_pct)
{
    double deviation_pct = sqrt(expected_pct * (100 - expected_pct) / profile->total);
    double margin_pct = MARGIN_DEVIATIONS * deviation_pct + MARGIN_FIXED_PCT;
    assert_share_between(profile, pattern, expected_pct - margin_pct, expected_pct + margin_pct);
}

void assert_share_at_least(const struct folded *profile, const char *pattern, double minimum_pct)
{
    assert_share_between(profile, pattern, minimum_pct, 100);
}

void assert_nearly_all(const struct folded *profile, const char *pattern)
{
    assert_share_between(profile, pattern, NEARLY_ALL_PCT, 100);
}

void assert_some(const struct folded *profile, const char *pattern)
{
    cr_assert_gt(folded_count(profile, pattern), 0, "\"%s\" has no samples:\n%s", pattern, describe(profile));
}

void assert_none(const struct folded *profile, const char *pattern)
{
    assert_share_between(profile, pattern, 0, 0);
}
