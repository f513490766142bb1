#include "profile/analysis/causes/causes.h"

#include <math.h>

#include "base/memory.h"

/* Within one wait, a function that has less than the first share of the root cause's time is counted at the deepest
 * caller that has the second. A slow query is then one cause, and not one for each of its leaves. */
#define LEAST_SHARE_OF_WAIT 0.25
#define MOST_OF_WAIT 0.75

/* Of the rest, causes under this share of the whole are added up at the deepest caller under which they reach it. */
#define LEAST_SHARE_OF_ALL 0.02

/* How far above its own function a cause may be counted. A file may have stacks of any depth. */
#define MAX_CALLERS 256

/* A sleeper always has a kind of wait, if kinds were recorded at all. */
static bool lacks_wait_kinds(const struct profile *profile)
{
    bool has_sleepers = false;
    ARRAY_EACH(sample, &profile->samples) {
        if (sample->wait_kind != WAIT_NONE)
            return false;
        has_sleepers |= sample->state == THREAD_SLEEPING;
    }
    return has_sleepers;
}

char *causes_find_lack(const struct profile *profile)
{
    if (profile->backend == STRING_EMPTY && !mode_samples_all_time(profile->mode))
        return must_strdup("its format does not say what threads wait for");
    if (!mode_samples_all_time(profile->mode) || !profile_counts_time(profile))
        return must_format("it has %s, and not every thread on the wall clock", mode_traits(profile->mode)->quantity);
    if (profile->lock_role != LOCK_ROLE_ANY)
        return must_format("it has %s", lock_role_threads(profile->lock_role));
    if (!profile->has_timeline)
        return must_strdup("its samples have no times");
    if (lacks_wait_kinds(profile))
        return must_strdup("it does not say what its sleeping threads wait for, as older recordings do not");
    return NULL;
}

bool cause_query_covers(const struct profile *profile, const struct cause_query *query, uint32_t index)
{
    const struct sample *sample = &profile->samples.items[index];
    if (query->is_chosen)
        return query->is_chosen[index];
    return sample->state != THREAD_RUNNING && wait_traits(sample->wait_kind)->is_lock_like;
}

uint64_t sample_length_ns(const struct profile *profile, const struct sample *sample)
{
    return (uint64_t)fmin(sample->weight * profile->ns_per_weight, 0x1p62 / (double)profile->samples.count);
}

/* What makes the steps of two chains alike. It is interned by its bytes. */
struct step_key {
    uint32_t earlier; /* The id of the steps before it, plus one; or 0. */
    uint32_t path, waker_name;
    uint8_t state, type, via, evidence;
};

/* A sample that is to be explained. */
struct victim {
    uint32_t sample;
    uint32_t group; /* The key of its chain without the last step's path. */
    uint32_t wait;  /* Numbers the wait for the root cause, within that group. */
    uint32_t path;  /* Where the last step is counted. */
    uint64_t waited_ns;
};

/* Finds, for each step of each cause, which of several threads or locks weighs most. */
struct contest {
    struct map entrant_ns; /* By a step and an entrant. */
    struct map leader_ns;  /* By a step. */
};

struct finder {
    const struct profile *profile;
    struct wait_links links;
    ARRAY(struct victim) victims;
    struct interner keys;
    struct map places; /* By the key of a chain: its place among the causes, plus one. */
    struct contest threads, locks, wakers;
};

static uint32_t caller_of(const struct finder *finder, uint32_t path)
{
    return finder->links.paths[finder->profile->stacks.items[path].caller];
}

static uint32_t key_of(struct finder *finder, const struct chain *chain, uint32_t last_path)
{
    const struct profile *profile = finder->profile;
    uint32_t id = 0;
    for (size_t i = 0; i < chain->length; i++) {
        const struct sample *sample = &profile->samples.items[chain->samples[i]];
        const struct wait_link *link = &chain->links[i];
        bool is_on_cpu = link->type == LINK_NONE;
        struct step_key key = {
            .earlier = id,
            .path = i + 1 < chain->length ? wait_links_path(&finder->links, chain->samples[i]) : last_path,
            .waker_name = link->type == LINK_NOT_SAMPLED ? link->wake->waker_name : STRING_EMPTY,
            .state = is_on_cpu && (i == 0 || sample->state == THREAD_STOPPED) ? sample->state : THREAD_RUNNING,
            .type = chain->is_cycle ? LINK_THREAD : link->type,
            .via = is_on_cpu ? WAIT_NONE : link->via,
            .evidence = link->evidence,
        };
        id = interner_add(&finder->keys, &key, sizeof key) + 1;
    }
    return id;
}

