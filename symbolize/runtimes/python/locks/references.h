/* The ways from one Python object, or one frame, to others, and how source code would spell each. */
#pragma once

#include "symbolize/runtimes/python/locks/frames.h"
#include "symbolize/runtimes/python/locks/shapes.h"

/* Each says what a reference's `label` is. */
enum python_way {
    BY_ATTRIBUTE, /* A str. */
    BY_SLOT,      /* A C string. */
    BY_VARIABLE,  /* A str. */
    BY_INDEX,     /* The index. */
    BY_KEY,       /* The key; or 0 for a member of a set, or for a key itself. */
    BY_BINDING,   /* Nothing: it leads from a method to its object. */
};

struct python_reference {
    uint64_t target, label;
    enum python_way way;
    bool is_core; /* See `core` in struct python_wrapper. */
};

typedef ARRAY(struct python_reference) python_reference_list;

/* These append. Of a larger container, the first gives only `max_items`, and returns false. */
bool python_list_references(struct python_heap *heap, uint64_t object, size_t max_items,
                            python_reference_list *references);
void python_list_frame_references(struct python_heap *heap, uint64_t frame, python_reference_list *references);

/* The attributes that an instance of the class has from it and its bases. */
void python_list_inherited(struct python_heap *heap, uint64_t type, python_reference_list *references);

/* ".lock" or "[3]", for the caller to free. Any key is "[*]", as keys are the program's data, which may be private.
 * `type` is the class whose attribute it is, or 0: its "_Pool__lock" is spelled ".__lock". */
char *python_spell_reference(struct python_heap *heap, const struct python_reference *reference, uint64_t type);
