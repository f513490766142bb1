/* Turns the Python items of a capture into a profile's frames. See struct runtime for what each call promises. */
#pragma once

#include "sampler/event.h"

void *python_frames_open(struct namer *namer, upkeep *clients);
void python_frames_close(void *frames);
void python_frames_add_code(void *frames, struct copied_code *copy, uint64_t now_ns);
void python_frames_push(void *frames, const struct capture *capture, const struct native_stack *native,
                        struct stack_builder *builder);
