#include "sampler/runtimes/python/greenlets/census.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/runtimes/python/greenlets/newborn.h"
#include "symbolize/remote_memory.h"

#define SWEEP_SHARE 0.025 /* Of one CPU. */
#define FIRST_CREDIT_NS (300 * NS_PER_MS)
#define MAX_BURST_NS (100 * NS_PER_MS) /* No thread is sampled meanwhile. */
#define ONLY_SWEEP_NS (5 * NS_PER_S)
#define SWEEP_INTERVAL_NS (2 * NS_PER_S) /* References can come and go by chance as greenlets do, and hide them. */
#define FORGET_UNIT_AFTER_NS (10 * NS_PER_S)
#define UNIT_IDLE_AFTER_NS (50 * NS_PER_MS)

enum {
    WORD_SIZE = sizeof(uint64_t),
    MAX_WATCHED_SIZE = 256 << 20,
    MAX_IDLE_UNITS = 8,   /* Watched ones that hold no greenlet now. */
    MAX_IDLE_PAGES = 256, /* The same without pools, where a sweep is dearer and may be the only other way. */
    UNITS_PER_READ = 16,
    MAX_CATCH_UPS = 2,
    SPARE_STEPS = 64,
    ROUTINE_DIVISOR = 200, /* Sweeps that nothing calls for take at most this part of the time. */
};

/* What a reading of the watched units found. */
struct survey {
    struct map mains; /* The main greenlets of the live threads. */
    int64_t started_count, reference_count;
    int64_t least_unexplained, most_unexplained; /* Their other references, which may change during the reading. */
};

static bool is_full(const struct greenlet_census *census)
{
    return census->watched.count >= MAX_WATCHED_SIZE / census->quarry.unit_size;
}

static void watch(struct greenlet_census *census, uint64_t address, uint64_t now_ns)
{
    if (is_full(census) || !map_add(&census->watched, address))
        return;
    struct watched_unit unit = {address, now_ns};
    if (census->free_entries.count)
        census->units.items[census->free_entries.items[--census->free_entries.count]] = unit;
    else
        ARRAY_PUSH(&census->units, unit);
}

static void forget_idle_units(struct greenlet_census *census, uint64_t now_ns)
{
    size_t idle_count =
        ARRAY_SUM(size_t, unit, &census->units, unit->address && now_ns > unit->used_ns + UNIT_IDLE_AFTER_NS);
    uint64_t patience_ns = idle_count > (census->quarry.block_size ? MAX_IDLE_UNITS : MAX_IDLE_PAGES)
                               ? UNIT_IDLE_AFTER_NS
                               : FORGET_UNIT_AFTER_NS;
    ARRAY_EACH(unit, &census->units) {
        if (!unit->address || now_ns <= unit->used_ns + patience_ns)
            continue;
        map_remove(&census->watched, TAKE_VALUE(unit->address, 0));
        ARRAY_PUSH(&census->free_entries, (size_t)(unit - census->units.items));
    }
}

/* Each place in the unit has its own position in `ids`, so that one greenlet's end moves no other. */
static bool survey_unit(const struct greenlet_layout *layout, uint64_t address, const uint64_t *words, size_t size,
                        struct survey *survey, uint64_t *ids)
{
    bool has_any = false;
    for (size_t offset = 0; offset < size; offset += HEAP_ALIGNMENT) {
        const uint64_t *body = words + offset / WORD_SIZE;
        if (*body != layout->user_vtable)
            continue;
        has_any = true;
        bool has_started = map_get(&survey->mains, body[layout->user_main]);
        survey->started_count += has_started;
        survey->reference_count += has_started + (int64_t)map_get(&survey->mains, body[layout->user_parent]);
        if (has_started && body[layout->stack_start])
            ids[offset / GREENLET_MIN_BODY_SIZE] = address + offset;
    }
    return has_any;
}

