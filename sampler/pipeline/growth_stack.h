/* Makes the stacks of memory mode, and says what a reader could misread in them. */
#pragma once

#include "sampler/pipeline/stack_maker.h"

/* May change the capture. */
struct made_stack growth_stack_make(struct stack_maker *maker, struct process_image *image, struct event *event);

/* Adds notes to the finished profile. */
void growth_stack_add_advice(struct profile *profile);
