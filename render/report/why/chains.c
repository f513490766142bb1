/* Writes each victim, and under it the chains that held it up, a line for each link. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "render/report/why/step_words.h"
#include "render/report/why/why_report.h"
#include "render/report/why/words.h"

enum {
    USUAL_CAUSES = 12,
    FEW_CALLERS = 3, /* With no more than these, a function's name is enough to find it. */
    SHARE_WIDTH = 7
};

#define LEAST_SHARE 0.005 /* Of the whole, for a cause to be shown. */

/* A line such as "on a pipe, for helper (pid 4130), running in compress". */
struct link_words {
    char *object; /* "on a pipe, ", or empty. */
    char *rest;
};

typedef ARRAY(struct link_words) chain_words;

struct writer {
    struct document *document;
    const struct findings *findings;
    const struct cause *end; /* The first cause that is not shown. */
    struct interner functions;
    struct map paths; /* By a function that is shown: its path plus one, or SEVERAL_PATHS. */
};

#define SEVERAL_PATHS UINT64_MAX

static void chain_words_deinit(chain_words *words)
{
    ARRAY_EACH(link, words) {
        free(link->object);
        free(link->rest);
    }
    free(words->items);
}

static uint32_t function_id(struct writer *writer, const struct code_place *place)
{
    return interner_add(&writer->functions, place->function, strlen(place->function));
}

static void note_place(struct writer *writer, const struct chain_step *step)
{
    CLEANUP(code_place_deinit) struct code_place place;
    code_place_init(&place, &writer->findings->naming, step->own_stack);
    uint32_t id = function_id(writer, &place);
    uint64_t path = writer->findings->paths[step->own_stack] + 1ULL, earlier = map_get(&writer->paths, id);
    map_put(&writer->paths, id, earlier && earlier != path ? SEVERAL_PATHS : path);
}

static void write_callers(struct writer *writer, const struct chain_step *step, int indent)
{
    CLEANUP(code_place_deinit) struct code_place place;
    code_place_init(&place, &writer->findings->naming, step->own_stack);
    bool is_ambiguous = map_get(&writer->paths, function_id(writer, &place)) == SEVERAL_PATHS;
    bool is_cut = place.callers && strstr(place.callers, "…");
    if (place.callers && (place.caller_count > FEW_CALLERS || is_cut || is_ambiguous))
        document_line(writer->document, "%*scalled from %s", indent, "", place.callers);
}

static char *name_others(size_t thread_count)
{
    if (thread_count < 2)
        return must_strdup("");
    return must_format(" and %zu other thread%s", thread_count - 1, thread_count == 2 ? "" : "s");
}

static chain_words describe_chain(const struct findings *findings, const struct cause *cause)
{
    const struct profile *profile = findings->profile;
    const struct chain_step *steps = cause->steps.items;
    int32_t home_pid = profile->threads.items[steps[0].thread].pid;
    chain_words words = {0};
    for (size_t i = 1; i < cause->steps.count; i++) {
        AUTO_FREE char *name = step_words_thread(profile, steps[i].thread, home_pid);
        AUTO_FREE char *others = name_others(steps[i].thread_count);
        AUTO_FREE char *activity = step_words_activity(&findings->naming, cause, &steps[i]);
        char *rest = must_format("for %s%s, %s  %s", name, others, activity, step_words_evidence(&steps[i - 1].link));
        ARRAY_PUSH(&words, (struct link_words){step_words_object(profile, &steps[i - 1]), rest});
    }
    char *end = step_words_end(profile, cause, home_pid);
    if (end)
        ARRAY_PUSH(&words, (struct link_words){step_words_object(profile, cause_last_step(cause)), end});
    if (!words.count)
        ARRAY_PUSH(&words,
                   (struct link_words){must_strdup(""), step_words_activity(&findings->naming, cause, &steps[0])});
    return words;
}

/* Whether the chain is as the one above it up to that one's last thread, so that "…" can stand for no other start. */
static bool repeats_start(const chain_words *words, const chain_words *previous)
{
    if (!previous->count || words->count < previous->count || !*previous->items[0].object)
        return false;
    for (size_t i = 0; i < previous->count; i++)
        if (strcmp(words->items[i].object, previous->items[i].object) != 0 ||
            (i + 1 < previous->count && strcmp(words->items[i].rest, previous->items[i].rest) != 0))
            return false;
    return true;
}

