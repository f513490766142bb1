#include "profile/snapshot/snapshot_names.h"

#include "base/memory.h"
#include "profile/edit/copier.h"
#include "profile/names/identity.h"
#include "profile/names/identity_names.h"
#include "profile/snapshot/line_pairs.h"

static void add_names(struct identity_names *set, const struct snapshot *snapshot)
{
    ARRAY_EACH(function, &snapshot->functions) {
        identity_names_add(set, function->name);
    }
    identity_names_add_sum(set, &snapshot->stacks);
}

static void copy_functions(const struct snapshot *snapshot, const struct identity_names *set, const uint32_t *lines,
                           struct snapshot *copy)
{
    CLEANUP(interner_deinit) struct interner names = {0};
    ARRAY_EACH(function, &snapshot->functions) {
        AUTO_FREE char *name = line_pairs_name(identity_names_get(set, function->name), *lines++);
        uint32_t index = interner_add_text(&names, name);
        if (index >= copy->functions.count)
            snapshot_add_function(copy, name);
        for (size_t run = 0; run < copy->run_count; run++)
            copy->functions.items[index].own_ms[run] += function->own_ms[run];
    }
    snapshot_sort_functions(copy);
}

static void copy_stacks(const struct profile *stacks, const struct identity_names *set, struct profile *copy)
{
    CLEANUP(copier_deinit) struct copier copier;
    profile_init(copy, false);
    copier_init(&copier, stacks, copy);
    copier_set_facts(&copier);
    copier_thread(&copier, 0);
    for (uint32_t stack = STACK_EMPTY + 1; stack < stacks->stacks.count; stack++)
        copier_stack(&copier, stack);
    copier_add_contents(&copier);
    identity_names_apply(set, copy);
}

static void copy_renamed(const struct snapshot *snapshot, const struct identity_names *set, const uint32_t *lines,
                         struct snapshot *copy)
{
    const struct snapshot_facts *facts = &snapshot->facts;
    *copy = *snapshot;
    copy->facts =
        (struct snapshot_facts){must_strdup(facts->command), must_strdup(facts->options), must_strdup(facts->locks),
                                must_strdup(facts->backend), must_strdup(facts->cpu),     must_strdup(facts->system)};
    copy->calibrations = (calibration_list){0};
    ARRAY_APPEND(&copy->calibrations, &snapshot->calibrations);
    copy->functions = (snapshot_function_list){0};
    copy_functions(snapshot, set, lines, copy);
    copy_stacks(&snapshot->stacks, set, &copy->stacks);
}

void snapshot_make_portable(const struct snapshot *snapshot, const char *folder, struct snapshot *copy)
{
    CLEANUP(identity_names_deinit) struct identity_names set = {0};
    add_names(&set, snapshot);
    identity_names_make_portable(&set, folder);
    AUTO_FREE uint32_t *lines = line_pairs_own(snapshot, &set);
    copy_renamed(snapshot, &set, lines, copy);
}

static void shorten_names(struct identity_names *set)
{
    for (uint32_t id = 0; id < interner_count(&set->identities); id++) {
        AUTO_FREE char *name = identity_short_name(interner_get(&set->identities, id));
        identity_names_set(set, id, name);
    }
}

void snapshot_label_pair(const struct snapshot *before, const struct snapshot *after,
                         struct snapshot copies[SIDE_COUNT])
{
    const struct snapshot *sides[SIDE_COUNT] = {before, after};
    bool wants_short_names = before->has_short_names || after->has_short_names;
    struct identity_names sets[SIDE_COUNT] = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        add_names(&sets[side], sides[side]);
        if (wants_short_names && !sides[side]->has_short_names)
            shorten_names(&sets[side]);
    }
    if (!wants_short_names)
        identity_names_match(sets);
    uint32_t *lines[SIDE_COUNT];
    line_pairs_find(sides, sets, lines);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        copy_renamed(sides[side], &sets[side], lines[side], &copies[side]);
        free(lines[side]);
        identity_names_deinit(&sets[side]);
    }
}
