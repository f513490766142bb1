#include "cmd/top/functions.h"

#include "base/memory.h"
#include "profile/stats.h"

enum {
    MAX_ROWS = 20000
};

struct profile profile_in_scope(const struct profile *profile, enum scope scope)
{
    struct profile part = *profile;
    part.samples = (__typeof__(part.samples)){0};
    ARRAY_EACH(sample, &profile->samples) {
        if (scope == SCOPE_ALL || sample->state == THREAD_RUNNING)
            ARRAY_PUSH(&part.samples, *sample);
    }
    return part;
}

static struct function_row *row_of(struct function_table *table, const char *name)
{
    uint32_t id = interner_add_text(&table->names, name);
    if (id == table->rows.count)
        ARRAY_PUSH(&table->rows, (struct function_row){.name = interner_get(&table->names, id)});
    return &table->rows.items[id];
}

static void add_profile(struct function_table *table, const struct profile *profile, bool has_full_paths,
                        bool as_shares)
{
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        struct profile part = profile_in_scope(profile, scope);
        struct stats stats;
        stats_init(&stats, &part, has_full_paths);
        double whole = as_shares ? stats.total : 1;
        ARRAY_EACH(function, &stats.functions) {
            double *figures = row_of(table, function->name)->figures[scope];
            figures[as_shares ? FIGURE_SELF_SHARE : FIGURE_SELF] += function->self / whole;
            figures[as_shares ? FIGURE_TOTAL_SHARE : FIGURE_TOTAL] += function->total / whole;
        }
        stats_deinit(&stats);
        free(part.samples.items);
    }
}

static struct function_table copy_first(const struct function_table *table, size_t count)
{
    struct function_table copy = {.dropped_count = table->dropped_count + table->rows.count - count};
    for (size_t i = 0; i < count; i++) {
        struct function_row *row = row_of(&copy, table->rows.items[i].name);
        const char *name = row->name;
        *row = table->rows.items[i];
        row->name = name;
    }
    return copy;
}

static int compare_heaviest_first(const void *first, const void *second)
{
    const struct function_row *a = first, *b = second;
    return COMPARE(b->figures[SCOPE_ALL][FIGURE_TOTAL], a->figures[SCOPE_ALL][FIGURE_TOTAL]);
}

void function_table_add_weights(struct function_table *table, const struct profile *profile, bool has_full_paths)
{
    add_profile(table, profile, has_full_paths, false);
    if (table->rows.count <= MAX_ROWS)
        return;
    ARRAY_SORT(&table->rows, compare_heaviest_first);
    struct function_table heaviest = copy_first(table, MAX_ROWS / 2);
    function_table_deinit(table);
    *table = heaviest;
}

void function_table_init_with_shares(struct function_table *table, const struct function_table *totals,
                                     const struct profile *recent, bool has_full_paths)
{
    *table = copy_first(totals, totals->rows.count);
    add_profile(table, recent, has_full_paths, true);
}

void function_table_deinit(struct function_table *table)
{
    interner_deinit(&table->names);
    free(table->rows.items);
    *table = (struct function_table){0};
}
