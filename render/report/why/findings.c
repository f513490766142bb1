#include "render/report/why/findings.h"

#include "base/memory.h"
#include "profile/analysis/hold_stacks.h"
#include "render/report/why/words.h"

bool cause_is_cut_short(const struct cause *cause)
{
    enum link_type type = cause_last_step(cause)->link.type;
    return !cause->is_cycle && (type == LINK_NOT_ENDED || type == LINK_UNKNOWN);
}

bool cause_is_deadlock(const struct cause *cause)
{
    const struct wait_link *closing = &cause_last_step(cause)->link;
    return cause->is_cycle && closing->evidence == EVIDENCE_OWNER &&
           (cause->steps.count == 1 || cause->steps.items[cause->steps.count - 2].link.evidence == EVIDENCE_OWNER);
}

enum cause_class cause_class(const struct cause *cause)
{
    if (cause->steps.count > 1)
        return CAUSE_KNOWN;
    if (cause->steps.items[0].link.type == LINK_NONE)
        return CAUSE_OWN;
    return cause_is_cut_short(cause) ? CAUSE_UNKNOWN : CAUSE_KNOWN;
}

/* In `places`, the key of the time in which victims were not asleep. No path is as large. */
#define OWN_TIME_KEY (1ULL << 32)

/* Paths that differ only where a heading does not show it, as in frames with no name, are one victim. */
static uint32_t number_heading(const struct findings *findings, struct interner *headings, const struct cause *cause)
{
    if (cause_class(cause) == CAUSE_OWN)
        return interner_add_text(headings, "");
    CLEANUP(code_place_deinit) struct code_place place;
    code_place_init(&place, &findings->naming, cause->steps.items[0].own_stack);
    AUTO_FREE char *text = must_format("%s\n%s", place.function, place.callers ?: "");
    return interner_add_text(headings, text);
}

/* Makes the victims, and fills `places`: by the path at which a thread waited, the index of its victim plus one. */
static void group_causes(struct findings *findings, struct map *places)
{
    CLEANUP(interner_deinit) struct interner headings = {0};
    ARRAY_EACH(cause, &findings->causes.items) {
        enum cause_class class = cause_class(cause);
        findings->class_ns[class] += cause->waited_ns;
        uint64_t key = class == CAUSE_OWN ? OWN_TIME_KEY : findings->paths[cause->steps.items[0].own_stack];
        if (!map_get(places, key))
            map_put(places, key, number_heading(findings, &headings, cause) + 1ULL);
        if (map_get(places, key) > findings->victims.count)
            ARRAY_PUSH(&findings->victims, (struct victim){.is_own_time = class == CAUSE_OWN});
        struct victim *victim = &findings->victims.items[map_get(places, key) - 1];
        ARRAY_PUSH(&victim->causes, cause);
        victim->waited_ns += cause->waited_ns;
    }
}

/* A cause names one of its threads, so the samples are asked which threads each victim stands for. */
static void count_threads(struct findings *findings, const struct map *places)
{
    const struct profile *profile = findings->profile;
    AUTO_FREE uint32_t *stack_places = must_zalloc(profile->stacks.count * sizeof *stack_places);
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++)
        stack_places[stack] =
            (uint32_t)map_get(places, findings->paths[stack]) ?: stack_places[profile->stacks.items[stack].caller];
    stack_places[STACK_EMPTY] = (uint32_t)map_get(places, STACK_EMPTY);

    AUTO_FREE uint64_t *thread_ns = must_zalloc((profile->threads.count + 1) * sizeof *thread_ns);
    CLEANUP(map_deinit) struct map members = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        if (findings->is_chosen && !findings->is_chosen[i])
            continue;
        thread_ns[sample->thread] += sample_length_ns(profile, sample);
        uint32_t place =
            sample_is_asleep(sample) ? stack_places[sample->stack] : (uint32_t)map_get(places, OWN_TIME_KEY);
        if (place && (findings->is_chosen || wait_traits(sample->wait_kind)->is_lock_like))
            map_put(&members, map_key_of_pair(place, sample->thread), 1);
    }
    for (uint32_t place = 1; place <= findings->victims.count; place++) {
        ARRAY_EACH(cause, &findings->victims.items[place - 1].causes) {
            map_put(&members, map_key_of_pair(place, (*cause)->steps.items[0].thread), 1);
        }
    }
    MAP_EACH(member, &members) {
        struct victim *victim = &findings->victims.items[(member->key >> 32) - 1];
        victim->thread_count++;
        victim->total_ns += thread_ns[(uint32_t)member->key];
    }
}

void findings_init(struct findings *findings, const struct profile *profile, const struct cause_query *query,
                   bool has_full_paths)
{
    *findings = (struct findings){.profile = profile,
                                  .naming.view = {.hides_lines = true, .has_full_paths = has_full_paths},
                                  .is_chosen = query->is_chosen,
                                  .paths = stacks_without_lines(profile)};
    frame_names_init(&findings->naming.names, profile);
    causes_find(&findings->causes, profile, query);
    CLEANUP(map_deinit) struct map places = {0};
    group_causes(findings, &places);
    count_threads(findings, &places);
}

void findings_deinit(struct findings *findings)
{
    ARRAY_EACH(victim, &findings->victims) {
        free(victim->causes.items);
    }
    free(findings->victims.items);
    free(findings->paths);
    causes_deinit(&findings->causes);
    frame_names_deinit(&findings->naming.names);
}
