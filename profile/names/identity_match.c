/* identity_names_match(): the old side's paths are moved to where the new side has them. Then, name by name, each
 * side's places are joined into functions, the two sides' functions are paired, and the pairs are labelled. */
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/names/identity_names.h"
#include "profile/names/identity_parts.h"
#include "profile/names/moves.h"
#include "profile/names/namesakes.h"
#include "profile/names/place.h"

/* An identity has no module if it is the program's. That is not the module of any library. */
#define PROGRAM "[program]"

/* A place that is known in part has at most this many components of a path. */
#define MAX_ENDING_COMPONENTS 12

enum part {
    PART_FILE,
    PART_MODULE,
    PART_COUNT
};

struct entry {
    uint32_t name, identity;
    uint32_t paths[PART_COUNT];
    enum side side;
    bool is_script; /* It always shows its file, and so is no namesake of a native function. */
};

struct function {
    const char *file, *module;
    enum side side;
    uint32_t leader;    /* The function whose label it has: itself, or one of the other side. */
    uint32_t followers; /* How many have it as their leader, apart from itself. */
    uint32_t follower;  /* The last of those. */
    bool has_equal;     /* The other side has a function with the same place. */
};

struct matcher {
    struct identity_names *sets;
    struct interner names;
    struct interner paths[PART_COUNT][SIDE_COUNT];
    char **moved[PART_COUNT];
    ARRAY(struct entry) entries;

    /* For the name at hand. */
    ARRAY(struct namesake) places;
    ARRAY(struct function) functions;
    ARRAY(uint32_t) function_of_entry;
};

/* A name without a place needs an entry only if it has a namesake with one. */
static void add_entries(struct matcher *matcher, enum side side, bool with_place)
{
    const struct interner *identities = &matcher->sets[side].identities;
    for (uint32_t id = 0; id < interner_count(identities); id++) {
        CLEANUP(identity_parts_deinit) struct identity_parts parts = identity_parts_read(interner_get(identities, id));
        struct entry entry = {.identity = id, .side = side, .is_script = identity_file_is_script(parts.file)};
        if (with_place != (*parts.file || *parts.module))
            continue;
        if (with_place)
            entry.name = interner_add_text(&matcher->names, parts.name);
        else if (!interner_find(&matcher->names, parts.name, strlen(parts.name), &entry.name))
            continue;
        entry.paths[PART_FILE] = interner_add_text(&matcher->paths[PART_FILE][side], parts.file);
        entry.paths[PART_MODULE] = interner_add_text(&matcher->paths[PART_MODULE][side], parts.module);
        ARRAY_PUSH(&matcher->entries, entry);
    }
}

static const char *path_of(const struct matcher *matcher, const struct entry *entry, enum part part)
{
    const char *moved = entry->side == SIDE_OLD ? matcher->moved[part][entry->paths[part]] : NULL;
    const char *path = moved ?: interner_get(&matcher->paths[part][entry->side], entry->paths[part]);
    /* Which folder "../" stands for depends on what was sampled, so the rest is only an ending. */
    return text_starts_with(path, "../") ? path + strlen("../") : path;
}

static void add_functions(struct matcher *matcher, const struct entry *entries, size_t count, enum side side)
{
    matcher->places.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const char *module = path_of(matcher, &entries[i], PART_MODULE);
        if (entries[i].side == side)
            ARRAY_PUSH(&matcher->places, (struct namesake){.file = path_of(matcher, &entries[i], PART_FILE),
                                                           .module = *module ? module : PROGRAM,
                                                           .id = i,
                                                           .is_in_library = *module != '\0'});
    }
    namesakes_join(matcher->places.items, matcher->places.count);
    ARRAY_EACH(place, &matcher->places) {
        if (place == matcher->places.items || !namesakes_have_one_place(place - 1, place))
            ARRAY_PUSH(&matcher->functions,
                       (struct function){.file = place->file,
                                         .module = strcmp(place->module, PROGRAM) == 0 ? "" : place->module,
                                         .side = side,
                                         .leader = (uint32_t)matcher->functions.count});
        matcher->function_of_entry.items[place->id] = (uint32_t)matcher->functions.count - 1;
    }
}

/* Functions by their side and place. */
struct function_index {
    struct interner keys;
    struct map functions; /* By key: its index plus one. */
};

static char *key_of(enum side side, const char *file, const char *module)
{
    return must_format("%d%s\n%s", side, file, *file && !place_is_compilation_unit(file) ? "" : module);
}

static struct function *find_function(const struct matcher *matcher, const struct function_index *index, enum side side,
                                      const char *file, const char *module)
{
    AUTO_FREE char *key = key_of(side, file, module);
    uint32_t id;
    bool is_found = interner_find(&index->keys, key, strlen(key), &id);
    return is_found ? &matcher->functions.items[map_get(&index->functions, id) - 1] : NULL;
}

/* What a label may have kept of the path, the longest first and the empty one last. Returns how many there are. */
static size_t list_endings(const char *path, const char *endings[static MAX_ENDING_COMPONENTS + 2])
{
    size_t count = MAX_ENDING_COMPONENTS + 2, first = count - 1;
    endings[first] = path + strlen(path);
    for (; first && endings[first] != path; first--)
        endings[first - 1] = first == 1 ? path : place_longer_ending(path, strlen(endings[first]));
    memmove((void *)endings, (void *)(endings + first), (count - first) * sizeof *endings);
    return count - first;
}

