#include "profile/gate/matching.h"

#include "base/memory.h"
#include "profile/analysis/renames.h"
#include "profile/gate/statistics.h"

#define WHOLE_RUN "[whole run]"

/* Here a function or a unit goes by its index plus one, and 0 is none. */
struct matcher {
    struct matching *matching;
    uint32_t *units[SIDE_COUNT]; /* By function; none unless both sides have it. */
    struct map calls;            /* By caller and callee. */
};

/* The innermost function and unit of a stack, which its time is counted in, and the unit that called that one. */
struct owners {
    uint32_t function;
    uint32_t unit, calling_unit;
};

/* Time that a one-sided function spent under one unit. */
struct caller_time {
    uint32_t function, unit;
    double ms;
};

void unit_init(struct unit *unit, const struct matching *matching)
{
    *unit = (struct unit){0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        unit->ms[side] = must_zalloc(matching->snapshots[side]->run_count * sizeof(double));
}

void unit_deinit(struct unit *unit)
{
    free(unit->ms[SIDE_OLD]);
    free(unit->ms[SIDE_NEW]);
}

static double add_times(struct unit *unit, enum side side, const double *ms, double share,
                        const struct matching *matching)
{
    size_t run_count = matching->snapshots[side]->run_count;
    for (size_t run = 0; run < run_count; run++)
        unit->ms[side][run] += share * ms[run];
    double added_ms = share * mean_of(ms, run_count);
    unit->mean_ms[side] += added_ms;
    return added_ms;
}

void unit_add(struct unit *unit, const struct unit *part, const struct matching *matching)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        add_times(unit, side, part->ms[side], 1, matching);
}

static uint32_t find_function(const struct snapshot *snapshot, const char *name)
{
    const struct snapshot_function *function = snapshot_find(snapshot, name);
    return function ? (uint32_t)(function - snapshot->functions.items) + 1 : 0;
}

static uint32_t add_unit(struct matching *matching, uint32_t old_function, uint32_t new_function)
{
    const uint32_t functions[SIDE_COUNT] = {old_function, new_function};
    struct unit unit;
    unit_init(&unit, matching);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!functions[side])
            continue;
        const struct snapshot_function *function = &matching->snapshots[side]->functions.items[functions[side] - 1];
        unit.names[side] = function->name;
        add_times(&unit, side, function->own_ms, 1, matching);
    }
    ARRAY_PUSH(&matching->units, unit);
    return (uint32_t)matching->units.count;
}

static void pair(struct matcher *matcher, const char *old_name, const char *new_name)
{
    uint32_t before = find_function(matcher->matching->snapshots[SIDE_OLD], old_name);
    uint32_t after = find_function(matcher->matching->snapshots[SIDE_NEW], new_name);
    if (before && after && !matcher->units[SIDE_OLD][before] && !matcher->units[SIDE_NEW][after])
        matcher->units[SIDE_OLD][before] = matcher->units[SIDE_NEW][after] = add_unit(matcher->matching, before, after);
}

/* By stack, for the caller to free. */
static struct owners *find_owners(const struct matcher *matcher, enum side side)
{
    const struct snapshot *snapshot = matcher->matching->snapshots[side];
    const struct profile *stacks = &snapshot->stacks;
    struct owners *owners = must_zalloc(stacks->stacks.count * sizeof *owners);
    for (size_t stack = STACK_EMPTY + 1; stack < stacks->stacks.count; stack++) {
        const struct stack_node *node = &stacks->stacks.items[stack];
        uint32_t function = find_function(snapshot, profile_string(stacks, profile_frame(stacks, node->frame)->name));
        uint32_t unit = matcher->units[side][function];
        owners[stack] = owners[node->caller];
        if (function)
            owners[stack].function = function;
        if (unit && unit != owners[stack].unit)
            owners[stack] = (struct owners){function, unit, owners[stack].unit};
    }
    return owners;
}

