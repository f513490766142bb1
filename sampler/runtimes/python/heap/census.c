/* Counts a running CPython's objects from outside. References are followed breadth first from every module's globals at
 * once, so an object that several keep alive goes to the nearest. Then come the variables of frames and coroutines,
 * and last whatever a sweep of the heap found and none of those led to. */
#include <sys/param.h>

#include "base/memory.h"
#include "sampler/runtimes/python/heap/contents.h"
#include "sampler/runtimes/python/heap/owner_tree.h"
#include "sampler/runtimes/python/heap/sweep.h"
#include "sampler/runtimes/python/python.h"
#include "symbolize/runtimes/python/locals.h"
#include "symbolize/runtimes/python/locks/frames.h"

#define MODULES_OWNER "[modules]"

enum {
    MAX_CACHED_BLOCKS = 16384,
    MAX_INTERPRETERS = 1 << 10,
    MAX_THREADS = 1 << 16,
    MAX_FRAMES = 1 << 14,
    MAX_GLOBALS = 1 << 22,
    SPARE_BYTES = 64 << 20,    /* For what the heap gains meanwhile. */
    READING_PER_BYTE = 1 << 11 /* In a reader's units. Only a heap that is corrupt takes more. */
};

/* An object whose references are yet to be followed. */
struct pending {
    uint64_t object;
    uint32_t node;
};

struct python_module {
    uint64_t name, globals;
};

struct counter {
    struct census *census;
    struct remote_cache cache;
    struct object_kinds kinds;
    struct object_contents contents;
    struct owner_tree tree;
    struct address_set counted;
    ARRAY(struct pending) pending;
    address_list coroutines; /* Counted, but not yet followed. */
    ARRAY(struct python_module) modules;
    uint32_t no_owner; /* Its node, plus one, once the rest are done. */
};

static void limit_cache(struct counter *counter)
{
    if (counter->cache.blocks.count > MAX_CACHED_BLOCKS)
        remote_cache_empty(&counter->cache);
}

static struct object_kind *find_kind(struct counter *counter, struct object_reference reference)
{
    struct object_kind *kind = object_kind_at(&counter->kinds, reference.target);
    if (kind || reference.is_guessed)
        return kind;
    /* It may be newer than our copy of its memory. */
    remote_cache_forget(&counter->cache, reference.target, PYTHON_MAX_HEADER_WORDS * sizeof(uint64_t));
    kind = object_kind_at(&counter->kinds, reference.target);
    counter->census->changed_count += !kind && !counter->no_owner;
    return kind;
}

/* Counts the object, unless it has been. Returns whether it did. */
static bool count(struct counter *counter, struct object_reference reference, uint32_t parent, bool follows)
{
    if (address_set_has(&counter->counted, reference.target))
        return false;
    limit_cache(counter);
    struct object_kind *kind = find_kind(counter, reference);
    if (!kind)
        return false;
    struct python_reader *reader = &counter->kinds.reader;
    uint64_t size = object_size(reader, kind, reference.target);
    /* An array of zeros may be far larger than the pages that it has touched. */
    if (size > (kind->form == OBJECT_NDARRAY || kind->form == OBJECT_BYTES ? UINT64_C(1) << 42
                                                                           : counter->contents.max_size) ||
        (reference.is_guessed && size > (1 << 20) && !object_is_credible(reader, kind, reference.target))) {
        counter->census->changed_count += !reference.is_guessed && !counter->no_owner;
        return false;
    }
    address_set_add(&counter->counted, reference.target);
    uint32_t id = follows ? owner_tree_step(&counter->tree, parent, reference.attribute, kind) : parent;
    struct owner_node *node = &counter->tree.nodes.items[id];
    node->count++, node->bytes += size;
    kind->count++, kind->bytes += size;
    /* Some global of the event loop or of `threading` leads to every task, and is no cause of what a task keeps. */
    if (follows && kind->is_coroutine && !counter->no_owner)
        ARRAY_PUSH(&counter->coroutines, reference.target);
    else if (follows && object_kind_has_references(kind))
        ARRAY_PUSH(&counter->pending, (struct pending){reference.target, id});
    return true;
}

static void follow_once(struct counter *counter, struct pending pending)
{
    struct object_contents *contents = &counter->contents;
    const struct object_kind *kind = find_kind(counter, (struct object_reference){.target = pending.object});
    if (!kind)
        return;
    enum contents_outcome outcome = object_contents_read(contents, kind, pending.object);
    counter->census->changed_count += outcome == CONTENTS_CHANGED && !counter->no_owner;
    counter->census->unreadable_count += outcome == CONTENTS_UNREADABLE && !counter->no_owner;
    if (contents->attribute_dict)
        count(counter, (struct object_reference){.target = contents->attribute_dict}, pending.node, false);
    ARRAY_EACH(reference, &contents->references) {
        count(counter, *reference, pending.node, true);
    }
}

