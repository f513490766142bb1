/* The runtimes that generate code, and what each needs for that code to have names and callers. */
#pragma once

#include "symbolize/elf_file.h"

enum jit {
    JIT_UNKNOWN,
    JIT_V8,
    JIT_JVM,
    JIT_DOTNET,
    JIT_ERLANG,
    JIT_PYTHON,
    JIT_COUNT
};

/* By the name of its binary. It does not look for Python. */
enum jit jit_recognise(const struct elf_file *file);

/* Each is a sentence or two. */
struct jit_advice {
    const char *for_names;      /* If there is no perf map. */
    const char *for_more_names; /* If there is one that does not cover the code. */
    const char *for_callers;
};

struct jit_advice jit_advice(enum jit jit);
