#include "profile/edit/filter_parts.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "base/memory.h"
#include "profile/analysis/view_labels.h"
#include "profile/names/checkout.h"
#include "profile/names/frame_names.h"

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

/* Whether the pattern looks like a path, as "users/" and "parser.c" do. A plain word must not match every frame of a
 * checkout that has it in its path. */
static bool names_a_path(const char *pattern)
{
    const char *dot = strrchr(pattern, '.');
    return strchr(pattern, '/') || (dot && isalpha((unsigned char)dot[1]) && !dot[1 + strspn(dot + 1, EXTENSION_ENDS)]);
}

static struct error *compile(struct frame_sieve *sieve, const struct pattern_list *patterns, uint8_t match)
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

static uint8_t match_expressions(const struct frame_sieve *sieve, const char *text, bool is_path)
{
    uint8_t matches = 0;
    ARRAY_EACH(expression, &sieve->expressions) {
        if ((!is_path || (*text && expression->names_a_path)) && regexec(expression->regex, text, 0, NULL, 0) == 0)
            matches |= expression->match;
    }
    return matches;
}

static uint8_t match_text(const struct frame_sieve *sieve, const char *text)
{
    return match_expressions(sieve, text, false);
}

static uint8_t match_frame(const struct frame_sieve *sieve, const struct frame_names *names, uint32_t id)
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

/* Any expression sees the packages in a script's path, but not the folders that the whole project is in. */
static void match_packages(const struct frame_sieve *sieve, uint8_t *frame_matches)
{
    const struct profile *profile = sieve->profile;
    CLEANUP(checkout_roots_deinit) struct checkout_roots roots = {0};
    for (int has_roots = 0; has_roots <= 1; has_roots++) {
        for (uint32_t id = 0; id < interner_count(&profile->frames); id++) {
            const struct frame *frame = profile_frame(profile, id);
            if (!language_is_script(frame->language))
                continue;
            AUTO_FREE char *path = checkout_stable_path(profile_string(profile, frame->file));
            if (has_roots)
                frame_matches[id] |= match_text(sieve, checkout_roots_strip(&roots, path));
            else
                checkout_roots_add(&roots, path);
        }
    }
}

static void match_stacks(struct frame_sieve *sieve)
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
static void match_state_leaves(struct frame_sieve *sieve)
{
    const struct profile *profile = sieve->profile;
    size_t count = THREAD_STATE_COUNT + profile->locks.count;
    sieve->leaf_matches = must_zalloc(count);
    for (size_t leaf = 0; leaf < count; leaf++) {
        AUTO_FREE char *text = state_leaf_text(profile, leaf);
        sieve->leaf_matches[leaf] = match_text(sieve, text);
    }
}

struct error *frame_sieve_init(struct frame_sieve *sieve, const struct filter *filter, const struct profile *profile)
{
    *sieve = (struct frame_sieve){.filter = filter, .profile = profile};
    TRY(compile(sieve, &filter->focus, MATCHES_FOCUS));
    TRY(compile(sieve, &filter->ignore, MATCHES_IGNORE));
    match_stacks(sieve);
    match_state_leaves(sieve);
    return NULL;
}

void frame_sieve_deinit(struct frame_sieve *sieve)
{
    ARRAY_EACH(expression, &sieve->expressions) {
        regfree(expression->regex);
        free(expression->regex);
    }
    free(sieve->expressions.items);
    free(sieve->stack_matches);
    free(sieve->leaf_matches);
}

static bool accepts_matches(const struct frame_sieve *sieve, uint8_t matches)
{
    return !(matches & MATCHES_IGNORE) && (!sieve->filter->focus.count || (matches & MATCHES_FOCUS));
}

bool frame_sieve_keeps_stack(const struct frame_sieve *sieve, uint32_t stack)
{
    return accepts_matches(sieve, sieve->stack_matches[stack]);
}

bool frame_sieve_keeps_sample(const struct frame_sieve *sieve, const struct sample *sample)
{
    uint8_t matches = sieve->stack_matches[sample->stack];
    if (has_state_leaf(sieve->profile, sample))
        matches |= sieve->leaf_matches[state_leaf_of(sieve->profile, sample)];
    return accepts_matches(sieve, matches);
}