/* Adds an amount at a path and at its callers. `key`, like those of `sums`, is a pair: the number of a set of victims
 * (a wait or a group), and the path. */
static void add_to_callers(const struct finder *finder, struct map *sums, uint64_t key, uint64_t amount)
{
    uint32_t path = (uint32_t)key;
    for (int i = 0; i <= MAX_CALLERS && path != STACK_EMPTY; i++, path = caller_of(finder, path))
        map_increase(sums, map_key_of_pair((uint32_t)(key >> 32), path), amount);
}

/* The deepest of the path and its callers that has that much in the set; or else the path itself. */
static uint32_t deepest_with(const struct finder *finder, const struct map *sums, uint32_t set, uint32_t own,
                             double least_ns)
{
    uint32_t path = own;
    for (int i = 0; i <= MAX_CALLERS && path != STACK_EMPTY; i++, path = caller_of(finder, path))
        if ((double)map_get(sums, map_key_of_pair(set, path)) >= least_ns)
            return path;
    return own;
}

static void merge_within_waits(struct finder *finder)
{
    CLEANUP(map_deinit) struct map wait_ns = {0}, self_ns = {0}, total_ns = {0}, is_spread = {0};
    ARRAY_EACH(victim, &finder->victims) {
        map_increase(&wait_ns, victim->wait, victim->waited_ns);
        map_increase(&self_ns, map_key_of_pair(victim->wait, victim->path), victim->waited_ns);
    }
    MAP_EACH(entry, &self_ns) {
        if ((double)entry->value < LEAST_SHARE_OF_WAIT * (double)map_get(&wait_ns, entry->key >> 32))
            map_put(&is_spread, entry->key >> 32, true);
    }
    MAP_EACH(entry, &self_ns) {
        if (map_get(&is_spread, entry->key >> 32))
            add_to_callers(finder, &total_ns, entry->key, entry->value);
    }
    ARRAY_EACH(victim, &finder->victims) {
        double whole_ns = (double)map_get(&wait_ns, victim->wait);
        if ((double)map_get(&self_ns, map_key_of_pair(victim->wait, victim->path)) < LEAST_SHARE_OF_WAIT * whole_ns)
            victim->path = deepest_with(finder, &total_ns, victim->wait, victim->path, MOST_OF_WAIT * whole_ns);
    }
}

static void merge_small_causes(struct finder *finder, double least_ns)
{
    CLEANUP(map_deinit) struct map self_ns = {0}, small_ns = {0};
    ARRAY_EACH(victim, &finder->victims) {
        map_increase(&self_ns, map_key_of_pair(victim->group, victim->path), victim->waited_ns);
    }
    MAP_EACH(entry, &self_ns) {
        if ((double)entry->value < least_ns)
            add_to_callers(finder, &small_ns, entry->key, entry->value);
    }
    ARRAY_EACH(victim, &finder->victims) {
        if ((double)map_get(&self_ns, map_key_of_pair(victim->group, victim->path)) < least_ns)
            victim->path = deepest_with(finder, &small_ns, victim->group, victim->path, least_ns);
    }
}

/* Returns whether the entrant now leads, and counts it if it is new. */
static bool contest_add(struct contest *contest, uint32_t step, uint32_t entrant, uint64_t ns, size_t *count)
{
    uint64_t key = map_key_of_pair(step, entrant), earlier_ns = map_get(&contest->entrant_ns, key);
    *count += !earlier_ns;
    map_put(&contest->entrant_ns, key, earlier_ns + ns);
    bool leads = earlier_ns + ns > map_get(&contest->leader_ns, step);
    if (leads)
        map_put(&contest->leader_ns, step, earlier_ns + ns);
    return leads;
}

static void contest_deinit(struct contest *contest)
{
    map_deinit(&contest->entrant_ns);
    map_deinit(&contest->leader_ns);
}

static void add_step(struct finder *finder, struct chain_step *step, uint32_t step_id, const struct sample *sample,
                     const struct wait_link *link, uint64_t waited_ns)
{
    bool leads = contest_add(&finder->threads, step_id, sample->thread, waited_ns, &step->thread_count);
    if (leads) {
        step->thread = sample->thread;
        step->stack = sample->stack;
        step->own_stack = finder->links.own_stacks[sample->stack];
        /* A lock's waiter may be woken now and then. */
        step->state = step->state == THREAD_SLEEPING ? THREAD_SLEEPING : sample->state;
    }
    if (link->type == LINK_NOT_SAMPLED)
        leads = contest_add(&finder->wakers, step_id, (uint32_t)link->wake->waker_tid, waited_ns, &(size_t){0});
    if (leads)
        step->link = *link;
    if (sample->waits_for && contest_add(&finder->locks, step_id, sample->waits_for, waited_ns, &step->lock_count))
        step->lock = sample->waits_for;
}

