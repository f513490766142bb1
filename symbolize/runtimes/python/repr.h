/* What repr() would give for an object of a common built-in type, without running any code in its process. */
#pragma once

#include "symbolize/runtimes/python/objects.h"

enum {
    PYTHON_REPR_MAX_SIZE = 200, /* In bytes, before the "..." that marks a cut. */
    PYTHON_REPR_MAX_DEPTH = 6,
};

/* "<TYPE at 0xADDRESS>" for other types. The caller frees it. */
char *python_repr(struct python_reader *reader, uint64_t object);
