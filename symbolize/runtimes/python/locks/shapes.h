/* What a search for locks needs to know of each Python type, read once for all its instances. */
#pragma once

#include "base/map.h"
#include "profile/wakes.h"
#include "symbolize/runtimes/python/locks/lock_objects.h"

enum python_form {
    FORM_OPAQUE, /* Nothing in it leads to a lock. */
    FORM_PLAIN,  /* It has only attributes. */
    FORM_LOCK,
    FORM_MODULE,
    FORM_CLASS,
    FORM_FUNCTION,
    FORM_METHOD,
    FORM_TUPLE,
    FORM_LIST,
    FORM_SET,
    FORM_DICT,
};

/* A class of the standard library that is built on a lock. */
struct python_wrapper {
    const char *module, *name;
    /* The attribute that leads to the lock which users mean by the object's own name; or NULL. */
    const char *core;
    enum wait_kind wait; /* Unless WAIT_NONE, threads wait for the object itself. */
};

struct python_slot {
    uint64_t offset;
    uint64_t name; /* The address of a C string. */
};

struct python_shape {
    uint64_t type;
    enum python_form form;
    char name[PYTHON_TYPE_NAME_SIZE]; /* Without its module. */
    bool is_class_of_program;         /* Its name says what its attributes are for, as that of a Queue would not. */
    bool has_attributes, is_thread;
    struct python_lock_type lock;
    const struct python_wrapper *wrapper; /* Or NULL. */
    ARRAY(struct python_slot) slots;
    uint64_t bases[PYTHON_MAX_BASES]; /* The type itself, those that it inherits from, and then zeros. */
};

bool python_shape_derives_from(const struct python_shape *shape, uint64_t type);

/* The objects of one process, for the length of one search. */
struct python_heap {
    struct python_reader reader;
    struct remote_cache cache;
    struct map shapes; /* By type. */
    uint64_t interpreter, modules;
};

/* An interpreter in a process. */
struct python_place {
    const struct python_interpreter *interpreter;
    pid_t tid;                /* Any live thread. */
    uint64_t runtime_address; /* Of _PyRuntime. */
};

/* It must not be moved afterwards. */
void python_heap_init(struct python_heap *heap, struct python_place place);
void python_heap_deinit(struct python_heap *heap);

/* Never NULL: what cannot be read is FORM_OPAQUE. It lasts as long as the heap. */
const struct python_shape *python_shape_of(struct python_heap *heap, uint64_t object);
const struct python_shape *python_shape_of_type(struct python_heap *heap, uint64_t type);
