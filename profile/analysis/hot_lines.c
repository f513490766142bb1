#include "profile/analysis/hot_lines.h"

#include "base/memory.h"
#include "profile/names/frame_names.h"

static int compare_lines(const void *first, const void *second)
{
    const struct hot_line *a = first, *b = second;
    return COMPARE(b->total, a->total) ?: strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

/* Lists the function's lines, and gives for each frame its place among them plus one, or 0. */
static uint32_t *number_lines(const struct stats *stats, uint32_t function, hot_line_list *lines)
{
    const struct profile *profile = stats->profile;
    CLEANUP(interner_deinit) struct interner files = {0};
    CLEANUP(map_deinit) struct map places = {0};
    uint32_t *numbers = must_zalloc((interner_count(&profile->frames) + 1) * sizeof *numbers);
    for (uint32_t id = 0; id < interner_count(&profile->frames); id++) {
        if (stats->function_of_frame[id] != function)
            continue;
        uint32_t line;
        AUTO_FREE char *file = frame_find_line(profile, profile_frame(profile, id), &line);
        uint64_t key = map_key_of_pair(interner_add_text(&files, file), line);
        MAP_ITEM(&places, key, lines, (struct hot_line){.file = must_strdup(file), .line = line});
        numbers[id] = (uint32_t)map_get(&places, key);
    }
    return numbers;
}

hot_line_list hot_lines_find(const struct stats *stats, uint32_t function)
{
    const struct profile *profile = stats->profile;
    hot_line_list lines = {0};
    AUTO_FREE uint32_t *numbers = number_lines(stats, function, &lines);
    AUTO_FREE double *totals = stats_totals_by(profile, numbers, lines.count + 1);
    for (size_t i = 0; i < lines.count; i++)
        lines.items[i].total = totals[i + 1];
    ARRAY_EACH(sample, &profile->samples) {
        uint32_t number = sample->stack == STACK_EMPTY ? 0 : numbers[profile->stacks.items[sample->stack].frame];
        if (number && number <= lines.count)
            lines.items[number - 1].self += sample->weight;
    }
    bool has_lines = ARRAY_ANY(line, &lines, line->line && line->total > 0);
    ARRAY_SIFT(line, &lines, has_lines && line->total > 0, free(line->file));
    ARRAY_SORT(&lines, compare_lines);
    return lines;
}

void hot_lines_deinit(hot_line_list *lines)
{
    ARRAY_FREE(line, lines, free(line->file));
}
