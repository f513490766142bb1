#include "profile/names/moves.h"

#include <sys/param.h>

#include "base/files.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/names/checkout.h"
#include "profile/names/place.h"

/* Each move is tried on every path. The least supported are left out, and their files count as renamed. */
#define MAX_MOVES 256

struct sided_path {
    const char *path;
    enum side side;
};

/* A move from one folder to another. Each folder ends in a slash. */
struct move {
    const char *folders[SIDE_COUNT];
    size_t support; /* The pairs of paths that it would make. */
    bool is_taken;
};

struct mover {
    const struct interner *paths;
    bool is_cautious;
    bool *is_paired[SIDE_COUNT];
    char **moved;
    struct interner folders;
    ARRAY(struct move) moves;
    struct map positions; /* By two folders: that of their move, plus one. */
};

static int compare_sided(const void *first, const void *second)
{
    const struct sided_path *a = first, *b = second;
    return place_compare(a->path, b->path);
}

static void suggest_move(struct mover *mover, const char *old, const char *new)
{
    size_t shared = place_common_ending(old, new), old_length = strlen(old) - shared, new_length = strlen(new) - shared;
    if (!old_length || !new_length)
        return;
    uint32_t from = interner_add(&mover->folders, old, old_length), to = interner_add(&mover->folders, new, new_length);
    struct move first = {.folders = {interner_get(&mover->folders, from), interner_get(&mover->folders, to)}};
    MAP_ITEM(&mover->positions, map_key_of_pair(from, to), &mover->moves, first)->support++;
}

/* How alike the path at `at` and the one before it end, if they are of different sides. */
static size_t likeness(const struct sided_path *paths, size_t count, size_t at)
{
    bool are_opposite = at && at < count && paths[at - 1].side != paths[at].side;
    return are_opposite ? place_common_ending(paths[at - 1].path, paths[at].path) : 0;
}

/* Two paths suggest a move if each is the one on its side that ends most like the other. */
static void suggest_moves(struct mover *mover)
{
    AUTO_FREE ARRAY(struct sided_path) list = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (uint32_t id = 0; id < interner_count(&mover->paths[side]); id++)
            if (!mover->is_paired[side][id] && checkout_path_is_whole(interner_get(&mover->paths[side], id)))
                ARRAY_PUSH(&list, (struct sided_path){interner_get(&mover->paths[side], id), side});
    ARRAY_SORT(&list, compare_sided);
    for (size_t i = 1; i < list.count; i++) {
        const struct sided_path *a = &list.items[i - 1], *b = &list.items[i];
        size_t own = likeness(list.items, list.count, i);
        if (own && own >= MAX(likeness(list.items, list.count, i - 1), likeness(list.items, list.count, i + 1)))
            suggest_move(mover, a->side == SIDE_OLD ? a->path : b->path, a->side == SIDE_OLD ? b->path : a->path);
    }
}

static size_t count_folders(const char *path)
{
    size_t count = 0;
    for (; *path; path++)
        count += *path == '/';
    return count;
}

/* The best supported first, and then the outermost. */
static int compare_moves(const void *first, const void *second)
{
    const struct move *a = first, *b = second;
    int order = COMPARE(b->support, a->support);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        order = order ?: COMPARE(count_folders(a->folders[side]), count_folders(b->folders[side]));
    order = order ?: strcmp(a->folders[SIDE_OLD], b->folders[SIDE_OLD]);
    return order ?: strcmp(a->folders[SIDE_NEW], b->folders[SIDE_NEW]);
}

/* Whether the file is in the folder that the two have in common, or in one just below it. */
static bool is_neighbour(const char *path, const char *own, const char *other)
{
    size_t common = place_common_folder(own, other);
    return common > 1 && strncmp(path, own, common) == 0 && count_folders(path + common) <= 1;
}

/* "users/" has not become "orders/" if as many of its files are accounted for otherwise. Nor does one file alone show
 * it, within a folder that has stayed or moved as a whole. */
