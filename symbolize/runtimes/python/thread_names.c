#include "symbolize/runtimes/python/thread_names.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"

enum {
    MAX_THREADS = 1 << 16,
    MAX_ATTRIBUTES = 1024,
};

struct search {
    struct python_reader reader;
    struct map key_names; /* A key's address to its text. All threads share their keys, so each is read once. */
    python_dict_item_list items;
};

static const char *key_name(struct search *search, uint64_t key)
{
    char *name = map_get_pointer(&search->key_names, key);
    if (!name) {
        name = python_read_name(&search->reader, key) ?: must_strdup("");
        map_put_pointer(&search->key_names, key, name);
    }
    return name;
}

/* The value of that key among the items that were read last, or 0. */
static uint64_t value_of(struct search *search, const char *name)
{
    const struct python_dict_item *found =
        ARRAY_FIND(item, &search->items, strcmp(key_name(search, item->key), name) == 0);
    return found ? found->value : 0;
}

static uint64_t attribute_of(struct search *search, uint64_t object, const char *name)
{
    search->items.count = 0;
    python_read_attributes(&search->reader, object, MAX_ATTRIBUTES, &search->items);
    return value_of(search, name);
}

/* `entry` is one of threading._active: a thread's id and its Thread. */
static void add_thread(struct search *search, const struct python_dict_item *entry, runtime_thread_name_list *names)
{
    struct python_reader *reader = &search->reader;
    uint64_t thread_id, inner_tid;
    if (!python_read_unsigned(reader, entry->key, &thread_id))
        return;
    uint64_t name_object = attribute_of(search, entry->value, "_name");
    AUTO_FREE char *name = python_read_name(reader, name_object);
    if (!python_read_unsigned(reader, value_of(search, "_native_id"), &inner_tid) || inner_tid > INT32_MAX)
        inner_tid = 0;

    /* If the thread was renamed or has ended meanwhile, the memory that we read may have been another object's. */
    uint64_t own_id;
    if (name && attribute_of(search, entry->value, "_name") == name_object &&
        python_read_unsigned(reader, value_of(search, "_ident"), &own_id) && own_id == thread_id)
        ARRAY_PUSH(names, (struct runtime_thread_name){thread_id, (pid_t)inner_tid, TAKE_POINTER(name)});
}

void python_read_thread_names(const struct python_interpreter *interpreter, pid_t tid, uint64_t runtime_address,
                              runtime_thread_name_list *names)
{
    struct search search = {.reader = python_reader_for(interpreter, tid)};
    struct python_reader *reader = &search.reader;
    uint64_t main_interpreter = python_main_interpreter(reader, runtime_address);
    uint64_t modules = python_read_word(reader, main_interpreter + interpreter->interpreter_modules);
    python_read_dict(reader, modules, PYTHON_MAX_MODULES, &search.items);
    uint64_t active = attribute_of(&search, value_of(&search, "threading"), "_active");

    AUTO_FREE python_dict_item_list threads = {0};
    python_read_dict(reader, active, MAX_THREADS, &threads);
    ARRAY_EACH(entry, &threads)
        add_thread(&search, entry, names);

    free(search.items.items);
    MAP_FREE(&search.key_names, free);
}