/* References that lead nowhere may be from a stale copy, and have hidden the true ones. */
static void follow(struct counter *counter, struct pending pending)
{
    uint64_t changed_before = counter->census->changed_count;
    follow_once(counter, pending);
    if (counter->census->changed_count == changed_before)
        return;
    counter->census->changed_count = changed_before;
    remote_cache_empty(&counter->cache);
    follow_once(counter, pending);
}

static void follow_all(struct counter *counter)
{
    while (counter->pending.count) {
        AUTO_FREE __typeof__(counter->pending) level = TAKE_VALUE(counter->pending, (__typeof__(counter->pending)){0});
        ARRAY_EACH(pending, &level) {
            follow(counter, *pending);
        }
        limit_cache(counter);
    }
}

/* Modules are no one's, so that a way never leads through one to its globals. */
static void list_modules(struct counter *counter, uint64_t modules, uint32_t node)
{
    struct python_reader *reader = &counter->kinds.reader;
    AUTO_FREE python_dict_item_list items = {0};
    counter->census->unreadable_count += !python_read_dict(reader, modules, MAX_GLOBALS, &items);
    struct python_module script = {0};
    ARRAY_EACH(item, &items) {
        struct python_module module = {item->key, python_find_attributes(reader, item->value).dict};
        if (!module.globals || !python_object_inherits(reader, item->value, "module") ||
            !count(counter, (struct object_reference){.target = item->value}, node, false))
            continue;
        count(counter, (struct object_reference){.target = module.globals}, node, false);
        if (python_text_is(reader, item->key, "__main__"))
            script = module;
        else
            ARRAY_PUSH(&counter->modules, module);
    }
    /* The others are in the order in which their imports ended. So a module that defines a thing comes before those
     * that import it, and gets to name it. */
    if (script.globals)
        ARRAY_PUSH(&counter->modules, script);
}

static void add_owners(struct counter *counter, const char *scope, const char *joint,
                       const python_dict_item_list *variables)
{
    ARRAY_EACH(variable, variables) {
        if (address_set_has(&counter->counted, variable->value))
            continue;
        AUTO_FREE char *name = python_read_name(&counter->kinds.reader, variable->key);
        AUTO_FREE char *owner = must_format("%s%s%s", scope ?: "?", joint, name ?: "?");
        count(counter, (struct object_reference){.target = variable->value},
              owner_tree_add_owner(&counter->tree, owner), true);
    }
}

static void add_globals(struct counter *counter, const struct python_module *module, uint32_t modules_node)
{
    AUTO_FREE python_dict_item_list globals = {0};
    counter->census->unreadable_count +=
        !python_read_dict(&counter->kinds.reader, module->globals, MAX_GLOBALS, &globals);
    AUTO_FREE char *name = python_read_name(&counter->kinds.reader, module->name);
    add_owners(counter, name, ".", &globals);
    ARRAY_EACH(global, &globals) {
        count(counter, (struct object_reference){.target = global->key}, modules_node, false);
    }
}

/* Returns the function's name, for the caller to free; or NULL. */
static char *add_variables(struct counter *counter, uint64_t frame)
{
    struct python_reader *reader = &counter->kinds.reader;
    char *function = python_read_name(
        reader, python_read_word(reader, python_frame_code(reader, frame) + reader->layout->code_name));
    AUTO_FREE python_dict_item_list variables = {0};
    python_read_frame_variables(reader, frame, &variables);
    add_owners(counter, function, "().", &variables);
    return function;
}

static void add_frames(struct counter *counter, uint64_t interpreter)
{
    struct python_reader *reader = &counter->kinds.reader;
    uint64_t thread = python_read_word(reader, interpreter + reader->layout->interpreter_threads);
    for (int i = 0; thread && i < MAX_THREADS;
         i++, thread = python_read_word(reader, thread + reader->layout->thread_next)) {
        remote_cache_empty(&counter->cache);
        AUTO_FREE address_list frames = {0};
        for (uint64_t frame = python_top_frame(reader, thread); frame && frames.count < MAX_FRAMES;
             frame = python_calling_frame(reader, frame))
            ARRAY_PUSH(&frames, frame);
        /* A caller keeps what it passes on, and for longer. */
        while (frames.count)
            free(add_variables(counter, frames.items[--frames.count]));
    }
}

/* 0 if it has finished. */
static uint64_t frame_of_coroutine(struct python_reader *reader, uint64_t coroutine)
{
    uint64_t place = coroutine + reader->objects->generator_frame;
    if (reader->layout->minor <= 10)
        return python_read_word(reader, place);
    return generator_has_finished(reader, coroutine) ? 0 : place;
}