static void survey_units(struct greenlet_census *census, const struct greenlet_layout *layout, pid_t tid,
                         struct survey *survey, task_id_list *ids)
{
    /* A body can reach beyond the page in which it begins, but not beyond its pool. */
    const size_t unit_size = census->quarry.unit_size, places = unit_size / GREENLET_MIN_BODY_SIZE;
    const size_t read_size = unit_size + (census->quarry.block_size ? 0 : GREENLET_MAX_BODY_SIZE);
    AUTO_FREE uint64_t *words = must_alloc(UNITS_PER_READ * read_size + GREENLET_MAX_BODY_SIZE);
    ARRAY_RESERVE(ids, census->units.count * places + 1);
    ids->count = census->units.count * places;
    memset(ids->items, 0, ids->count * sizeof *ids->items);
    census->surveyed_ns = clock_now_ns();
    for (size_t next = 0; next < census->units.count;) {
        struct remote_span spans[UNITS_PER_READ];
        size_t entries[UNITS_PER_READ], count = 0;
        for (; next < census->units.count && count < UNITS_PER_READ; next++) {
            entries[count] = next;
            spans[count] = (struct remote_span){census->units.items[next].address, read_size};
            count += spans[count].runtime_address != 0;
        }
        remote_read_spans(tid, spans, count, words);
        memset(words + count * read_size / WORD_SIZE, 0, GREENLET_MAX_BODY_SIZE);
        for (size_t i = 0; i < count; i++)
            if (survey_unit(layout, spans[i].runtime_address, words + i * read_size / WORD_SIZE, unit_size, survey,
                            ids->items + entries[i] * places))
                census->units.items[entries[i]].used_ns = census->surveyed_ns;
    }
}

static int64_t count_references(const struct greenlet_library *library, const struct task_reading *reading)
{
    return ARRAY_SUM(int64_t, thread, &library->threads, greenlet_thread_count_references(thread, reading));
}

static struct survey take_survey(struct greenlet_census *census, const struct greenlet_library *library,
                                 const struct task_reading *reading, task_id_list *ids)
{
    struct survey survey = {0};
    ARRAY_EACH(thread, &library->threads) {
        map_add(&survey.mains, thread->main_object);
    }
    int64_t before = count_references(library, reading);
    survey_units(census, &library->layout, reading->tid, &survey, ids);
    int64_t after = count_references(library, reading);
    survey.least_unexplained = MIN(before, after) - survey.reference_count;
    survey.most_unexplained = MAX(before, after) - survey.reference_count;
    map_deinit(&survey.mains);
    ARRAY_EACH(thread, &library->threads) {
        ARRAY_PUSH(ids, thread->main_body);
    }
    return survey;
}

/* A search among the newest objects for the greenlets that a survey has missed. */
struct catch_up {
    struct greenlet_census *census;
    const struct greenlet_library *library;
    pid_t tid;
    struct map new_units, bodies;
    int64_t wanted_references;
    size_t steps_left;
};

static bool is_main(const struct greenlet_library *library, uint64_t object)
{
    return ARRAY_ANY(thread, &library->threads, thread->main_object == object);
}

static void visit_newborn(void *context, uint64_t body)
{
    struct catch_up *search = context;
    const struct greenlet_layout *layout = &search->library->layout;
    uint64_t unit = body - body % search->census->quarry.unit_size, words[GREENLET_MAX_BODY_SIZE / WORD_SIZE];
    bool was_watched = map_get(&search->census->watched, unit) && !map_get(&search->new_units, unit);
    if (was_watched || !map_add(&search->bodies, body) ||
        !remote_read(search->tid, body, words, (size_t)layout->word_count * WORD_SIZE) || *words != layout->user_vtable)
        return;
    map_add(&search->new_units, unit);
    watch(search->census, unit, clock_now_ns());
    search->wanted_references -=
        is_main(search->library, words[layout->user_main]) + is_main(search->library, words[layout->user_parent]);
    /* If references have been put down to others by mistake, more greenlets are missing than it seems. */
    if (search->wanted_references <= 0)
        search->steps_left = SPARE_STEPS;
}

static int64_t missing_references(const struct greenlet_census *census, const struct survey *survey)
{
    return MAX(survey->least_unexplained - census->other_references, 0);
}

/* Says whether it has found any. */
static bool catch_up(struct greenlet_census *census, const struct greenlet_library *library,
                     const struct task_reading *reading, int64_t wanted_references)
{
    struct catch_up search = {census, library, reading->tid, .wanted_references = wanted_references,
                              .steps_left = wanted_references ? SIZE_MAX : SPARE_STEPS};
    greenlet_visit_newborn(&library->layout, reading, visit_newborn, &search, &search.steps_left);
    bool has_found = search.new_units.count;
    map_deinit(&search.new_units);
    map_deinit(&search.bodies);
    return has_found;
}

