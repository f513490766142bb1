/* Steps through a thread's frames one read at a time, for what a walk of its stack does not report. */
#pragma once

#include "symbolize/runtimes/python/objects.h"

/* A thread state's innermost frame that runs code, and the next such frame outwards; or 0. */
uint64_t python_top_frame(struct python_reader *reader, uint64_t thread);
uint64_t python_calling_frame(struct python_reader *reader, uint64_t frame);

/* The name of the function that runs in the frame, or of a function object, without its scopes; or NULL. The caller
 * frees it. */
char *python_frame_function(struct python_reader *reader, uint64_t frame);
char *python_function_name(struct python_reader *reader, uint64_t function);
