#include "render/viewer/waits.h"

#include "base/memory.h"
#include "profile/analysis/causes/causes.h"
#include "render/report/json_values.h"
#include "render/report/why/step_words.h"

struct packer {
    struct code *code;
    struct wait_links links;
    struct pack_table *table;
    struct interner link_keys; /* Numbered as the table's rows are. */
};

/* All that a link's row is made from. It is interned by its bytes. */
struct link_key {
    uint32_t next;
    uint32_t lock, via, evidence;        /* Of the waiter. */
    uint32_t thread, stack, state;       /* Of the thread that it waits for; the thread is plus one, or 0. */
    uint32_t end, end_via, is_last_step; /* What that one waits for. With no thread, `end` is a text. */
};

/* Returns whether it is new, and so needs its row. */
static bool number_link(struct packer *packer, const struct link_key *key, uint32_t *row)
{
    *row = interner_add(&packer->link_keys, key, sizeof *key);
    return *row == packer->table->row_count;
}

static uint32_t add_object(struct packer *packer, const struct chain_step *waiter)
{
    AUTO_FREE char *object = step_words_object(packer->links.profile, waiter);
    return pack_text(packer->code->pack, object);
}

static uint32_t add_end(struct packer *packer, const struct cause *cause)
{
    const struct profile *profile = packer->links.profile;
    const struct chain_step *last = cause_last_step(cause);
    AUTO_FREE char *words = step_words_end(profile, cause, profile->threads.items[last->thread].pid);
    if (!words)
        return 0;
    struct link_key key = {.lock = last->lock, .via = last->link.via, .end = pack_text(packer->code->pack, words)};
    uint32_t row;
    if (number_link(packer, &key, &row))
        PACK_ROW(packer->table, 0, add_object(packer, last), 0, 0, key.end, 0, 0);
    return row;
}

static uint32_t add_step(struct packer *packer, const struct cause *cause, const struct chain_step *step, uint32_t next)
{
    const struct chain_step *waiter = step - 1;
    struct link_key key = {
        next,        waiter->lock, waiter->link.via, waiter->link.evidence, step->thread + 1,
        step->stack, step->state,  step->link.type,  step->link.via,        step == cause_last_step(cause)};
    uint32_t row;
    if (number_link(packer, &key, &row)) {
        struct pack *pack = packer->code->pack;
        AUTO_FREE char *activity = step_words_activity(&packer->code->naming, cause, step);
        PACK_ROW(packer->table, next, add_object(packer, waiter), key.thread, code_add_stack(packer->code, step->stack),
                 pack_text(pack, activity), pack_text(pack, step_words_evidence(&waiter->link)),
                 code_add_place(packer->code, step->own_stack).callers);
    }
    return row;
}

static uint32_t add_chain(struct packer *packer, uint32_t sample)
{
    struct chain chain;
    chain_follow(&packer->links, sample, &chain);
    struct chain_step steps[MAX_CHAIN_LENGTH] = {0};
    for (size_t i = 0; i < chain.length; i++) {
        const struct sample *own = &packer->links.profile->samples.items[chain.samples[i]];
        steps[i] = (struct chain_step){.thread = own->thread,
                                       .stack = own->stack,
                                       .own_stack = packer->links.own_stacks[own->stack],
                                       .state = own->state,
                                       .lock = own->waits_for,
                                       .link = chain.links[i]};
    }
    struct cause cause = {.waited_ns = 1, .steps = {steps, chain.length}, .is_cycle = chain.is_cycle};
    uint32_t row = add_end(packer, &cause);
    for (size_t i = chain.length - 1; i > 0; i--)
        row = add_step(packer, &cause, &steps[i], row);
    return row;
}

static void find_causes(struct packer *packer, struct sample_cause *causes)
{
    /* Only threads have causes. The copy shares all else with the profile. */
    const struct profile *profile = packer->code->profile;
    struct profile of_threads = *profile;
    of_threads.samples.items = NULL;
    of_threads.samples.count = of_threads.samples.capacity = 0;
    ARRAY_APPEND(&of_threads.samples, &profile->samples);
    ARRAY_KEEP(sample, &of_threads.samples, !sample->is_suspended);
    wait_links_init(&packer->links, &of_threads);
    for (uint32_t i = 0, kept = 0; i < profile->samples.count; kept += !profile->samples.items[i++].is_suspended) {
        const struct sample *sample = &profile->samples.items[i];
        if (sample->is_suspended || !sample_is_asleep(sample))
            continue;
        uint32_t own_stack = packer->links.own_stacks[sample->stack];
        causes[i].place = code_add_place(packer->code, own_stack).function;
        causes[i].link = add_chain(packer, kept);
    }
    wait_links_deinit(&packer->links);
    free(of_threads.samples.items);
}

struct sample_cause *waits_pack(struct code *code)
{
    struct packer packer = {
        .code = code,
        .table =
            PACK_TABLE(code->pack, "links", "next", "object", "thread", "stack", "activity", "evidence", "callers"),
    };
    number_link(&packer, &(struct link_key){0}, &(uint32_t){0});
    PACK_ROW(packer.table, 0, 0, 0, 0, 0, 0, 0);
    struct sample_cause *causes = must_zalloc((code->profile->samples.count + 1) * sizeof *causes);
    AUTO_FREE char *lack = causes_find_lack(code->profile);
    json_object_set_new(code->pack->facts, "causesLack", json_of_text(lack));
    if (!lack)
        find_causes(&packer, causes);
    interner_deinit(&packer.link_keys);
    return causes;
}
