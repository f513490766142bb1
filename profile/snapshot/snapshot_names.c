#include "profile/snapshot/snapshot_names.h"

#include <string.h>

#include "base/memory.h"
#include "profile/edit/copier.h"
#include "profile/names/identity.h"
#include "profile/names/identity_names.h"
#include "profile/names/identity_parts.h"

/* Functions with one name in one script, such as lambdas, differ only in their first lines. A snapshot has those in
 * their names, as in "run (m.py:12)". An edit moves the lines, so the functions are paired by order. */
struct member {
    const char *label;
    enum side side;
    uint32_t line, function;
};

typedef ARRAY(struct member) member_list;

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    return strcmp(a->label, b->label) ?: COMPARE(a->side, b->side) ?: COMPARE(a->line, b->line);
}

/* Returns a line of 0 for each function. */
static uint32_t *add_members(member_list *members, const struct snapshot *snapshot, const struct identity_names *set,
                             enum side side)
{
    for (uint32_t i = 0; i < snapshot->functions.count; i++) {
        const char *name = snapshot->functions.items[i].name;
        const char *colon = label_find_line(name);
        uint32_t line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
        ARRAY_PUSH(members, (struct member){identity_names_get(set, name), side, line, i});
    }
    ARRAY_SORT(members, compare_members);
    return must_zalloc((snapshot->functions.count + 1) * sizeof(uint32_t));
}

static size_t count_namesakes(const member_list *members, size_t first)
{
    size_t end = first + 1;
    while (end < members->count && strcmp(members->items[end].label, members->items[first].label) == 0)
        end++;
    return end - first;
}

/* Returns, for each function, the line that its name must have to be stored, or 0. `set` names the functions. */
static uint32_t *find_stored_lines(const struct snapshot *snapshot, const struct identity_names *set)
{
    AUTO_FREE member_list members = {0};
    uint32_t *lines = add_members(&members, snapshot, set, SIDE_NEW);
    for (size_t first = 0, count; first < members.count; first += count) {
        count = count_namesakes(&members, first);
        for (size_t i = first; i < first + count && count > 1; i++)
            lines[members.items[i].function] = members.items[i].line;
    }
    return lines;
}

/* Each side has only those that took some time, so equal counts prove nothing. They must also be spaced alike: a pair
 * of neighbours is as far apart on one side as on the other, give or take a half. And none may be where another was. */
static bool are_partners(const struct member *old, const struct member *new, size_t count)
{
    if (old[count - 1].side != SIDE_OLD || new->side != SIDE_NEW || !old->line || !new->line)
        return false;
    for (size_t i = 1; i < count; i++) {
        uint64_t before = old[i].line - old[i - 1].line, after = new[i].line - new[i - 1].line;
        if (2 * before > 3 * after || 2 * after > 3 * before || old[i].line == new[i - 1].line ||
            old[i - 1].line == new[i].line)
            return false;
    }
    return true;
}

/* The same for a comparison: partners get the new side's line. Where it is not clear which are partners, all get 0, and
 * so are added up. */
static void pair_lines(const struct snapshot *const sides[SIDE_COUNT], const struct identity_names sets[SIDE_COUNT],
                       uint32_t *lines[SIDE_COUNT])
{
    AUTO_FREE member_list members = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        lines[side] = add_members(&members, sides[side], &sets[side], side);
    for (size_t first = 0, count; first < members.count; first += count) {
        count = count_namesakes(&members, first);
        const struct member *old = &members.items[first], *new = old + count / 2;
        if (count < 4 || count % 2 || !are_partners(old, new, count / 2))
            continue;
        for (size_t i = 0; i < count / 2; i++)
            lines[SIDE_OLD][old[i].function] = lines[SIDE_NEW][new[i].function] = new[i].line;
    }
}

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
        AUTO_FREE char *name = label_with_line(identity_names_get(set, function->name), *lines++);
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
    AUTO_FREE uint32_t *lines = find_stored_lines(snapshot, &set);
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
    pair_lines(sides, sets, lines);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        copy_renamed(sides[side], &sets[side], lines[side], &copies[side]);
        free(lines[side]);
        identity_names_deinit(&sets[side]);
    }
}
