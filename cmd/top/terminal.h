/* Takes the terminal for ncurses, and gives it back as it was. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct terminal {
    FILE *input;
    int wake_fd;           /* Readable when a key waits, while the terminal is ours. */
    struct screen *curses; /* ncurses' SCREEN, once it has been taken. */
    size_t width;          /* When it was last ours, or 0. */
    bool is_ours;
    bool has_colours;
};

/* Returns false, with nothing to release, unless stdout is a terminal that can place its cursor and give us keys. It
 * changes nothing on it. */
bool terminal_init(struct terminal *terminal);
void terminal_deinit(struct terminal *terminal);

/* Takes it unless we are in the background, and brings ncurses up to date with its size. Returns whether it is ours. */
bool terminal_take(struct terminal *terminal);
void terminal_give_back(struct terminal *terminal);

bool terminal_is_closed(const struct terminal *terminal);