static void count_call(struct matcher *matcher, enum side side, const struct owners *owners, double ms)
{
    struct matching *matching = matcher->matching;
    uint64_t key = map_key_of_pair(owners->calling_unit, owners->unit);
    struct call first = {.caller = owners->calling_unit - 1, .callee = owners->unit - 1};
    MAP_ITEM(&matcher->calls, key, &matching->calls, first)->ms[side] += ms;
}

static int compare_caller_times(const void *first, const void *second)
{
    const struct caller_time *a = first, *b = second;
    return COMPARE(a->function, b->function) ?: COMPARE(a->unit, b->unit);
}

static void add_to_caller(struct matching *matching, enum side side, const struct caller_time *time, double share)
{
    const struct snapshot_function *function = &matching->snapshots[side]->functions.items[time->function - 1];
    struct unit *unit = &matching->units.items[time->unit - 1];
    double ms = add_times(unit, side, function->own_ms, share, matching);
    if (ms > unit->one_sided[side].ms)
        unit->one_sided[side] = (struct one_sided){function->name, ms};
}

/* A snapshot's stacks are the mean of its runs, so every run's time is divided among the callers in the same shares. */
static void add_one_sided_functions(struct matcher *matcher, enum side side)
{
    struct matching *matching = matcher->matching;
    const struct snapshot *snapshot = matching->snapshots[side];
    AUTO_FREE struct owners *owners = find_owners(matcher, side);
    AUTO_FREE double *called_ms = must_zalloc((snapshot->functions.count + 1) * sizeof *called_ms);
    AUTO_FREE ARRAY(struct caller_time) times = {0};
    ARRAY_EACH(sample, &snapshot->stacks.samples) {
        const struct owners *of_sample = &owners[sample->stack];
        if (of_sample->calling_unit)
            count_call(matcher, side, of_sample, sample->weight);
        if (!of_sample->unit || matcher->units[side][of_sample->function] || sample->weight <= 0)
            continue;
        called_ms[of_sample->function] += sample->weight;
        ARRAY_PUSH(&times, (struct caller_time){of_sample->function, of_sample->unit, sample->weight});
    }
    ARRAY_SORT(&times, compare_caller_times);
    ARRAY_EACH(time, &times) {
        if (time + 1 < times.items + times.count && compare_caller_times(time, time + 1) == 0)
            time[1].ms += time->ms;
        else
            add_to_caller(matching, side, time, time->ms / called_ms[time->function]);
    }
    for (uint32_t function = 1; function <= snapshot->functions.count; function++)
        if (!matcher->units[side][function] && called_ms[function] == 0)
            add_unit(matching, side == SIDE_OLD ? function : 0, side == SIDE_NEW ? function : 0);
}

void matching_init(struct matching *matching, const struct snapshot *before, const struct snapshot *after)
{
    *matching = (struct matching){.snapshots = {before, after}};
    AUTO_FREE uint32_t *old_units = must_zalloc((before->functions.count + 1) * sizeof *old_units);
    AUTO_FREE uint32_t *new_units = must_zalloc((after->functions.count + 1) * sizeof *new_units);
    struct matcher matcher = {.matching = matching, .units = {old_units, new_units}};
    ARRAY_EACH(function, &before->functions) {
        pair(&matcher, function->name, function->name);
    }
    AUTO_FREE rename_list renames = renames_find(&before->stacks, &after->stacks);
    ARRAY_EACH(rename, &renames) {
        pair(&matcher, rename->old_name, rename->new_name);
    }
    add_one_sided_functions(&matcher, SIDE_OLD);
    add_one_sided_functions(&matcher, SIDE_NEW);
    map_deinit(&matcher.calls);
    unit_init(&matching->whole, matching);
    matching->whole.names[SIDE_OLD] = matching->whole.names[SIDE_NEW] = WHOLE_RUN;
    ARRAY_EACH(unit, &matching->units) {
        unit_add(&matching->whole, unit, matching);
    }
}

void matching_deinit(struct matching *matching)
{
    ARRAY_FREE(unit, &matching->units, unit_deinit(unit));
    unit_deinit(&matching->whole);
    free(matching->calls.items);
}
