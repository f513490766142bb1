#include "cmd/top/printer.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "cmd/top/json.h"
#include "cmd/top/tables.h"
#include "cmd/top/text.h"

static void print_lines(FILE *stream, line_list list, size_t max_width)
{
    ARRAY_EACH(line, &list) {
        AUTO_FREE char *text = shown_text(*line, max_width);
        fprintf(stream, "%s\n", text);
    }
    line_list_deinit(&list);
}

static void print_tables(const struct printer *printer, FILE *stream, const struct selection *selection,
                         uint64_t omitted)
{
    print_lines(stream, tables_header(selection->board, printer->limits[PANE_THREADS]), printer->max_width);
    for (enum pane pane = 0; pane < PANE_COUNT; pane++) {
        size_t count = selection->rows[pane].count, limit = printer->limits[pane];
        if (!count && pane == PANE_INCIDENTS)
            continue;
        fputc('\n', stream);
        print_lines(stream, tables_pane(selection, pane, 0, limit, false), printer->max_width);
        uint64_t rest = count - MIN(count, limit) + (pane == PANE_INCIDENTS ? omitted : 0);
        if (rest)
            fprintf(stream, "... %" PRIu64 " more\n", rest);
    }
}

void printer_print(struct printer *printer, const struct board *board, struct choices choices)
{
    if (!printer_pump(printer) || printer->written < printer->size)
        return;
    choices.after_serial = printer->serial;
    CLEANUP(selection_deinit) struct selection selection;
    selection_init(&selection, board, &choices);
    uint64_t fresh = board->counts.incidents - printer->incident_count;
    uint64_t omitted = fresh - MIN(fresh, selection.rows[PANE_INCIDENTS].count);

    free(TAKE_POINTER(printer->pending));
    printer->written = printer->size = 0;
    FILE *stream = open_memstream(&printer->pending, &printer->size);
    if (!stream) {
        printer->error_code = errno;
        return;
    }
    if (printer->is_json) {
        json_t *object = selection_json(&selection, printer->limits[PANE_FUNCTIONS], omitted);
        json_dumpf(object, stream, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
        json_decref(object);
    } else {
        print_tables(printer, stream, &selection, omitted);
    }
    fputc('\n', stream);
    fclose(stream);
    printer->serial = board->serial;
    printer->incident_count = board->counts.incidents;
    printer_pump(printer);
}

static void write_pending(struct printer *printer, int timeout_ms, int stop_fd)
{
    while (!printer->error_code && printer->written < printer->size) {
        struct pollfd ends[] = {{.fd = STDOUT_FILENO, .events = POLLOUT}, {.fd = stop_fd, .events = POLLIN}};
        if (poll(ends, COUNT_OF(ends), timeout_ms) <= 0 || !ends[0].revents)
            return;
        /* That is all that a writable pipe is sure to take without blocking. */
        size_t size = MIN(printer->size - printer->written, (size_t)PIPE_BUF);
        ssize_t written = write(STDOUT_FILENO, printer->pending + printer->written, size);
        if (written >= 0)
            printer->written += (size_t)written;
        else if (errno != EAGAIN && errno != EINTR)
            printer->error_code = errno;
    }
}

bool printer_pump(struct printer *printer)
{
    write_pending(printer, 0, -1);
    return !printer->error_code;
}

struct error *printer_drain(struct printer *printer, int stop_fd)
{
    write_pending(printer, -1, stop_fd);
    if (!printer->error_code || printer->error_code == EPIPE)
        return NULL;
    return error_from_errno(printer->error_code, "cannot write to stdout");
}

void printer_deinit(struct printer *printer)
{
    free(printer->pending);
}
