/* Packs what the viewer knows of the code: functions, lines, stacks, and the tree of calls. Only what is asked for goes
 * in, so a filter leaves no trace of what it removed. */
#pragma once

#include "profile/analysis/overlay.h"
#include "render/report/why/findings.h"
#include "render/source_text.h"
#include "render/viewer/pack.h"

/* Set the first four members, and call code_begin(). */
struct code {
    struct pack *pack;
    const struct profile *profile;
    const struct source_text *source;
    const struct overlay *overlay; /* In a diff; or NULL. */

    struct view view; /* Of functions. Its nodes are the rows of the table of calls. */
    struct naming naming;
    struct map places; /* By stack: its two texts. */
    struct pack_table *names, *frames, *stacks;
    struct map name_rows; /* By text: the row plus one, as in the next. */
    uint32_t *frame_rows;
    uint32_t *stack_rows; /* The row itself, as the empty stack has the first. */
};

void code_begin(struct code *code, bool has_full_paths);
void code_deinit(struct code *code);

/* The row of one of the profile's stacks. */
uint32_t code_add_stack(struct code *code, uint32_t stack);

/* The texts of a struct code_place. */
struct place_texts {
    uint32_t function, callers;
};

struct place_texts code_add_place(struct code *code, uint32_t own_stack);
