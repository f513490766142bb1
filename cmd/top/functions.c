#include "cmd/top/functions.h"

#include "base/memory.h"
#include "profile/analysis/stats.h"
#include "profile/names/frame_names.h"

enum {
    MAX_ROWS = 20000
};

struct profile profile_in_scope(const struct profile *profile, enum sample_scope scope)
{
    struct profile part = *profile;
    part.samples = (__typeof__(part.samples)){0};
    ARRAY_EACH(sample, &profile->samples) {
        if (scope == SCOPE_ALL || sample->state == THREAD_RUNNING)
            ARRAY_PUSH(&part.samples, *sample);
    }
    return part;
}

uint32_t function_totals_add_frame(struct function_totals *totals, const struct profile *profile, struct frame frame)
{
    struct profile *seen = &totals->seen;
    if (!seen->stacks.count)
        profile_init(seen, false);
    frame.name = profile_add_string(seen, profile_string(profile, frame.name));
    frame.module = profile_add_string(seen, profile_string(profile, frame.module));
    frame.file = profile_add_string(seen, profile_string(profile, frame.file));
    frame.address = frame.build_id = 0;
    uint32_t id = profile_add_frame(seen, &frame);
    if (id == totals->rows.count) {
        profile_add_stack(seen, STACK_EMPTY, id);
        ARRAY_PUSH(&totals->rows, (struct function_row){0});
    }
    return id;
}

/* By function: the frame that says the most of its place, without its line. Samples with no stack have none. */
static struct frame *choose_frames(const struct stats *stats)
{
    struct frame *chosen = must_zalloc(interner_count(&stats->names) * sizeof *chosen);
    for (uint32_t id = 0; id < interner_count(&stats->profile->frames); id++) {
        struct frame frame = *profile_frame(stats->profile, id), *best = &chosen[stats->function_of_frame[id]];
        frame.file = frame_file_is_unsure(stats->profile, &frame) ? STRING_EMPTY : frame.file;
        frame.line = frame.is_inlined = 0;
        if (best->file == STRING_EMPTY)
            *best = frame;
    }
    return chosen;
}

static void add_profile(struct function_totals *totals, const struct profile *profile, bool as_shares)
{
    for (enum sample_scope scope = 0; scope < SCOPE_COUNT; scope++) {
        struct profile part = profile_in_scope(profile, scope);
        struct stats stats;
        stats_init(&stats, &part, false);
        AUTO_FREE struct frame *frames = choose_frames(&stats);
        double whole = as_shares ? stats.total : 1;
        ARRAY_EACH(function, &stats.functions) {
            uint32_t row = function_totals_add_frame(totals, profile, frames[function->id]);
            double *figures = totals->rows.items[row].figures[scope];
            figures[as_shares ? FIGURE_SELF_SHARE : FIGURE_SELF] += function->self / whole;
            figures[as_shares ? FIGURE_TOTAL_SHARE : FIGURE_TOTAL] += function->total / whole;
        }
        stats_deinit(&stats);
        free(part.samples.items);
    }
}

static int compare_heaviest_first(const void *first, const void *second, void *context)
{
    const struct function_row *rows = context, *a = &rows[*(const uint32_t *)first],
                              *b = &rows[*(const uint32_t *)second];
    return COMPARE(b->figures[SCOPE_ALL][FIGURE_TOTAL], a->figures[SCOPE_ALL][FIGURE_TOTAL]);
}

static struct function_totals copy_heaviest(const struct function_totals *totals, size_t count)
{
    AUTO_FREE uint32_t *order = must_alloc((totals->rows.count + 1) * sizeof *order);
    for (uint32_t id = 0; id < totals->rows.count; id++)
        order[id] = id;
    if (count < totals->rows.count)
        qsort_r(order, totals->rows.count, sizeof *order, compare_heaviest_first, totals->rows.items);
    struct function_totals copy = {.dropped_count = totals->dropped_count};
    for (size_t i = 0; i < totals->rows.count; i++) {
        const struct function_row *row = &totals->rows.items[order[i]];
        if (i >= count) {
            copy.dropped_count += row->figures[SCOPE_ALL][FIGURE_TOTAL] > 0;
            continue;
        }
        uint32_t id = function_totals_add_frame(&copy, &totals->seen, *profile_frame(&totals->seen, order[i]));
        copy.rows.items[id] = *row;
    }
    return copy;
}

void function_totals_add(struct function_totals *totals, const struct profile *profile)
{
    add_profile(totals, profile, false);
    if (totals->rows.count <= MAX_ROWS)
        return;
    struct function_totals heaviest = copy_heaviest(totals, MAX_ROWS / 2);
    function_totals_deinit(totals);
    *totals = heaviest;
}

void function_totals_deinit(struct function_totals *totals)
{
    profile_deinit(&totals->seen);
    free(totals->rows.items);
    *totals = (struct function_totals){0};
}

void function_table_init(struct function_table *table, const struct function_totals *totals,
                         const struct profile *recent, bool has_full_paths)
{
    *table = (struct function_table){.dropped_count = totals->dropped_count};
    CLEANUP(function_totals_deinit) struct function_totals all = copy_heaviest(totals, totals->rows.count);
    add_profile(&all, recent, true);
    if (!all.rows.count)
        return;
    CLEANUP(stats_deinit) struct stats stats;
    stats_init(&stats, &all.seen, has_full_paths);
    for (uint32_t id = 0; id < interner_count(&stats.names); id++)
        ARRAY_PUSH(&table->rows,
                   (struct function_row){.name = interner_keep(&table->texts, interner_get(&stats.names, id))});
    for (uint32_t frame = 0; frame < all.rows.count; frame++) {
        struct function_row *row = &table->rows.items[stats.function_of_frame[frame]];
        uint32_t file = profile_frame(&all.seen, frame)->file;
        if (file != STRING_EMPTY)
            row->file = interner_keep(&table->texts, profile_string(&all.seen, file));
        for (enum sample_scope scope = 0; scope < SCOPE_COUNT; scope++)
            for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
                row->figures[scope][figure] += all.rows.items[frame].figures[scope][figure];
    }
}

void function_table_deinit(struct function_table *table)
{
    interner_deinit(&table->texts);
    free(table->rows.items);
    *table = (struct function_table){0};
}