static void add_chain(struct finder *finder, const struct chain *chain, uint32_t path, struct causes *causes)
{
    const struct profile *profile = finder->profile;
    uint32_t key = key_of(finder, chain, path);
    struct cause *cause = MAP_ITEM(&finder->places, key, &causes->items, (struct cause){.is_cycle = chain->is_cycle});
    uint32_t place = (uint32_t)(cause - causes->items.items);
    uint64_t waited_ns = sample_length_ns(profile, &profile->samples.items[chain->samples[0]]);
    cause->waited_ns += waited_ns;
    cause->is_merged |= path != wait_links_path(&finder->links, chain->samples[chain->length - 1]);
    for (uint32_t i = 0; i < chain->length; i++) {
        if (cause->steps.count == i)
            ARRAY_PUSH(&cause->steps, (struct chain_step){0});
        add_step(finder, &cause->steps.items[i], place * MAX_CHAIN_LENGTH + i,
                 &profile->samples.items[chain->samples[i]], &chain->links[i], waited_ns);
    }
    struct chain_step *root = &cause->steps.items[chain->length - 1];
    if (cause->is_merged)
        root->stack = root->own_stack = path;
    if (profile->samples.items[chain->samples[chain->length - 1]].state == THREAD_RUNNABLE)
        cause->runnable_ns += waited_ns;
    if (root->state == THREAD_RUNNING || root->state == THREAD_RUNNABLE)
        root->state = 2 * cause->runnable_ns > cause->waited_ns ? THREAD_RUNNABLE : THREAD_RUNNING;
}

static void find_victims(struct finder *finder, const struct cause_query *query, struct causes *causes)
{
    const struct profile *profile = finder->profile;
    CLEANUP(interner_deinit) struct interner waits = {0};
    struct chain chain;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        uint64_t waited_ns = sample_length_ns(profile, sample);
        causes->total_ns += !query->is_chosen || query->is_chosen[i] ? waited_ns : 0;
        if (!cause_query_covers(profile, query, i) || !waited_ns) {
            causes->left_out_ns[sample->wait_kind] += !query->is_chosen && sample->wait_kind ? waited_ns : 0;
            continue;
        }
        causes->explained_ns += waited_ns;
        chain_follow(&finder->links, i, &chain);
        uint32_t root = chain.samples[chain.length - 1], group = key_of(finder, &chain, STACK_EMPTY);
        uint64_t wait[] = {map_key_of_pair(group, profile->samples.items[root].thread),
                           chain.links[chain.length > 1 ? chain.length - 2 : 0].ended_ns};
        ARRAY_PUSH(&finder->victims, (struct victim){i, group, interner_add(&waits, wait, sizeof wait),
                                                     wait_links_path(&finder->links, root), waited_ns});
    }
}

static int compare_causes(const void *first, const void *second)
{
    const struct cause *a = first, *b = second;
    return COMPARE(b->waited_ns, a->waited_ns) ?: COMPARE(a->steps.items[0].link.sample, b->steps.items[0].link.sample);
}

void causes_find(struct causes *causes, const struct profile *profile, const struct cause_query *query)
{
    *causes = (struct causes){0};
    struct finder finder = {.profile = profile};
    wait_links_init(&finder.links, profile);
    find_victims(&finder, query, causes);
    merge_within_waits(&finder);
    merge_small_causes(&finder, LEAST_SHARE_OF_ALL * (double)causes->explained_ns);
    struct chain chain;
    ARRAY_EACH(victim, &finder.victims) {
        chain_follow(&finder.links, victim->sample, &chain);
        add_chain(&finder, &chain, victim->path, causes);
    }
    ARRAY_SORT(&causes->items, compare_causes);
    wait_links_deinit(&finder.links);
    interner_deinit(&finder.keys);
    map_deinit(&finder.places);
    contest_deinit(&finder.threads);
    contest_deinit(&finder.locks);
    contest_deinit(&finder.wakers);
    free(finder.victims.items);
}

void causes_deinit(struct causes *causes)
{
    ARRAY_FREE(cause, &causes->items, free(cause->steps.items));
}
