/* The runtimes that generate code: how to unwind through that code, and what the user can do to get its names. */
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

struct jit_traits {
    const char *binaries[5]; /* Globs for the file that holds the compiler. This and the next list end with NULL. */

    /* For an interpreter that is the only caller of its generated code: how the names of the calling functions begin.
     */
    const char *evaluators[4];

    /* Advice for the user, a sentence or two each. NULL where there is none for this runtime in particular. */
    const char *for_names;      /* If there is no perf map. */
    const char *for_more_names; /* If there is one that does not cover the code. */
    const char *for_callers;
    const char *callers_flag;  /* What its command line must have for those, if that is known. */
    bool keeps_frame_pointers; /* With no flag, all its code that makes a call sets one. */
};

const struct jit_traits *jit_traits(enum jit jit);

/* By the name of its binary. An interpreter is recognised by its runtime instead: see `struct address_space`. */
enum jit jit_recognise(const struct elf_file *file);