/* The other side's function whose place is the longest ending of this one's, as when that side knows less of it; or
 * NULL. */
static struct function *find_vaguer(const struct matcher *matcher, const struct function_index *index,
                                    const struct function *function)
{
    const char *files[MAX_ENDING_COMPONENTS + 2], *modules[MAX_ENDING_COMPONENTS + 2];
    size_t file_count = list_endings(function->file, files), module_count = list_endings(function->module, modules);
    for (size_t i = 0; i < file_count * module_count; i++) {
        struct function *found =
            find_function(matcher, index, !function->side, files[i / module_count], modules[i % module_count]);
        if (found && !found->has_equal)
            return found;
    }
    return NULL;
}

/* One format keeps only a function's file, and a stripped library tells only its binary. */
static void pair_lone_halves(struct matcher *matcher)
{
    struct function *old = matcher->functions.items, *new = old + 1;
    if (matcher->functions.count == 2 && old->side != new->side &&
        ((!*old->module && !*new->file) || (!*old->file && !*new->module)))
        old->leader = new->leader = 1;
}

static void pair_functions(struct matcher *matcher)
{
    struct function *functions = matcher->functions.items;
    struct function_index index = {0};
    ARRAY_EACH(function, &matcher->functions) {
        AUTO_FREE char *key = key_of(function->side, function->file, function->module);
        map_put(&index.functions, interner_add_text(&index.keys, key), function->leader + UINT64_C(1));
        /* The old ones come first. */
        struct function *old = find_function(matcher, &index, SIDE_OLD, function->file, function->module);
        if (function->side == SIDE_NEW && old) {
            old->leader = function->leader;
            old->has_equal = function->has_equal = true;
        }
    }
    ARRAY_EACH(function, &matcher->functions) {
        struct function *vaguer = function->has_equal ? NULL : find_vaguer(matcher, &index, function);
        if (!vaguer)
            continue;
        vaguer->followers++;
        vaguer->follower = (uint32_t)(function - functions);
        function->leader = (uint32_t)(vaguer - functions);
    }
    ARRAY_EACH(function, &matcher->functions) {
        if (function->followers)
            function->leader = (uint32_t)(function - functions);
    }
    interner_deinit(&index.keys);
    map_deinit(&index.functions);
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(((const struct namesake *)a)->id, ((const struct namesake *)b)->id);
}

/* Leaves one place for each function, in their order. */
static void tell_leaders_apart(struct matcher *matcher)
{
    const struct function *functions = matcher->functions.items;
    matcher->places.count = 0;
    for (uint32_t id = 0; id < matcher->functions.count; id++) {
        const struct function *leader = &functions[functions[id].leader];
        if (leader->followers == 1 && !functions[leader->follower].followers)
            leader = &functions[leader->follower];
        ARRAY_PUSH(&matcher->places, (struct namesake){.file = leader->file,
                                                       .module = leader->module,
                                                       .id = id,
                                                       .is_in_library = *leader->module != '\0'});
    }
    namesakes_tell_apart(matcher->places.items, matcher->places.count);
    ARRAY_SORT(&matcher->places, compare_ids);
}

static void label_entries(struct matcher *matcher, const struct entry *entries, size_t count)
{
    ARRAY_RESERVE(&matcher->function_of_entry, count);
    matcher->functions.count = 0;
    add_functions(matcher, entries, count, SIDE_OLD);
    add_functions(matcher, entries, count, SIDE_NEW);
    pair_functions(matcher);
    pair_lone_halves(matcher);
    tell_leaders_apart(matcher);
    for (size_t i = 0; i < count; i++) {
        const struct namesake *place = &matcher->places.items[matcher->function_of_entry.items[i]];
        const char *file = place->shown_file ?: identity_file_is_script(place->file) ? path_basename(place->file) : "";
        AUTO_FREE char *label =
            identity_parts_write(interner_get(&matcher->names, entries[i].name), file, place->shown_module ?: "");
        identity_names_set(&matcher->sets[entries[i].side], entries[i].identity, label);
    }
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    return COMPARE(a->name, b->name) ?: COMPARE(a->is_script, b->is_script);
}

void identity_names_match(struct identity_names sets[SIDE_COUNT])
{
    struct matcher matcher = {.sets = sets};
    for (int with_place = 1; with_place >= 0; with_place--)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            add_entries(&matcher, side, with_place);
    for (enum part part = 0; part < PART_COUNT; part++)
        matcher.moved[part] = moves_find(matcher.paths[part], false);
    ARRAY_SORT(&matcher.entries, compare_entries);
    const struct entry *entries = matcher.entries.items;
    for (size_t start = 0, end; start < matcher.entries.count; start = end) {
        for (end = start + 1; end < matcher.entries.count && compare_entries(&entries[end], &entries[start]) == 0;)
            end++;
        label_entries(&matcher, entries + start, end - start);
    }
    for (enum part part = 0; part < PART_COUNT; part++) {
        moves_free(matcher.moved[part], interner_count(&matcher.paths[part][SIDE_OLD]));
        for (enum side side = 0; side < SIDE_COUNT; side++)
            interner_deinit(&matcher.paths[part][side]);
    }
    interner_deinit(&matcher.names);
    free(matcher.entries.items);
    free(matcher.places.items);
    free(matcher.functions.items);
    free(matcher.function_of_entry.items);
}