/* How long a sweep may take now, or 0. Many short ones would leave greenlets unfound for longer than a few long ones.
 */
static uint64_t allow_sweep(struct greenlet_census *census, bool is_short_of_greenlets, uint64_t now_ns)
{
    double earned_ns = census->credited_ns ? SWEEP_SHARE * (double)(now_ns - census->credited_ns) : FIRST_CREDIT_NS;
    census->credit_ns = MIN(census->credit_ns + (int64_t)earned_ns, (int64_t)FIRST_CREDIT_NS);
    census->credited_ns = now_ns;
    int64_t needed_ns = (int64_t)(census->sweep_cost_ns ? MAX_BURST_NS : MIN(census->last_sweep_cost_ns, MAX_BURST_NS));
    bool is_routine = now_ns >= census->swept_ns + SWEEP_INTERVAL_NS + census->last_sweep_cost_ns * ROUTINE_DIVISOR;
    bool is_wanted = is_short_of_greenlets || is_routine || census->sweep_cost_ns || !census->is_whole;
    return is_wanted && census->credit_ns >= needed_ns ? MIN((uint64_t)census->credit_ns, MAX_BURST_NS) : 0;
}

/* Says whether the sweep got to the end. */
static bool sweep(struct greenlet_census *census, const struct task_reading *reading, uint64_t allowed_ns)
{
    AUTO_FREE heap_unit_list found = {0};
    uint64_t started_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool has_ended = heap_sweep_continue(&census->sweep, reading, &census->quarry, started_ns + allowed_ns, &found);
    uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns, now_ns = clock_now_ns();
    ARRAY_EACH(unit, &found) {
        watch(census, *unit, now_ns);
    }
    census->credit_ns -= (int64_t)cost_ns;
    census->sweep_cost_ns += cost_ns;
    if (has_ended) {
        census->last_sweep_cost_ns = TAKE_VALUE(census->sweep_cost_ns, 0);
        census->swept_ns = now_ns;
        census->is_whole = true;
    }
    return has_ended;
}

void greenlet_census_take(struct greenlet_census *census, const struct greenlet_library *library,
                          const struct task_reading *reading, task_id_list *ids)
{
    const struct greenlet_layout *layout = &library->layout;
    if (!census->quarry.vtable)
        census->quarry =
            heap_quarry_like(reading, layout->user_vtable, library->threads.items[0].main_body,
                             (layout->main_state + 1ULL) * WORD_SIZE, (size_t)layout->word_count * WORD_SIZE);
    forget_idle_units(census, census->surveyed_ns);
    struct survey survey = take_survey(census, library, reading, ids);
    census->other_references = MAX(MIN(census->other_references, survey.most_unexplained), 0);
    for (int i = 0; i < MAX_CATCH_UPS && census->credited_ns && missing_references(census, &survey) &&
                    catch_up(census, library, reading, missing_references(census, &survey));
         i++)
        survey = take_survey(census, library, reading, ids);

    uint64_t allowed_ns = reading->is_only_look
                              ? ONLY_SWEEP_NS
                              : allow_sweep(census, missing_references(census, &survey), clock_now_ns());
    if (allowed_ns) {
        bool has_ended = sweep(census, reading, allowed_ns);
        /* Greenlets have been made behind the sweep, and more are made while those are looked for. */
        catch_up(census, library, reading, INT64_MAX);
        catch_up(census, library, reading, 0);
        survey = take_survey(census, library, reading, ids);
        if (has_ended && !is_full(census))
            census->other_references = survey.most_unexplained;
    }
    /* A greenlet has one reference or two, and the missing ones are taken to be like the rest. */
    double missing = (double)missing_references(census, &survey);
    double share = survey.started_count ? (double)survey.started_count / (double)survey.reference_count : 1;
    census->missing_count = (uint64_t)lround(missing * share);
}

void greenlet_census_deinit(struct greenlet_census *census)
{
    heap_sweep_deinit(&census->sweep);
    free(census->units.items);
    free(census->free_entries.items);
    map_deinit(&census->watched);
}
