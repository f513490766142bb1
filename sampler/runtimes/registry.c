/* Every runtime that perfspy can read. */
#include "sampler/runtimes/python/python.h"

const struct runtime *const runtimes[RUNTIME_COUNT] = {
    [RUNTIME_PYTHON] = &python_runtime,
};
