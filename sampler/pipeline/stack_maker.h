/* Makes a profile's stack out of a capture: native frames, interpreted frames and kernel frames. */
#pragma once

#include "sampler/options.h"
#include "sampler/pipeline/process_image.h"
#include "symbolize/names/kernel_symbols.h"

struct stack_maker {
    struct unwinder unwinder;
    struct namer namer;
    void *runtime_frames[RUNTIME_COUNT]; /* See struct runtime. */
    struct kernel_symbols *kernel_symbols;
    bool wants_native_frames;
};

/* Whether or not this fails, stack_maker_deinit() releases what there is. The maker must not move. */
MUST_CHECK struct error *stack_maker_init(struct stack_maker *maker, struct profile *profile,
                                          const struct stack_choices *options, upkeep *clients);
void stack_maker_deinit(struct stack_maker *maker);

/* Takes the bytes out of `code`. */
void stack_maker_add_code(struct stack_maker *maker, struct copied_code *code, uint64_t now_ns);

struct made_stack stack_maker_make(struct stack_maker *maker, struct process_image *image, const struct event *event);
