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

/* Where an object keeps its attributes. It has a dict, or from 3.11 perhaps only values for keys that its class has. */
struct python_attribute_store {
    uint64_t dict;
    uint64_t keys, values;
};

struct python_attribute_store python_find_attributes(struct python_reader *reader, uint64_t object);

/* The bytes of a dict's table. With `values`, the keys are shared, and only those count. */
uint64_t python_table_size(struct python_reader *reader, uint64_t keys, uint64_t values);

/* The value of a str key, or of one of an instance's own attributes; or 0. They read the keys one by one. */
uint64_t python_dict_value(struct python_reader *reader, uint64_t dict, const char *key);
uint64_t python_read_attribute(struct python_reader *reader, uint64_t object, const char *name);
