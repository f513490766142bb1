#include "symbolize/runtimes/python/modules.h"

#include "base/clock.h"
#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"

uint64_t python_find_module(struct python_module_search *search, const struct python_interpreter *interpreter,
                            struct python_reader *reader, uint64_t runtime_address, const char *name)
{
    uint64_t main_interpreter = python_main_interpreter(reader, runtime_address);
    uint64_t modules = python_read_word(reader, main_interpreter + interpreter->interpreter_modules);
    uint64_t count = python_read_word(reader, modules + reader->objects->dict_used);
    /* An import may have changed the dict while it was read, or put the name where another was. So what was ruled out
     * is looked at once more, a second later. */
    bool is_recheck = search->recheck_ns && clock_now_ns() >= search->recheck_ns;
    if (is_recheck) {
        map_deinit(&search->other_keys);
        search->recheck_ns = 0;
    }
    if (count != search->module_count && !search->recheck_ns)
        search->recheck_ns = clock_now_ns() + NS_PER_S;
    AUTO_FREE python_dict_item_list items = {0};
    if ((count == search->module_count && !is_recheck) ||
        !python_read_dict(reader, modules, PYTHON_MAX_MODULES, &items))
        return 0;

    /* Only the keys that are still there are remembered, as a freed one's address is used again. */
    CLEANUP(map_deinit) struct map known = TAKE_VALUE(search->other_keys, (struct map){0});
    ARRAY_EACH(item, &items) {
        if (!map_get(&known, item->key) && python_text_is(reader, item->key, name))
            return item->value;
        map_put(&search->other_keys, item->key, true);
    }
    search->module_count = count;
    return 0;
}

void python_module_search_deinit(struct python_module_search *search)
{
    map_deinit(&search->other_keys);
}
