/* The screen of `top`: what the keys have chosen, and how it is drawn. The terminal must be ours for these calls. */
#pragma once

#include "cmd/top/selection.h"

struct display {
    struct choices choices;
    uint64_t lowest_threshold_ns;
    enum pane focus;
    size_t scroll[PANE_COUNT], help_scroll; /* The first row that is shown. Drawing brings it into range. */
    size_t page;                            /* How many rows the focused pane had room for. */
    bool is_paused, is_zoomed, is_typing, shows_help;
    char message[512]; /* It stays until the next key. */
};

/* What a key asks of the caller, beyond drawing again. */
enum request {
    REQUEST_NO_KEY,
    REQUEST_DRAW,
    REQUEST_UPDATE,
    REQUEST_RESET,
    REQUEST_SAVE,
    REQUEST_QUIT
};

/* Handles one key, and does not wait for it. */
enum request display_read_key(struct display *display, const struct board *board);

/* Ends with NULL. */
extern const char *const display_help[];

void display_say(struct display *display, const char *format, ...) PRINTF_LIKE(2);
void display_draw(struct display *display, const struct board *board, bool has_colours);
