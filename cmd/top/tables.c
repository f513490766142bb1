#include "cmd/top/tables.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/top/text.h"
#include "profile/analysis/groups.h"
#include "profile/analysis/holds.h"
#include "render/number.h"
#include "render/report/locks_report.h"

enum {
    MAX_NAME_WIDTH = 20,
    BAR_WIDTH = 20
};

struct table {
    const struct board *board;
    const struct choices *choices;
    const void *const *rows;
    size_t count;
    bool is_narrow;
    line_list lines;
};

static const char *const figure_titles[FIGURE_COUNT] = {"%SELF", "%TOTAL", "SELF", "TOTAL"};

void line_list_deinit(line_list *list)
{
    ARRAY_FREE(line, list, free(*line));
}

static void start_line(line_list *list)
{
    ARRAY_PUSH(list, must_strdup(""));
}

#define APPEND(list, ...) must_append(&(list)->items[(list)->count - 1], __VA_ARGS__)

static void append_padded(line_list *list, const char *text, size_t width)
{
    AUTO_FREE char *padded = shown_padded(text, width);
    APPEND(list, "%s  ", padded);
}

static size_t widen(size_t width, const char *text)
{
    size_t needed = shown_width(text);
    return MAX(width, MIN(needed, (size_t)MAX_NAME_WIDTH));
}

static struct number_text spell_share(double fraction)
{
    struct number_text number = {"-"};
    if (fraction > 0)
        snprintf(number.text, sizeof number.text, "%.1f%%", 100 * fraction);
    return number;
}

static struct number_text spell_weight(const struct board *board, double weight)
{
    struct number_text number = {"-"};
    double seconds = weight * board->recent.ns_per_weight / NS_PER_S;
    if (weight > 0 && board_counts_bytes(board))
        number = number_of_bytes(weight);
    else if (weight > 0)
        snprintf(number.text, sizeof number.text, "%.*fs", seconds < 0.0095 ? 3 : seconds < 1000 ? 2 : 0, seconds);
    return number;
}

static struct number_text spell_tally(const struct board *board, double amount)
{
    return board_counts_bytes(board) ? number_of_bytes(amount) : number_of_weight(amount);
}

static void add_counts(line_list *list, const struct board *board)
{
    const struct counts *counts = &board->counts;
    uint64_t seconds = (counts->elapsed_ns + NS_PER_S / 2) / NS_PER_S;
    double cpu = ARRAY_SUM(double, thread, &board->threads.rows, thread->cpu);
    start_line(list);
    APPEND(list, "%" PRIu64 ":%02" PRIu64 ":%02" PRIu64 "  CPU %.0f%%  %s %s, %s lost", seconds / 3600,
           seconds / 60 % 60, seconds % 60, 100 * cpu, spell_tally(board, counts->weight).text,
           mode_traits(board->recent.mode)->weight_noun, spell_tally(board, (double)counts->tallies[TALLY_LOST]).text);
    if (counts->tallies[TALLY_TRUNCATED])
        APPEND(list, ", %s truncated", spell_tally(board, (double)counts->tallies[TALLY_TRUNCATED]).text);
    if (counts->tallies[TALLY_GUESSED])
        APPEND(list, ", %s guessed", spell_tally(board, (double)counts->tallies[TALLY_GUESSED]).text);
    if (counts->lost_events)
        APPEND(list, ", %" PRIu64 " events lost", counts->lost_events);
    if (board->functions.dropped_count)
        APPEND(list, ", %zu rare functions dropped", board->functions.dropped_count);
    if (board->recent.duration_ns)
        APPEND(list, "  (%% is of the last %.1f s)", (double)board->recent.duration_ns / NS_PER_S);
}

