#include "symbolize/runtimes/python/locks/census.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/runtimes/python/dicts.h"
#include "symbolize/runtimes/python/locks/lock_layout.h"

enum {
    MAX_THREADS = 1 << 14,
    MAX_FRAMES = 1024,
    MAX_STEPS = 16,        /* In a name. */
    MAX_ITEMS = 4096,      /* Of a container. */
    MAX_PROMPT_ITEMS = 64, /* The items of a larger container are mostly data, so they are followed last. */
    FRAMES_SHARE = 4,      /* One part in this many of the reads is kept for what only frames lead to. */
    VARIABLES_SHARE = 8,   /* The same for the variables that name only what nothing else does. */
};

const char *const python_aspect_prefixes[ASPECT_COUNT] = {"", "condition ", "mutex "};

struct survey {
    struct python_heap *heap;
    struct python_census *census;
    struct map seen;
    size_t next;                        /* The first node whose references have not been followed. */
    ARRAY(struct python_node) deferred; /* See is_named_better_elsewhere(). */
    ARRAY(struct python_node) bulk;     /* See MAX_PROMPT_ITEMS. */
    python_reference_list references;
};

static void add_node(struct survey *survey, struct python_node node)
{
    if (!map_add(&survey->seen, node.reference.target))
        return;
    struct python_reader *reader = &survey->heap->reader;
    node.is_mutex_taken = reader->layout->is_free_threaded &&
                          (uint8_t)python_read_u32(reader, node.reference.target + PYTHON_OBJECT_MUTEX_OFFSET);
    ARRAY_PUSH(&survey->census->nodes, node);
}

static void add_root(struct survey *survey, uint64_t target, uint64_t label, const struct python_shape *shape)
{
    add_node(survey, (struct python_node){
                         {.target = target, .label = label}, shape, .parent = (uint32_t)survey->census->nodes.count});
}

/* A variable is often just a passing name for an attribute or a global, so it names only what nothing else does. */
static bool is_named_better_elsewhere(const struct python_node *node)
{
    return node->reference.way == BY_VARIABLE && (node->shape->form != FORM_PLAIN || !node->shape->is_class_of_program);
}

static bool is_bulk(const struct survey *survey, const struct python_node *node)
{
    bool is_item = node->reference.way == BY_INDEX || node->reference.way == BY_KEY;
    return is_item && survey->references.count > MAX_PROMPT_ITEMS && node->shape->form != FORM_LOCK;
}

static void follow_references(struct survey *survey, uint32_t index)
{
    struct python_node node = survey->census->nodes.items[index];
    survey->references.count = 0;
    if (!node.shape)
        python_list_frame_references(survey->heap, node.reference.target, &survey->references);
    else if (!python_list_references(survey->heap, node.reference.target, MAX_ITEMS, &survey->references))
        survey->census->is_cut = true;
    ARRAY_EACH(reference, &survey->references) {
        struct python_node child = {*reference, python_shape_of(survey->heap, reference->target), .parent = index};
        if (child.shape->form == FORM_OPAQUE)
            continue;
        if (is_named_better_elsewhere(&child))
            ARRAY_PUSH(&survey->deferred, child);
        else if (is_bulk(survey, &child))
            ARRAY_PUSH(&survey->bulk, child);
        else
            add_node(survey, child);
    }
}

/* Stops when only `reserve` is left of the reader's budget. */
static void follow_all(struct survey *survey, size_t reserve)
{
    for (; survey->next < survey->census->nodes.count; survey->next++) {
        if (survey->heap->reader.bytes_left > MAX(reserve, PYTHON_LEAST_USEFUL_BUDGET))
            follow_references(survey, (uint32_t)survey->next);
        else
            survey->census->is_cut = true;
    }
}

/* Each round may add more. */
static void follow_bulk(struct survey *survey, size_t reserve)
{
    while (survey->bulk.count) {
        ARRAY_EACH(node, &survey->bulk)
            add_node(survey, *node);
        survey->bulk.count = 0;
        follow_all(survey, reserve);
    }
}

/* A module goes to the end of sys.modules when it has run. So the one that makes a lock comes before those that import
 * it, but for __main__, which is there from the start. */
static void add_modules(struct survey *survey)
{
    struct python_heap *heap = survey->heap;
    AUTO_FREE python_dict_item_list modules = {0};
    python_read_dict(&heap->reader, heap->modules, PYTHON_MAX_MODULES, &modules);
    struct python_dict_item main = {0};
    ARRAY_EACH(module, &modules) {
        if (!main.key && python_text_is(&heap->reader, module->key, "__main__"))
            main = *module;
        if (module->value != main.value)
            add_root(survey, module->value, module->key, python_shape_of(heap, module->value));
    }
    if (main.key)
        add_root(survey, main.value, main.key, python_shape_of(heap, main.value));
}

