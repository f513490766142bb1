/* Turns the Python items of a capture into a profile's frames, with the native frames between them if wanted. */
#pragma once

#include "profile/edit/copier.h"
#include "sampler/event.h"
#include "symbolize/namer.h"

struct python_namer {
    struct namer *namer;
    struct map codes;    /* By fingerprint. */
    struct map plumbing; /* A function's name to 1 if it is shown, and 2 if not. */
    struct map builtins; /* By module id. */
};

void python_namer_deinit(struct python_namer *python);

/* Takes the bytes out of `copy`. */
void python_namer_add_code(struct python_namer *python, struct copied_code *copy);

/* See forget.h. The first is for the code that has not been added since that time. */
void python_namer_forget_code(struct python_namer *python, uint64_t before_ns);
void python_namer_forget_module(struct python_namer *python, const struct module *module);
void python_namer_renumber(struct python_namer *python, struct copier *copier);

/* Pushes the Python frames alone. */
void python_push_frames(struct python_namer *python, const struct capture *capture, struct stack_builder *builder);

/* Pushes both kinds in their true order, less the interpreter's plumbing. */
void python_push_mixed(struct python_namer *python, const struct capture *capture, const struct native_stack *native,
                       struct module *interpreter, struct stack_builder *builder);
