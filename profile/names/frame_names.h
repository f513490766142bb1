/* What a profile's frames are called wherever they are shown. Namesakes, which are different functions with one name,
 * get in parentheses the least that tells them apart: "index (users/views.py)", "init (a.c)", "init (liba.so)". */
#pragma once

#include "profile/analysis/view.h"
#include "profile/names/namesakes.h"

struct frame_names {
    const struct profile *profile;
    ARRAY(struct namesake) namesakes; /* The frames whose name was seen in several places. */
    struct map positions;             /* By frame: its place among them, plus one. */
    struct interner paths;
};

/* It takes one pass over the profile's stacks, so make one for all the frames to be shown. It goes by every stack,
 * with or without samples, so a filter changes no name. Call it again when the profile has grown. */
void frame_names_init(struct frame_names *names, const struct profile *profile);
void frame_names_deinit(struct frame_names *names);

/* The printable text that a view with these options gives the frame. The caller frees it. */
char *frame_names_text(const struct frame_names *names, uint32_t frame, const struct view_options *options);

/* The function's name, with no more of its place than its namesakes make necessary. The caller frees it. */
char *frame_names_function(const struct frame_names *names, uint32_t frame);

/* Whether the frame's text has the name of its binary. */
bool frame_names_shows_module(const struct frame_names *names, uint32_t frame);

/* The line that the frame's text has because frames are split by line, or 0. */
uint32_t frame_shown_line(const struct frame *frame, const struct view_options *options);

/* The source file of the line that was running, for the caller to free; it is empty, and the line 0, if not known. */
char *frame_find_line(const struct profile *profile, const struct frame *frame, uint32_t *line);

/* Whether `file` is only that of the running line, which #include or #line can put outside the function's own. */
bool frame_file_is_unsure(const struct profile *profile, const struct frame *frame);

/* Whether `module` is a shared library. */
bool frame_is_in_library(const struct profile *profile, const struct frame *frame);