/* The oldest thread and the outermost frame come first, as they are the likeliest to have made what they refer to. */
static void add_frames(struct survey *survey)
{
    struct python_reader *reader = &survey->heap->reader;
    AUTO_FREE ARRAY(uint64_t) frames = {0};
    uint64_t thread = python_read_word(reader, survey->heap->interpreter + reader->layout->interpreter_threads);
    for (int i = 0; i < MAX_THREADS && thread; i++) {
        uint64_t frame = python_top_frame(reader, thread);
        for (int depth = 0; depth < MAX_FRAMES && frame; depth++, frame = python_calling_frame(reader, frame))
            ARRAY_PUSH(&frames, frame);
        thread = python_read_word(reader, thread + reader->layout->thread_next);
    }
    while (frames.count)
        add_root(survey, frames.items[--frames.count], 0, NULL);
}

void python_census_take(struct python_heap *heap, struct python_census *census)
{
    const size_t budget = heap->reader.bytes_left;
    *census = (struct python_census){0};
    struct survey survey = {.heap = heap, .census = census};
    add_modules(&survey);
    follow_all(&survey, budget / FRAMES_SHARE);
    add_frames(&survey);
    follow_all(&survey, budget / VARIABLES_SHARE);
    follow_bulk(&survey, budget / VARIABLES_SHARE);
    for (size_t i = 0; i < survey.deferred.count; i++) {
        add_node(&survey, survey.deferred.items[i]);
        follow_all(&survey, 0);
    }
    follow_bulk(&survey, 0);
    map_deinit(&survey.seen);
    free(survey.deferred.items);
    free(survey.bulk.items);
    free(survey.references.items);
    /* For the names of what was found. */
    heap->reader.bytes_left = budget;
}

void python_census_deinit(struct python_census *census)
{
    free(census->nodes.items);
}

/* The class whose attributes the node's are, or 0. */
static uint64_t class_of(const struct python_node *node)
{
    return !node->shape ? 0 : node->shape->form == FORM_CLASS ? node->reference.target : node->shape->type;
}

/* How a name begins that starts at this node and goes on by `way`; or NULL if it has to start further up. */
static char *start_of_name(struct python_heap *heap, const struct python_node *node, bool is_root, enum python_way way)
{
    struct python_reader *reader = &heap->reader;
    if (!node->shape)
        return python_frame_function(reader, node->reference.target);
    if (is_root)
        return python_read_name(reader, node->reference.label);
    if (node->shape->form == FORM_FUNCTION)
        return python_function_name(reader, node->reference.target);
    const struct python_shape *class = python_shape_of_type(heap, class_of(node));
    return class->is_class_of_program && (way == BY_ATTRIBUTE || way == BY_SLOT) ? must_strdup(class->name) : NULL;
}

static char *name_of(struct python_heap *heap, const struct python_census *census, const struct python_node *node)
{
    AUTO_FREE char *steps = must_strdup("");
    for (int i = 0; i < MAX_STEPS && node != &census->nodes.items[node->parent]; i++) {
        const struct python_node *parent = &census->nodes.items[node->parent];
        if (!node->reference.is_core || *steps) {
            AUTO_FREE char *step = python_spell_reference(heap, &node->reference, class_of(parent));
            AUTO_FREE char *rest = steps;
            steps = must_format("%s%s", step, rest);
        }
        bool is_root = parent == &census->nodes.items[parent->parent];
        AUTO_FREE char *start = start_of_name(heap, parent, is_root, node->reference.way);
        if (start)
            return must_format("%s%s", start, steps);
        node = parent;
    }
    return NULL;
}

static bool read_aspect(struct python_heap *heap, uint64_t object, const struct python_shape *shape,
                        enum python_aspect aspect, struct lock *lock)
{
    enum wait_kind wait = shape->wrapper ? shape->wrapper->wait : WAIT_NONE;
    if (aspect == ASPECT_MUTEX) {
        *lock = (struct lock){object + PYTHON_OBJECT_MUTEX_OFFSET, .kind = LOCK_FUTEX};
        return heap->reader.layout->is_free_threaded;
    }
    if (aspect == ASPECT_CONDITION) {
        *lock = (struct lock){object, LOCK_OTHER, .word_size = 1};
        return wait == WAIT_CONDITION;
    }
    *lock = (struct lock){object, .kind = LOCK_SEMAPHORE};
    return wait == WAIT_SEMAPHORE || python_read_lock_as(&heap->reader, object, shape->lock, lock);
}

bool python_read_aspect(struct python_heap *heap, uint64_t object, enum python_aspect aspect, struct lock *lock)
{
    return read_aspect(heap, object, python_shape_of(heap, object), aspect, lock);
}

void python_census_list(struct python_heap *heap, const struct python_census *census, const struct map *met,
                        lock_list *locks)
{
    ARRAY_EACH(node, &census->nodes) {
        for (enum python_aspect aspect = 0; node->shape && aspect < ASPECT_COUNT; aspect++) {
            struct lock lock;
            if (!read_aspect(heap, node->reference.target, node->shape, aspect, &lock) ||
                (aspect == ASPECT_MUTEX && !node->is_mutex_taken && !(met && map_get(met, lock.runtime_address))))
                continue;
            AUTO_FREE char *name = name_of(heap, census, node);
            if (!name)
                continue;
            AUTO_FREE char *printable = text_printable(name);
            lock.name = must_format("%s%s", python_aspect_prefixes[aspect], printable);
            ARRAY_PUSH(locks, lock);
        }
    }
}
