/* Reads the items of a dict, and the attributes of an instance, however the version stores them. */
#pragma once

#include "symbolize/runtimes/python/objects.h"

struct python_dict_item {
    uint64_t key, value; /* The addresses of objects. */
};

typedef ARRAY(struct python_dict_item) python_dict_item_list;

/* These append the items in the first `max_entries` slots, some of which deleted items may have left empty. */
bool python_read_dict(struct python_reader *reader, uint64_t dict, size_t max_entries, python_dict_item_list *items);
bool python_read_attributes(struct python_reader *reader, uint64_t object, size_t max_entries,
                            python_dict_item_list *items);
