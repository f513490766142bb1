/* Prints boards on stdout as plain tables or lines of JSON. A slow reader misses boards, and never delays sampling. */
#pragma once

#include "cmd/top/selection.h"

/* Set the first three members and leave the rest zero. */
struct printer {
    bool is_json;
    size_t limits[PANE_COUNT]; /* Of the rows in each table. */
    size_t max_width;

    char *pending;
    size_t size, written;
    uint64_t serial, incident_count; /* Of the last board that was printed. */
    int error_code;                  /* Why writing failed, or 0. */
};

/* Lists only the holds and spans that are new. Does nothing while an earlier board is still being written. */
void printer_print(struct printer *printer, const struct board *board, struct choices choices);

/* Writes what stdout will take now. Returns false once writing has failed. */
bool printer_pump(struct printer *printer);

/* Waits until all is written, or `stop_fd` is readable. A reader that has gone is no error. */
MUST_CHECK struct error *printer_drain(struct printer *printer, int stop_fd);
void printer_deinit(struct printer *printer);
