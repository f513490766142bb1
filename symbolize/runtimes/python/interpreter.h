/* Recognises CPython in a binary, whatever that is called and whether or not it is stripped. */
#pragma once

#include "symbolize/elf_file.h"
#include "symbolize/runtimes/python/layout.h"

struct python_object_layout;

enum python_support {
    PYTHON_ABSENT,
    PYTHON_UNSUPPORTED, /* It is CPython, but we have no layout for it. */
    PYTHON_SUPPORTED
};

struct python_interpreter {
    char version[32];             /* For messages: "3.12.4", "3.9", "3.14.0t", "older than 3.8". */
    uint64_t runtime_elf_address; /* Of _PyRuntime. */
    struct python_layout layout;
    const struct python_object_layout *objects; /* It points into the static table of builds. */
    uint32_t interpreter_modules;               /* The offset of sys.modules, which patch releases can move. */
    uint32_t thread_size;                       /* From 3.13: that of a PyThreadState, which they can change too. */
};

/* Reads only the file, and is cheap for one that is not CPython. `version` is set unless that is absent. */
enum python_support python_recognise(const struct elf_file *file, struct python_interpreter *interpreter);

/* The versions that there are layouts for, as "3.8 to 3.15". */
const char *python_supported_versions(void);