static void write_chain(struct writer *writer, const struct cause *cause, const chain_words *words,
                        const chain_words *previous)
{
    bool is_repeated = repeats_start(words, previous);
    size_t first = is_repeated ? previous->count - 1 : 0;
    double percent = 100 * (double)cause->waited_ns / (double)writer->findings->causes.explained_ns;
    AUTO_FREE char *share = percent < 0.5 ? must_strdup("<1%  ") : must_format("%ld%%  ", lround(percent));
    document_line(writer->document, "%*s%s%s", SHARE_WIDTH, share, is_repeated ? "… " : words->items[first].object,
                  words->items[first].rest);
    for (size_t i = first + 1; i < words->count; i++)
        document_line(writer->document, "%*s%s%s", SHARE_WIDTH, "", words->items[i].object, words->items[i].rest);
    enum link_type end = cause_last_step(cause)->link.type;
    if (end == LINK_NONE || (end == LINK_OUTSIDE && cause->steps.count > 1))
        write_callers(writer, cause_last_step(cause), SHARE_WIDTH + 2);
}

/* A name that only one thread has needs no id. */
static char *name_victim(const struct profile *profile, uint32_t id)
{
    const struct thread *own = &profile->threads.items[id];
    bool is_shared = own->name == STRING_EMPTY;
    ARRAY_EACH(thread, &profile->threads) {
        is_shared |= thread->name == own->name && thread->tid != own->tid;
    }
    bool is_process = own->pid == own->tid && profile->has_process_roots;
    return is_shared ? step_words_thread(profile, id, is_process ? 0 : own->pid)
                     : must_strdup(profile_string(profile, own->name));
}

static void write_heading(struct writer *writer, const struct victim *victim)
{
    const struct findings *findings = writer->findings;
    const struct chain_step *step = &victim->causes.items[0]->steps.items[0];
    AUTO_FREE char *name = name_victim(findings->profile, step->thread);
    AUTO_FREE char *others = name_others(victim->thread_count);
    AUTO_FREE char *time = must_format("%s of %s", words_for_time(victim->waited_ns).text,
                                       words_for_time(MAX(victim->total_ns, victim->waited_ns)).text);
    if (victim->is_own_time) {
        document_add(writer->document, BLOCK_HEADING, "%s%s spent %s %s", name, others, time,
                     findings->is_chosen ? "awake" : "woken, and yet to run");
        return;
    }
    CLEANUP(code_place_deinit) struct code_place place;
    code_place_init(&place, &findings->naming, step->own_stack);
    document_add(writer->document, BLOCK_HEADING, "%s%s waited %s, in %s", name, others, time, place.function);
    write_callers(writer, step, 2);
}

static void write_victim(struct writer *writer, const struct victim *victim)
{
    write_heading(writer, victim);
    CLEANUP(chain_words_deinit) chain_words previous = {0};
    for (size_t i = 0; i < victim->causes.count && victim->causes.items[i] < writer->end; i++) {
        chain_words words = describe_chain(writer->findings, victim->causes.items[i]);
        write_chain(writer, victim->causes.items[i], &words, &previous);
        chain_words_deinit(&previous);
        previous = words;
    }
    document_section(writer->document);
}

static size_t count_shown(const struct causes *causes, size_t limit)
{
    size_t count = MIN(causes->items.count, limit ?: USUAL_CAUSES);
    while (!limit && count > 1 &&
           (double)causes->items.items[count - 1].waited_ns < LEAST_SHARE * (double)causes->explained_ns)
        count--;
    return count;
}

void why_write_chains(struct document *document, const struct findings *findings, size_t limit)
{
    const struct causes *causes = &findings->causes;
    size_t count = count_shown(causes, limit);
    if (!count)
        return;
    struct writer writer = {.document = document, .findings = findings, .end = causes->items.items + count};
    uint64_t rest_ns = causes->explained_ns;
    for (const struct cause *cause = causes->items.items; cause < writer.end; cause++) {
        note_place(&writer, &cause->steps.items[0]);
        note_place(&writer, cause_last_step(cause));
        rest_ns -= cause->waited_ns;
    }
    ARRAY_EACH(victim, &findings->victims) {
        if (victim->causes.items[0] < writer.end)
            write_victim(&writer, victim);
    }
    size_t rest = causes->items.count - count;
    if (rest)
        document_line(document, "Not shown: %zu smaller cause%s, %.1f%% in all. --limit all shows %s.", rest,
                      rest == 1 ? "" : "s", 100 * (double)rest_ns / (double)causes->explained_ns,
                      rest == 1 ? "it" : "them");
    interner_deinit(&writer.functions);
    map_deinit(&writer.paths);
}
