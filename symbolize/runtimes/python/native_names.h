/* What the interpreter's own native functions are, for showing them between Python frames. */
#pragma once

#include "base/interner.h"
#include "base/map.h"
#include "symbolize/elf_file.h"

/* Whether a function of that name only starts the interpreter, evaluates bytecode or passes a call on. */
bool python_is_plumbing(const char *function);

/* Whether a function of that name runs a garbage collection. */
bool python_is_collector(const char *function);

/* Whether the binary is named as an extension module is. */
bool python_is_extension(const char *path);

/* A stripped interpreter or extension still has the tables that give its functions and methods their Python names. */
struct python_builtins {
    struct map by_address; /* A function's ELF address to its name's id plus one. */
    struct interner names;
};

void python_builtins_init(struct python_builtins *builtins, const struct elf_file *file);
void python_builtins_deinit(struct python_builtins *builtins);

/* The Python name, such as "sorted", of the function that starts at that address; or NULL. */
const char *python_builtins_find(const struct python_builtins *builtins, uint64_t elf_address);
