/* Tells a live object from other bytes, and knows of each type how its objects are laid out. */
#pragma once

#include "symbolize/runtimes/python/objects.h"

enum {
    PYTHON_MAX_HEADER_WORDS = 4
};

/* Where an object keeps more than its fixed part. */
enum object_form {
    OBJECT_PLAIN,
    OBJECT_INT,
    OBJECT_TEXT,
    OBJECT_BYTES,
    OBJECT_TUPLE, /* object_kind_has_references() relies on the order from here to OBJECT_SET. */
    OBJECT_LIST,
    OBJECT_DICT,
    OBJECT_SET,
    OBJECT_DEQUE,
    OBJECT_BYTEARRAY,
    OBJECT_ARRAY,
    OBJECT_NDARRAY,
    OBJECT_GENERATOR, /* From 3.11, as is the next. */
    OBJECT_FRAME,
    OBJECT_CLASS,
    OBJECT_WEAK_REFERENCE,
};

struct object_kind {
    uint64_t type;
    uint32_t number; /* From 0, in the order in which they were met. */
    char name[PYTHON_TYPE_NAME_SIZE];
    enum object_form form;
    uint64_t basic_size, item_size;
    uint32_t prefix_size; /* What is allocated in front of an object. */
    bool is_class;        /* It was made at run time. */
    bool is_collected, has_attributes, is_coroutine;
    bool has_unknown_members; /* Its fixed part may point to objects. */
    uint64_t count, bytes;    /* For the census to fill in. */
};

/* Set `reader`, and leave the rest zero. */
struct object_kinds {
    struct python_reader reader;
    struct map by_type;
};

/* The kind of the object that begins with these words, or NULL if they are not a live object's. */
struct object_kind *object_kind_of_header(struct object_kinds *kinds, const uint64_t *words);
struct object_kind *object_kind_at(struct object_kinds *kinds, uint64_t address);

/* With its module, for the caller to free. */
char *object_kind_full_name(struct object_kinds *kinds, const struct object_kind *kind);

void object_kinds_deinit(struct object_kinds *kinds);