static void add_locks(line_list *list, const struct profile *recent, size_t max_locks)
{
    if (!recent->locks.count || !max_locks)
        return;
    AUTO_FREE lock_total_list locks = holds_by_lock(recent);
    size_t width = 0, count = 0;
    ARRAY_EACH(lock, &locks) {
        width = lock->facts->is_watched ? widen(width, locks_name(recent, lock->lock)) : width;
    }
    ARRAY_EACH(lock, &locks) {
        if (!lock->facts->is_watched || count++ >= max_locks)
            continue;
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '|', (size_t)lround(lock->held_fraction * BAR_WIDTH));
        start_line(list);
        append_padded(list, locks_name(recent, lock->lock), width);
        APPEND(list, "held%c%5.1f%% [%-*s]", lock_is_by_releaser(lock->facts) ? '>' : ' ', 100 * lock->held_fraction,
               BAR_WIDTH, bar);
        if (!lock_kind_is_loop(lock->facts->kind))
            APPEND(list, "  %.2f threads waiting",
                   (double)lock->facts->waited_ns / (double)MAX(recent->duration_ns, 1));
        if (recent->has_process_roots)
            APPEND(list, "  (pid %d)", lock->facts->pid);
    }
    if (count > max_locks)
        APPEND(list, "  (%zu more locks)", count - max_locks);
}

static void add_programs(line_list *list, const struct profile *recent)
{
    const size_t max_count = 8;
    AUTO_FREE group_total_list programs = groups_rank(recent, GROUP_BY_PROGRAM);
    for (size_t i = 0; i < MIN(programs.count, max_count); i++) {
        const struct group_total *row = &programs.items[i];
        if (!i)
            start_line(list);
        APPEND(list, "%s%s %.0f%%", i ? "  " : "CPU by program: ", row->name,
               100 * row->running * recent->ns_per_weight / (double)MAX(recent->duration_ns, 1));
        if (row->process_count > 1)
            APPEND(list, " (%zu processes)", row->process_count);
    }
}

line_list tables_header(const struct board *board, size_t max_locks)
{
    const struct live_status *status = &board->status;
    line_list list = {0};
    start_line(&list);
    APPEND(&list, "%s", status->program);
    if (status->pid)
        APPEND(&list, " (pid %d)", status->pid);
    APPEND(&list, "  %s at %u Hz  %s", status->backend, status->rate_hz, status->command);
    add_counts(&list, board);
    if (board->recent.merges_programs)
        add_programs(&list, &board->recent);
    add_locks(&list, &board->recent, max_locks);
    return list;
}

static const char *describe_scope(const struct profile *recent, enum sample_scope scope)
{
    if (mode_trigger(recent->mode) == TRIGGER_GROWTH)
        return "memory first touched";
    if (recent->lock_role == LOCK_ROLE_WAITER)
        return "lock waiters";
    if (recent->lock_role == LOCK_ROLE_HOLDER)
        return scope == SCOPE_ALL ? "lock holders" : "running holders";
    if (!mode_traits(recent->mode)->has_running)
        return "off CPU";
    return scope == SCOPE_ALL ? "running or idle" : "running";
}

static void spell_functions(struct table *table)
{
    line_list *list = &table->lines;
    enum figure sort = table->choices->sort;
    enum figure first = table->is_narrow ? sort : 0, last = table->is_narrow ? sort : FIGURE_COUNT - 1;
    for (enum figure figure = first; figure <= last; figure++)
        APPEND(list, "%7s ", figure_titles[figure]);
    APPEND(list, " FUNCTION (%s), by %s", describe_scope(&table->board->recent, table->choices->scope),
           figure_titles[sort]);
    for (size_t i = 0; i < table->count; i++) {
        const struct function_row *row = table->rows[i];
        start_line(list);
        for (enum figure figure = first; figure <= last; figure++) {
            double value = row->figures[table->choices->scope][figure];
            APPEND(list, "%7s ", (figure < FIGURE_SELF ? spell_share(value) : spell_weight(table->board, value)).text);
        }
        APPEND(list, " %s", row->name);
    }
}

