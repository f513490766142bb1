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

/* The value of a str key, or of one of an instance's own attributes; or 0. They read the keys one by one. */
uint64_t python_dict_value(struct python_reader *reader, uint64_t dict, const char *key);
uint64_t python_read_attribute(struct python_reader *reader, uint64_t object, const char *name);
