/* CPython as a runtime. */
#pragma once

#include "sampler/runtime.h"
#include "symbolize/runtimes/python/interpreter.h"

extern const struct runtime python_runtime;

static inline const struct python_interpreter *python_interpreter_of(const struct runtime_instance *instance)
{
    return instance->binary->details;
}

/* Where _PyRuntime is. */
static inline uint64_t python_runtime_address(const struct runtime_instance *instance)
{
    return python_interpreter_of(instance)->runtime_elf_address + instance->load_bias;
}