static bool is_contradicted(const struct mover *mover, const struct move *move, enum side side)
{
    const char *own = move->folders[side], *other = move->folders[!side];
    for (const struct move *taken = mover->moves.items; taken < move && move->support == 1; taken++)
        if (taken->is_taken && text_starts_with(own, taken->folders[side]) &&
            text_starts_with(other, taken->folders[!side]))
            return true;
    size_t against = 0;
    for (uint32_t id = 0; id < interner_count(&mover->paths[side]); id++) {
        const char *path = interner_get(&mover->paths[side], id);
        if (!mover->is_paired[side][id])
            continue;
        size_t folder = (size_t)(path_basename(path) - path);
        bool is_above = folder && strncmp(path, own, folder) == 0 && strncmp(path, other, folder) == 0;
        if (mover->is_cautious && is_neighbour(path, own, other))
            return true;
        against += text_starts_with(path, own) || (is_above && move->support == 1);
    }
    return against >= move->support;
}

enum trial {
    ONLY_COUNT, /* The old paths that would find a partner. */
    MOVE_IF_FOUND,
    MOVE_ALL
};

/* Goes through the old paths that have no partner yet, and returns how many find one. */
static size_t try_move(struct mover *mover, const struct move *move, enum trial trial)
{
    size_t found = 0;
    for (uint32_t id = 0; id < interner_count(&mover->paths[SIDE_OLD]); id++) {
        const char *path = interner_get(&mover->paths[SIDE_OLD], id);
        if (mover->is_paired[SIDE_OLD][id] || !text_starts_with(path, move->folders[SIDE_OLD]))
            continue;
        AUTO_FREE char *moved = must_format("%s%s", move->folders[SIDE_NEW], path + strlen(move->folders[SIDE_OLD]));
        uint32_t partner;
        bool exists = interner_find(&mover->paths[SIDE_NEW], moved, strlen(moved), &partner);
        if (exists ? mover->is_paired[SIDE_NEW][partner] : trial != MOVE_ALL)
            continue;
        found += exists;
        if (trial == ONLY_COUNT)
            continue;
        if (exists)
            mover->is_paired[SIDE_NEW][partner] = true;
        mover->is_paired[SIDE_OLD][id] = true;
        mover->moved[id] = TAKE_POINTER(moved);
    }
    return found;
}

char **moves_find(const struct interner paths[SIDE_COUNT], bool is_cautious)
{
    uint32_t old_count = interner_count(&paths[SIDE_OLD]);
    AUTO_FREE bool *old_is_paired = must_zalloc(old_count + 1);
    AUTO_FREE bool *new_is_paired = must_zalloc(interner_count(&paths[SIDE_NEW]) + 1);
    struct mover mover = {.paths = paths,
                          .is_cautious = is_cautious,
                          .is_paired = {old_is_paired, new_is_paired},
                          .moved = (char **)must_zalloc((old_count + 1) * sizeof(char *))};
    for (uint32_t id = 0, partner; id < old_count; id++) {
        const char *path = interner_get(&paths[SIDE_OLD], id);
        if (interner_find(&paths[SIDE_NEW], path, strlen(path), &partner))
            old_is_paired[id] = new_is_paired[partner] = true;
    }
    suggest_moves(&mover);
    ARRAY_SORT(&mover.moves, compare_moves);
    mover.moves.count = MIN(mover.moves.count, MAX_MOVES);
    ARRAY_EACH(move, &mover.moves) {
        move->support = try_move(&mover, move, ONLY_COUNT);
    }
    ARRAY_SORT(&mover.moves, compare_moves);
    ARRAY_EACH(move, &mover.moves) {
        if (!is_contradicted(&mover, move, SIDE_OLD) && !is_contradicted(&mover, move, SIDE_NEW))
            move->is_taken = try_move(&mover, move, MOVE_IF_FOUND) > 0;
    }
    ARRAY_EACH(move, &mover.moves) {
        /* A stored "../" stands for any of several folders. */
        if (move->is_taken && !text_starts_with(move->folders[SIDE_OLD], "../"))
            try_move(&mover, move, MOVE_ALL);
    }
    free(mover.moves.items);
    map_deinit(&mover.positions);
    interner_deinit(&mover.folders);
    return mover.moved;
}

void moves_free(char **moved, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(moved[i]);
    free((void *)moved);
}
