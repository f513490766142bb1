/* The frames of a suspended coroutine: its own, then those of the coroutine that it awaits, and so on. */
#pragma once

#include "symbolize/runtimes/python/asyncio/view.h"

struct coroutine_frame {
    uint64_t address;
    uint64_t code; /* 0 for a coroutine that has no Python frame, such as Cython's. */
    uint64_t instruction;
    uint32_t bytecode_copy;
    uint64_t stack_top; /* The address after its last live slot, or 0 if it is running. */
};

typedef ARRAY(struct coroutine_frame) coroutine_frame_list;

enum coroutine_state {
    COROUTINE_NEW,
    COROUTINE_SUSPENDED,
    COROUTINE_RUNNING, /* Only its first frame can be found from here. */
    COROUTINE_FINISHED,
    COROUTINE_TOO_DEEP, /* It is suspended, and only its innermost frames are kept. */
};

/* Appends the frames, leaf first. */
enum coroutine_state coroutine_read(struct asyncio_view *view, uint64_t coroutine, coroutine_frame_list *frames);

/* How many slots of its variables and value stack are live. A huge frame has more than this says. */
uint32_t coroutine_frame_slot_count(struct asyncio_view *view, const struct coroutine_frame *frame);

/* What is in that slot of the frame's variables, or in the cell there. */
uint64_t coroutine_frame_variable(struct asyncio_view *view, const struct coroutine_frame *frame, uint32_t slot);

/* Whether the frame has the object in a variable, or is in its `async with` block. */
bool coroutine_frame_holds(struct asyncio_view *view, const struct coroutine_frame *frame, uint64_t object);
