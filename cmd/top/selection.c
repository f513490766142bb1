#include "cmd/top/selection.h"

#include <stdio.h>
#include <string.h>

static bool matches(const struct choices *choices, const char *text)
{
    return text && strcasestr(text, choices->filter);
}

static int compare_functions(const void *first, const void *second, void *context)
{
    const struct function_row *a = *(const void *const *)first, *b = *(const void *const *)second;
    const struct choices *choices = context;
    const double *of_a = a->figures[choices->scope], *of_b = b->figures[choices->scope];
    int order = COMPARE(of_b[choices->sort], of_a[choices->sort]);
    order = order ?: COMPARE(of_b[FIGURE_SELF], of_a[FIGURE_SELF]);
    order = order ?: COMPARE(of_b[FIGURE_TOTAL], of_a[FIGURE_TOTAL]);
    return order ?: strcmp(a->name, b->name);
}

static int compare_threads(const void *first, const void *second)
{
    const struct thread_row *a = *(const void *const *)first, *b = *(const void *const *)second;
    int order = COMPARE(b->cpu, a->cpu);
    order = order ?: COMPARE(b->holding + b->waiting, a->holding + a->waiting);
    return order ?: COMPARE(a->tid, b->tid);
}

static void select_functions(struct selection *selection)
{
    struct choices choices = *selection->choices;
    __auto_type rows = &selection->rows[PANE_FUNCTIONS];
    ARRAY_EACH(row, &selection->board->functions.rows) {
        const double *figures = row->figures[choices.scope];
        bool is_match = matches(&choices, row->name) || (strpbrk(choices.filter, "/.") && matches(&choices, row->file));
        if (figures[FIGURE_TOTAL] + figures[FIGURE_TOTAL_SHARE] > 0 && is_match)
            ARRAY_PUSH(rows, row);
    }
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof *rows->items, compare_functions, &choices);
}

static void select_threads(struct selection *selection)
{
    ARRAY_EACH(row, &selection->board->threads.rows) {
        char tid[16];
        snprintf(tid, sizeof tid, "%d", row->tid);
        if (matches(selection->choices, row->name) || strcmp(selection->choices->filter, tid) == 0)
            ARRAY_PUSH(&selection->rows[PANE_THREADS], row);
    }
    ARRAY_SORT(&selection->rows[PANE_THREADS], compare_threads);
}

static void select_incidents(struct selection *selection)
{
    const struct choices *choices = selection->choices;
    __auto_type rows = &selection->rows[PANE_INCIDENTS];
    ARRAY_EACH(incident, &selection->board->incidents.list) {
        bool is_match = matches(choices, incident->name) || matches(choices, incident->thread);
        for (size_t i = 0; i < INCIDENT_FRAMES; i++)
            is_match |= matches(choices, incident->frames[i]);
        /* Beyond the latest INCIDENTS_KEPT, the log may have dropped some lengths and not others. */
        if (is_match && incident->duration_ns >= choices->threshold_ns && incident->serial > choices->after_serial &&
            rows->count < INCIDENTS_KEPT)
            ARRAY_PUSH(rows, incident);
    }
}

void selection_init(struct selection *selection, const struct board *board, const struct choices *choices)
{
    *selection = (struct selection){.board = board, .choices = choices};
    select_functions(selection);
    select_threads(selection);
    select_incidents(selection);
}

void selection_deinit(struct selection *selection)
{
    for (enum pane pane = 0; pane < PANE_COUNT; pane++)
        free(selection->rows[pane].items);
}
