/* Reads Python objects out of a process. Any address may be stale or hostile, so every call can fail. */
#pragma once

#include <sys/types.h>

#include "symbolize/remote_cache.h"
#include "symbolize/runtimes/python/builds.h"
#include "symbolize/runtimes/python/interpreter.h"

enum {
    PYTHON_TYPE_NAME_SIZE = 64,
    PYTHON_MAX_BASES = 16,
    PYTHON_MAX_MODULES = 1 << 15,
};

/* Of tp_flags, in every version. */
#define PYTHON_FLAG_HEAP_TYPE (UINT64_C(1) << 9)
#define PYTHON_FLAG_LIST_SUBCLASS (UINT64_C(1) << 25)
#define PYTHON_FLAG_TUPLE_SUBCLASS (UINT64_C(1) << 26)
#define PYTHON_FLAG_TEXT_SUBCLASS (UINT64_C(1) << 28)
#define PYTHON_FLAG_DICT_SUBCLASS (UINT64_C(1) << 29)
#define PYTHON_FLAG_TYPE_SUBCLASS (UINT64_C(1) << 31)

struct python_reader {
    const struct python_layout *layout;
    const struct python_object_layout *objects;
    pid_t tid;
    size_t bytes_left;          /* Bounds the work that a process can cause. Each read also costs a fixed amount. */
    struct remote_cache *cache; /* Unless NULL, reads go through it, and `tid` is not used. */
};

struct python_type {
    uint64_t address;
    uint64_t flags;
    char name[PYTHON_TYPE_NAME_SIZE];
};

struct python_text {
    void *characters; /* For the caller to free. */
    size_t length;    /* In characters. */
    unsigned width;
};

struct python_int {
    ARRAY(uint32_t) digits; /* Lowest first, of int_digit_bits each. For the caller to free. */
    bool is_negative;
};

struct python_reader python_reader_for(const struct python_interpreter *interpreter, pid_t tid);

bool python_read(struct python_reader *reader, uint64_t address, void *buffer, size_t size);

/* These give 0 for what cannot be read. */
uint64_t python_read_word(struct python_reader *reader, uint64_t address);
uint32_t python_read_u32(struct python_reader *reader, uint64_t address);

/* The main PyInterpreterState, or 0. `runtime_address` is where _PyRuntime is. */
uint64_t python_main_interpreter(struct python_reader *reader, uint64_t runtime_address);

/* Cuts a longer one short. Fails for an empty one. */
bool python_read_c_string(struct python_reader *reader, uint64_t address, char *text, size_t size);

bool python_read_type(struct python_reader *reader, uint64_t object, struct python_type *type);

/* Whether it is the built-in type of that name, and not a class that is called the same. */
bool python_type_is(const struct python_type *type, const char *name);
bool python_object_is(struct python_reader *reader, uint64_t object, const char *type_name);

/* Whether the type, or one that it inherits its layout from, has that tp_name. A class's is without its module. */
bool python_type_inherits(struct python_reader *reader, uint64_t type, const char *name);
bool python_object_inherits(struct python_reader *reader, uint64_t object, const char *type_name);

/* These check that the object is a str, or an instance of a subclass. */
bool python_read_text(struct python_reader *reader, uint64_t object, size_t max_length, struct python_text *text);
char *python_read_name(struct python_reader *reader, uint64_t object); /* UTF-8 to free, or NULL. */

/* The name of a code object's function, without the scopes that it has from 3.11; or NULL. The caller frees it. */
char *python_code_name(struct python_reader *reader, uint64_t code);

/* Whether it is a str with that text, in UTF-8. */
bool python_text_is(struct python_reader *reader, uint64_t object, const char *text);

/* The object must be an int or a bool. Fails if it has more than `max_digits`. */
bool python_read_int(struct python_reader *reader, uint64_t object, size_t max_digits, struct python_int *number);

/* Fails unless the object is an int that fits. */
bool python_read_unsigned(struct python_reader *reader, uint64_t object, uint64_t *value);