/* Each round finds the coroutines that those of the last one await. */
static void add_coroutines(struct counter *counter)
{
    while (counter->coroutines.count) {
        AUTO_FREE address_list round = TAKE_VALUE(counter->coroutines, (address_list){0});
        ARRAY_EACH(coroutine, &round) {
            uint64_t frame = frame_of_coroutine(&counter->kinds.reader, *coroutine);
            if (!frame)
                continue;
            AUTO_FREE char *function = add_variables(counter, frame);
            AUTO_FREE char *owner = must_format("%s()", function ?: "?");
            ARRAY_PUSH(&counter->pending, (struct pending){*coroutine, owner_tree_add_owner(&counter->tree, owner)});
        }
        follow_all(counter);
    }
}

static void add_unowned(void *context, uint64_t object)
{
    struct counter *counter = context;
    if (address_set_has(&counter->counted, object))
        return;
    limit_cache(counter);
    const struct object_kind *kind = object_kind_at(&counter->kinds, object);
    if (kind && object_is_credible(&counter->kinds.reader, kind, object))
        count(counter, (struct object_reference){.target = object, .is_guessed = true}, counter->no_owner - 1, true);
}

static void add_owned(struct counter *counter, const struct runtime_instance *instance)
{
    struct python_reader *reader = &counter->kinds.reader;
    AUTO_FREE address_list interpreters = {0};
    for (uint64_t next =
             python_read_word(reader, python_runtime_address(instance) + reader->layout->runtime_interpreters);
         next && interpreters.count < MAX_INTERPRETERS;
         next = python_read_word(reader, next + reader->layout->interpreter_next))
        ARRAY_PUSH(&interpreters, next);
    uint32_t modules_node = owner_tree_add_owner(&counter->tree, MODULES_OWNER);
    ARRAY_EACH(interpreter, &interpreters) {
        list_modules(counter,
                     python_read_word(reader, *interpreter + python_interpreter_of(instance)->interpreter_modules),
                     modules_node);
    }
    ARRAY_EACH(module, &counter->modules) {
        add_globals(counter, module, modules_node);
    }
    follow_all(counter);
    ARRAY_EACH(interpreter, &interpreters) {
        add_frames(counter, *interpreter);
    }
    follow_all(counter);
    add_coroutines(counter);
}

static void finish(struct counter *counter)
{
    MAP_EACH(entry, &counter->kinds.by_type) {
        const struct object_kind *kind = entry->pointer;
        AUTO_FREE char *full_name = kind->count ? object_kind_full_name(&counter->kinds, kind) : NULL;
        if (full_name)
            census_add_type(counter->census, kind->name, full_name, kind->count, kind->bytes);
    }
    owner_tree_finish(&counter->tree);
    object_kinds_deinit(&counter->kinds);
    remote_cache_deinit(&counter->cache);
    address_set_deinit(&counter->counted);
    free(counter->contents.references.items);
    free(counter->modules.items);
}

struct error *python_take_census(const struct runtime_instance *instance, pid_t tid, struct census *census)
{
    struct counter counter = {.census = census, .cache.tid = tid};
    struct python_reader *reader = &counter.kinds.reader;
    *reader = python_reader_for(python_interpreter_of(instance), tid);
    reader->cache = &counter.cache;
    reader->bytes_left = SIZE_MAX;
    /* It comes first, so that what is made while we follow references is not taken to have no owner. */
    CLEANUP(address_set_deinit) struct address_set swept = {0};
    uint64_t max_size = 2 * object_sweep(&counter.kinds, tid, &swept) + SPARE_BYTES;
    remote_cache_empty(&counter.cache);
    reader->bytes_left = max_size * READING_PER_BYTE;
    counter.contents = (struct object_contents){.reader = reader, .max_size = max_size};
    counter.tree = (struct owner_tree){.census = census, .reader = reader};

    add_owned(&counter, instance);
    counter.no_owner = owner_tree_add_owner(&counter.tree, CENSUS_NO_OWNER) + 1;
    address_set_each(&swept, add_unowned, &counter);
    follow_all(&counter);

    remote_cache_empty(&counter.cache);
    bool is_cut = reader->bytes_left < max_size, has_modules = counter.modules.count;
    bool has_gone =
        !is_cut && !python_read_word(reader, python_runtime_address(instance) + reader->layout->runtime_interpreters);
    finish(&counter);
    if (has_gone || !has_modules)
        return error_new(has_modules ? "it ended meanwhile" : "its interpreter has not started, or has ended");
    return is_cut ? error_new("its heap makes no sense, and may be corrupt") : NULL;
}
