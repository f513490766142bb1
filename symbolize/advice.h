/* Keeps account of why stacks lack names or callers, and tells the user what to do about the commoner causes. */
#pragma once

#include "profile/profile.h"
#include "symbolize/address_space.h"

enum flaw {
    FLAW_UNNAMED,
    FLAW_NOT_IN_PERF_MAP, /* Unnamed, though there is a perf map. */
    FLAW_NO_UNWIND_DATA,  /* The stack is cut there, or may lack a caller. */
    FLAW_STACK_SWITCH,
    FLAW_PACKED_SECTION, /* Debug information is there, and cannot be unpacked. */
};

/* All zeros is an empty one. */
struct advisor {
    ARRAY(struct flaw_cause) causes;
    struct map cause_ids;
    struct interner sets;    /* Of cause ids. */
    ARRAY(uint32_t) present; /* The causes in the stack that is being made. */
    enum jit jit;            /* Of its process. */
};

void advisor_deinit(struct advisor *advisor);

/* For a module that is about to be closed. */
void advisor_forget_module(struct advisor *advisor, const struct module *module);

void advisor_begin_stack(struct advisor *advisor, const struct address_space *space);

/* `module` is NULL for generated code. */
void advisor_note(struct advisor *advisor, enum flaw flaw, struct module *module);

/* A number for the set of flaws that were noted, which is 0 for none. */
uint32_t advisor_end_stack(struct advisor *advisor);

/* For each sample that goes into the profile, so that shares agree with its tallies. */
void advisor_count(struct advisor *advisor, uint32_t flaws, double weight);

/* Adds a passing note for each cause that a good share of the samples counted since the last call have. */
void advisor_add_notes(struct advisor *advisor, struct profile *profile, bool has_figures);
