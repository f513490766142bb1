/* Turns addresses into a profile's frames, looking each one up only once. */
#pragma once

#include "profile/profile.h"
#include "symbolize/advice.h"
#include "symbolize/jit/unwritten.h"
#include "symbolize/unwind/unwinder.h"

/* Set `profile`, and leave the rest zero. */
struct namer {
    struct profile *profile;
    ARRAY(struct map)
    sites; /* For each module id: from an ELF address, and whether it is brief, to a packed `union site`. */
    ARRAY(uint32_t) site_frames;
    ARRAY(uint8_t) site_layers; /* The enum code_layer of each of those. */
    struct advisor advisor;
    bool can_name_later; /* The profile's frames keep their ids, and may yet be changed when the recording ends. */
    struct unwritten unwritten;
};

/* A stack that grows from its root. */
struct stack_builder {
    const struct address_space *space; /* Of the process whose stack it is. */
    uint64_t ts_ns;                    /* When the stack was captured. */
    bool is_runtime_brief;             /* Frames in the interpreter and the C library get no lines or inlined calls. */
    uint32_t stack;
    bool has_unnamed;
    uint32_t layered_stack; /* The last one whose leaf was a layer of a function, */
    enum code_layer layer;  /* and which layer that was. */
};

void namer_deinit(struct namer *namer);

/* For a module that is about to be closed. */
void namer_forget_module(struct namer *namer, const struct module *module);

/* For a profile whose ids have changed. */
void namer_forget_frames(struct namer *namer);

/* Each of these adds callees to the stack. */
void namer_push_marker(struct namer *namer, const char *name, struct stack_builder *builder);
void namer_push_kernel(struct namer *namer, const char *name_or_null, struct stack_builder *builder);
void namer_push_native(struct namer *namer, const struct native_frame *frame, struct stack_builder *builder);

/* For a frame in no module: the function that a code namer says it is in, or NULL. */
const char *namer_generated_name(const struct native_frame *frame, const struct stack_builder *builder);

struct site_frames {
    const uint32_t *ids; /* The function, then those inlined there. They last until the next call. */
    size_t count;
    bool is_unnamed;
};

/* For a frame that is in a module. */
struct site_frames namer_frames_at(struct namer *namer, const struct native_frame *frame);