static void spell_threads(struct table *table)
{
    line_list *list = &table->lines;
    const struct profile *recent = &table->board->recent;
    bool has_locks = !table->is_narrow && recent->locks.count > LOCK_NONE + 1;
    bool has_holding = has_locks && recent->lock_role != LOCK_ROLE_WAITER;
    bool has_waiting = has_locks && recent->lock_role != LOCK_ROLE_HOLDER;
    bool has_growth = board_counts_bytes(table->board);
    APPEND(list, "   %%CPU %s%s%s%s STATE     THREAD", has_holding ? "  %HOLD " : "", has_waiting ? "  %WAIT " : "",
           has_growth ? "   GREW " : "", table->is_narrow ? "" : "    TID ");
    for (size_t i = 0; i < table->count; i++) {
        const struct thread_row *row = table->rows[i];
        start_line(list);
        APPEND(list, "%7s ", spell_share(row->cpu).text);
        if (has_holding)
            APPEND(list, "%7s ", spell_share(row->holding).text);
        if (has_waiting)
            APPEND(list, "%7s ", spell_share(row->waiting).text);
        if (has_growth)
            APPEND(list, "%7s ", spell_weight(table->board, row->weight).text);
        if (!table->is_narrow)
            APPEND(list, "%7d ", row->tid);
        APPEND(list, " %-8s  %s", row->state, row->name);
        if (row->pid != table->board->status.pid)
            APPEND(list, " (pid %d)", row->pid);
    }
}

static void append_times(line_list *list, const struct incident *incident, bool is_narrow)
{
    time_t seconds = (time_t)(incident->wall_end_ns / NS_PER_S);
    struct tm local = {0};
    localtime_r(&seconds, &local);
    if (!is_narrow)
        APPEND(list, "%02d:%02d:%02d ", local.tm_hour, local.tm_min, local.tm_sec);
    double ms = (double)incident->duration_ns / NS_PER_MS;
    AUTO_FREE char *took = must_format("%s%.*f", incident->is_partial ? ">" : "", ms < 1 ? 3 : ms < 1000 ? 1 : 0, ms);
    APPEND(list, "%6s  ", took);
}

/* With every file, the callers would be pushed off the screen. */
static void append_frames(line_list *list, const struct incident *incident)
{
    if (!incident->frames[0])
        APPEND(list, "-");
    for (size_t i = 0; i < INCIDENT_FRAMES && incident->functions[i]; i++)
        APPEND(list, "%s%s", i ? " < " : "", incident->functions[i]);
}

static char *spell_holder(const struct incident *incident)
{
    return incident->task ? must_format("%s: %s", incident->thread, incident->task) : must_strdup(incident->thread);
}

static void spell_incidents(struct table *table)
{
    line_list *list = &table->lines;
    size_t name_width = strlen("WHAT"), thread_width = strlen("THREAD");
    for (size_t i = 0; i < table->count; i++) {
        const struct incident *incident = table->rows[i];
        name_width = widen(name_width, incident->title);
        AUTO_FREE char *holder = spell_holder(incident);
        thread_width = widen(thread_width, holder);
    }
    APPEND(list, "%s    MS  ", table->is_narrow ? "" : "   ENDED ");
    append_padded(list, "WHAT", name_width);
    append_padded(list, "THREAD", thread_width);
    APPEND(list, "HOLDS AND SPANS over %g ms", (double)table->choices->threshold_ns / NS_PER_MS);
    for (size_t i = 0; i < table->count; i++) {
        const struct incident *incident = table->rows[i];
        start_line(list);
        append_times(list, incident, table->is_narrow);
        append_padded(list, incident->title, name_width);
        AUTO_FREE char *holder = spell_holder(incident);
        append_padded(list, holder, thread_width);
        append_frames(list, incident);
    }
}

line_list tables_pane(const struct selection *selection, enum pane pane, size_t first, size_t count, bool is_narrow)
{
    struct table table = {.board = selection->board, .choices = selection->choices, .is_narrow = is_narrow};
    if (first < selection->rows[pane].count) {
        table.rows = selection->rows[pane].items + first;
        table.count = MIN(count, selection->rows[pane].count - first);
    }
    start_line(&table.lines);
    (pane == PANE_FUNCTIONS ? spell_functions : pane == PANE_THREADS ? spell_threads : spell_incidents)(&table);
    return table.lines;
}
