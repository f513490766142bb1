#include "profile/snapshot/line_pairs.h"

#include <string.h>

#include "base/memory.h"
#include "profile/names/identity_parts.h"

struct member {
    const char *label;
    enum side side;
    uint32_t line, function;
};

typedef ARRAY(struct member) member_list;

char *line_pairs_name(const char *identity, uint32_t line)
{
    size_t length = strlen(identity);
    return line && length && identity[length - 1] == ')' ? must_format("%.*s:%u)", (int)length - 1, identity, line)
                                                         : must_strdup(identity);
}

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

uint32_t *line_pairs_own(const struct snapshot *snapshot, const struct identity_names *set)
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

void line_pairs_find(const struct snapshot *const sides[SIDE_COUNT], const struct identity_names sets[SIDE_COUNT],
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
