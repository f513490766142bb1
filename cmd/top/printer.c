#include "cmd/top/printer.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/top/tables.h"
#include "cmd/top/text.h"
#include "profile/analysis/groups.h"
#include "profile/analysis/holds.h"
#include "render/report/json_values.h"

static json_t *function_json(const struct selection *selection, const struct function_row *row)
{
    const double *figures = row->figures[selection->choices->scope];
    bool is_bytes = board_counts_bytes(selection->board);
    double scale = is_bytes ? 1 : selection->board->recent.ns_per_weight / NS_PER_MS;
    return json_pack("{so sf sf sf sf}", "name", json_of_text(row->name), "self_fraction", figures[FIGURE_SELF_SHARE],
                     "total_fraction", figures[FIGURE_TOTAL_SHARE], is_bytes ? "self_bytes" : "self_ms",
                     figures[FIGURE_SELF] * scale, is_bytes ? "total_bytes" : "total_ms",
                     figures[FIGURE_TOTAL] * scale);
}

static json_t *thread_json(const struct thread_row *row)
{
    return json_pack("{si si so ss sf sf sf}", "pid", row->pid, "tid", row->tid, "name", json_of_text(row->name),
                     "state", row->state, "cpu_fraction", row->cpu, "holding_fraction", row->holding,
                     "waiting_fraction", row->waiting);
}

static json_t *incident_json(const struct incident *incident)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < INCIDENT_FRAMES && incident->frames[i]; i++)
        json_array_insert_new(frames, 0, json_of_text(incident->frames[i]));
    return json_pack("{so si so sI sf sf sb so ss* so* ss*}", incident->is_hold ? "lock" : "name",
                     json_of_text(incident->name), "tid", incident->tid, "thread", json_of_text(incident->thread),
                     "ts_ns", (json_int_t)incident->ts_ns, "duration_ms", ms_from_ns(incident->duration_ns), "error_ms",
                     ms_from_ns(incident->error_ns), "partial", incident->is_partial, "stack_end", frames, "evidence",
                     incident->evidence, "task", incident->task ? json_of_text(incident->task) : NULL, "state",
                     incident->state);
}

static json_t *watched_locks_json(const struct profile *recent)
{
    json_t *list = json_array();
    AUTO_FREE lock_total_list locks = holds_by_lock(recent);
    ARRAY_EACH(lock, &locks) {
        if (lock->facts->is_watched)
            json_array_append_new(
                list, json_pack("{so si sf sf ss sb}", "name", json_of_string(recent, lock->facts->name), "pid",
                                lock->facts->pid, "held_fraction", lock->held_fraction, "wait_ms",
                                ms_from_ns(lock->facts->waited_ns), "kind", lock_kind_name(lock->facts->kind),
                                "is_by_releaser", lock_is_by_releaser(lock->facts)));
    }
    return list;
}

static json_t *header_json(const struct board *board)
{
    const struct counts *counts = &board->counts;
    return json_pack("{so si ss si ss sf sf sI sI sI sI sI}", "program", json_of_text(board->status.program), "pid",
                     board->status.pid, "backend", board->status.backend, "rate_hz", (int)board->status.rate_hz, "mode",
                     mode_name(board->recent.mode), "elapsed_s", ms_from_ns(counts->elapsed_ns) / 1000, "recent_s",
                     ms_from_ns(board->recent.duration_ns) / 1000, "samples", (json_int_t)counts->weight, "lost",
                     (json_int_t)counts->tallies[TALLY_LOST], "truncated", (json_int_t)counts->tallies[TALLY_TRUNCATED],
                     "lost_events", (json_int_t)counts->lost_events, "dropped_functions",
                     (json_int_t)board->functions.dropped_count);
}

static json_t *programs_json(const struct profile *recent, size_t limit)
{
    AUTO_FREE group_total_list programs = groups_rank(recent, GROUP_BY_PROGRAM);
    return JSON_ARRAY_OF(row, &programs, limit,
                         json_pack("{so sI sf}", "name", json_of_text(row->name), "processes",
                                   (json_int_t)row->process_count, "cpu_fraction",
                                   row->running * recent->ns_per_weight / (double)MAX(recent->duration_ns, 1)));
}

/* With at most `limit` functions and threads. `omitted` is how many new holds and spans the selection lacks. */
static json_t *selection_json(const struct selection *selection, size_t limit, uint64_t omitted)
{
    json_t *holds = json_array(), *spans = json_array();
    json_t *functions = JSON_ARRAY_OF(row, &selection->rows[PANE_FUNCTIONS], limit, function_json(selection, *row));
    json_t *threads = JSON_ARRAY_OF(row, &selection->rows[PANE_THREADS], limit, thread_json(*row));
    for (size_t i = selection->rows[PANE_INCIDENTS].count; i--;) {
        const struct incident *incident = selection->rows[PANE_INCIDENTS].items[i];
        json_array_append_new(incident->is_hold ? holds : spans, incident_json(incident));
    }
    json_t *result = header_json(selection->board);
    json_object_update_new(result,
                           json_pack("{so so so so so sI}", "locks", watched_locks_json(&selection->board->recent),
                                     "functions", functions, "threads", threads, "holds", holds, "spans", spans,
                                     "omitted", (json_int_t)omitted));
    if (selection->board->recent.merges_programs)
        json_object_set_new(result, "programs", programs_json(&selection->board->recent, limit));
    return result;
}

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
