/* How large an object is, and what it refers to. The process runs on meanwhile. */
#pragma once

#include "sampler/runtimes/python/heap/kinds.h"

struct object_reference {
    uint64_t target;
    uint64_t attribute; /* The str that names it, or 0. */
    bool is_guessed;    /* It is a word of a struct that we do not know, and may be no reference. */
};

enum contents_outcome {
    CONTENTS_READ,
    CONTENTS_CHANGED,
    CONTENTS_UNREADABLE
};

struct object_contents {
    struct python_reader *reader;
    uint64_t max_size; /* No object of this process can be larger. */
    ARRAY(struct object_reference) references;
    uint64_t attribute_dict; /* The object's own dict, or 0. Its values are among the references, by name. */
};

/* The bytes from its address to its end. */
uint64_t object_inline_size(struct python_reader *reader, const struct object_kind *kind, uint64_t object);

/* With its prefix and the buffers that are its alone, much as sys.getsizeof() counts. */
uint64_t object_size(struct python_reader *reader, const struct object_kind *kind, uint64_t object);

static inline bool object_kind_has_references(const struct object_kind *kind)
{
    return kind->has_unknown_members || kind->has_attributes ||
           (kind->form >= OBJECT_TUPLE && kind->form <= OBJECT_SET);
}

/* Replaces the references with those of that object. */
enum contents_outcome object_contents_read(struct object_contents *contents, const struct object_kind *kind,
                                           uint64_t object);

/* From 3.11, for a coroutine too. */
bool generator_has_finished(struct python_reader *reader, uint64_t generator);
