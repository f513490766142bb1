#include "profile/census.h"

#include "base/memory.h"

void census_init(struct census *census)
{
    *census = (struct census){.sign = 1};
    profile_init(&census->profile, false);
    census->profile.mode = MODE_HEAP;
    census->profile.unit = profile_add_string(&census->profile, "bytes");
}

static void table_deinit(struct census_table *table)
{
    free(table->rows.items);
    map_deinit(&table->places);
}

void census_deinit(struct census *census)
{
    profile_deinit(&census->profile);
    table_deinit(&census->types);
    table_deinit(&census->owners);
    free(census->stack_bytes.items);
}

static void add_row(struct census_table *table, struct census_row part)
{
    struct census_row *row =
        MAP_ITEM(&table->places, part.full_name, &table->rows, (struct census_row){part.name, part.full_name, 0, 0});
    row->count += part.count;
    row->bytes += part.bytes;
}

void census_add_type(struct census *census, const char *name, const char *full_name, uint64_t count, uint64_t bytes)
{
    struct census_row row = {.name = profile_add_string(&census->profile, name),
                             .count = census->sign * (int64_t)count,
                             .bytes = census->sign * (int64_t)bytes};
    row.full_name = profile_add_string(&census->profile, full_name);
    add_row(&census->types, row);
    census->count += row.count;
    census->bytes += row.bytes;
}

void census_add_stack(struct census *census, uint32_t stack, uint64_t count, uint64_t bytes)
{
    const struct profile *profile = &census->profile;
    while (census->stack_bytes.count <= stack)
        ARRAY_PUSH(&census->stack_bytes, 0);
    census->stack_bytes.items[stack] += census->sign * (int64_t)bytes;
    while (profile->stacks.items[stack].caller != STACK_EMPTY)
        stack = profile->stacks.items[stack].caller;
    uint32_t owner = profile_leaf(profile, stack)->name;
    add_row(&census->owners,
            (struct census_row){owner, owner, census->sign * (int64_t)count, census->sign * (int64_t)bytes});
}

static int compare_rows(const void *first, const void *second)
{
    const struct census_row *a = first, *b = second;
    return COMPARE(b->bytes, a->bytes) ?: COMPARE(b->count, a->count) ?: COMPARE(a->full_name, b->full_name);
}

static void rank(struct census_table *table)
{
    CLEANUP(map_deinit) struct map uses = {0};
    ARRAY_EACH(row, &table->rows) {
        map_increase(&uses, row->name, 1);
    }
    ARRAY_EACH(row, &table->rows) {
        row->name = map_get(&uses, row->name) > 1 ? row->full_name : row->name;
    }
    ARRAY_KEEP(row, &table->rows, row->count || row->bytes);
    ARRAY_SORT(&table->rows, compare_rows);
    map_deinit(&table->places);
}

void census_finish(struct census *census)
{
    rank(&census->types);
    rank(&census->owners);
    uint32_t thread = profile_add_thread(&census->profile, &(struct thread){0});
    for (uint32_t stack = 0; stack < census->stack_bytes.count; stack++) {
        double bytes = (double)census->stack_bytes.items[stack];
        if (bytes > 0)
            profile_add_sample(&census->profile, &(struct sample){.weight = bytes, .thread = thread, .stack = stack});
    }
}
