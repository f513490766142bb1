#include "cmd/top/json.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "profile/analysis/holds.h"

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
    return json_pack("{so si so sI sf sf sb so}", incident->is_hold ? "lock" : "name", json_of_text(incident->name),
                     "tid", incident->tid, "thread", json_of_text(incident->thread), "ts_ns",
                     (json_int_t)incident->ts_ns, "duration_ms", ms_from_ns(incident->duration_ns), "error_ms",
                     ms_from_ns(incident->error_ns), "partial", incident->is_partial, "stack_end", frames);
}

static json_t *watched_locks_json(const struct profile *recent)
{
    json_t *list = json_array();
    AUTO_FREE lock_total_list locks = holds_by_lock(recent);
    ARRAY_EACH(lock, &locks) {
        if (lock->facts->is_watched)
            json_array_append_new(list, json_pack("{so si sf sf}", "name", json_of_string(recent, lock->facts->name),
                                                  "pid", lock->facts->pid, "held_fraction", lock->held_fraction,
                                                  "wait_ms", ms_from_ns(lock->facts->waited_ns)));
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

json_t *selection_json(const struct selection *selection, size_t limit, uint64_t omitted)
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
    return result;
}
