/* How to get from each position in a binary to its caller: by its unwind data, by what its instructions tell, or not at
 * all, because a stack begins there. Each is worked out once. */
#pragma once

#include "symbolize/unwind/deduce.h"

struct module;

enum step_method {
    BY_UNWIND_DATA,   /* `rule` is of any kind but RULE_NONE. */
    BY_DEDUCED_RULE,  /* `rule` is a simple one, whose result should be checked. */
    BY_DOUBTFUL_RULE, /* The same, and it is a guess even then. */
    BY_GO_TABLE,      /* See go_step.h. */
    BY_NO_RULE,
    BY_SIGNAL_CONTEXT, /* A handler returns here. */
    AT_ROOT,
    AT_PLANTED_ROOT, /* No call led to this return address: it was put on a new stack, as by makecontext(). */
};

struct step_plan {
    enum step_method method;
    struct rule rule;
    uint8_t go_role;
};

enum call_kind {
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT
};

/* All zeros is an empty one. */
struct step_plan_cache {
    struct map indexes; /* A position to its plan's index plus one. */
    ARRAY(struct step_plan) plans;
    struct map calls; /* An ELF address to its call_kind plus one. */
};

void step_plan_cache_deinit(struct step_plan_cache *cache);

struct step_plan step_plan_find(struct module *module, struct code_position position);

/* The call that seems to end just before the address, which may be any. */
enum call_kind step_plan_call_before(struct module *module, uint64_t elf_address);
