/* A function that gets probes. It does not change once the inbox knows it, so both threads may read it. */
#pragma once

#include "sampler/arch/function_exits.h"

enum function_kind {
    FUNCTION_NAMED,    /* It matches a pattern. */
    FUNCTION_QT,       /* It delivers an event. */
    FUNCTION_UNWINDER, /* It makes no span, but tells when others are left by an exception or longjmp. */
};

/* A function's probes are in groups, each with a budget of its own, as the last two also fire for other code. */
enum group_kind {
    GROUP_OWN,
    GROUP_CALLEES,
    GROUP_RETURN_SITES, /* In its callers, for when the others may miss its return. */
    GROUP_KIND_COUNT
};

struct traced_function {
    uint32_t id;
    enum function_kind kind;
    char *name;
    bool is_part;
    uint32_t common_roles; /* Of all its sites. */
    struct exits exits;
    site_list return_sites; /* Those that are known before it runs. */
};

static inline uint32_t group_of(const struct traced_function *function, enum group_kind kind)
{
    return function->id * GROUP_KIND_COUNT + kind;
}
