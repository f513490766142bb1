#include "profile/snapshot/snapshot.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

void snapshot_init(struct snapshot *snapshot)
{
    *snapshot = (struct snapshot){0};
    profile_init(&snapshot->stacks, false);
    profile_add_thread(&snapshot->stacks, &(struct thread){0});
    snapshot->stacks.unit = profile_add_string(&snapshot->stacks, "ms");
    snapshot->stacks.ns_per_weight = NS_PER_MS;
}

void snapshot_deinit(struct snapshot *snapshot)
{
    const struct snapshot_facts *facts = &snapshot->facts;
    char *texts[] = {facts->command, facts->options, facts->locks, facts->backend, facts->cpu, facts->system};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    ARRAY_EACH(function, &snapshot->functions) {
        free(function->name);
        free(function->own_ms);
    }
    free(snapshot->functions.items);
    free(snapshot->calibrations.items);
    profile_deinit(&snapshot->stacks);
}

uint32_t snapshot_add_function(struct snapshot *snapshot, const char *name)
{
    ARRAY_PUSH(&snapshot->functions,
               (struct snapshot_function){must_strdup(name), must_zalloc(snapshot->run_count * sizeof(double))});
    return (uint32_t)snapshot->functions.count - 1;
}

static int compare_with_function(const void *name, const void *function)
{
    return strcmp(name, ((const struct snapshot_function *)function)->name);
}

static int compare_functions(const void *a, const void *b)
{
    return compare_with_function(((const struct snapshot_function *)a)->name, b);
}

void snapshot_sort_functions(struct snapshot *snapshot)
{
    ARRAY_SORT(&snapshot->functions, compare_functions);
}

const struct snapshot_function *snapshot_find(const struct snapshot *snapshot, const char *name)
{
    if (!snapshot->functions.count)
        return NULL;
    return bsearch(name, snapshot->functions.items, snapshot->functions.count, sizeof *snapshot->functions.items,
                   compare_with_function);
}

double snapshot_total_ms(const struct snapshot *snapshot)
{
    double total_ms = 0;
    ARRAY_EACH(function, &snapshot->functions) {
        for (size_t run = 0; run < snapshot->run_count; run++)
            total_ms += function->own_ms[run] / (double)snapshot->run_count;
    }
    return total_ms;
}

double snapshot_sample_count(const struct snapshot *snapshot)
{
    return snapshot_total_ms(snapshot) * (double)snapshot->run_count * snapshot->rate_hz / 1000;
}

char *snapshot_describe_clock(const struct snapshot *snapshot)
{
    const char *quantity = mode_traits(snapshot->mode)->quantity;
    if (snapshot->lock_role == LOCK_ROLE_ANY)
        return must_strdup(quantity);
    return must_format("%s %s %s", mode_samples_all_time(snapshot->mode) ? "time" : quantity,
                       snapshot->lock_role == LOCK_ROLE_HOLDER ? "holding" : "waiting for",
                       *snapshot->facts.locks ? snapshot->facts.locks : "any lock");
}

const char *snapshot_filters(const struct snapshot *snapshot)
{
    static const char *const filters[] = {"--focus ", "--ignore ", "--span ", NULL};
    const char *word = snapshot->facts.options;
    while (*word && !text_starts_with_any(word, filters)) {
        word += strcspn(word, " ");
        word += *word == ' ';
    }
    return word;
}
