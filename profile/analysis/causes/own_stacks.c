#include "profile/analysis/causes/own_stacks.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/names/identity.h"

enum frame_role {
    ROLE_OWN,
    ROLE_RUNTIME,
    ROLE_JAVA_METHOD,
    /* The JVM, its stubs and its library. Java's methods have names only with a perf map, so without one these frames
     * are all that there is to show. */
    ROLE_JAVA_RUNTIME,
};

/* The JVM's stubs have names such as "_complete_monitor_locking_Java". */
static enum frame_role role_of(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_frame_name(profile, frame);
    if (frame->language == LANGUAGE_JAVA)
        return identity_is_runtime(profile, frame) ? ROLE_JAVA_RUNTIME : ROLE_JAVA_METHOD;
    if (identity_is_runtime(profile, frame))
        return ROLE_RUNTIME;
    if (frame->kind != FRAME_JIT)
        return strstr(profile_string(profile, frame->module), "libjvm.so") ? ROLE_JAVA_RUNTIME : ROLE_OWN;
    bool is_monitor_stub = strstr(name, "monitor") && (text_starts_with(name, "_") || strstr(name, "Runtime1"));
    return is_monitor_stub ? ROLE_JAVA_RUNTIME : ROLE_OWN;
}

uint32_t *own_stacks_find(const struct profile *profile)
{
    uint32_t *own = must_zalloc(profile->stacks.count * sizeof *own);
    AUTO_FREE bool *is_java = must_zalloc(profile->stacks.count * sizeof *is_java); /* The leaf of the own stack. */
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        uint32_t caller = profile->stacks.items[stack].caller;
        enum frame_role role = role_of(profile, profile_leaf(profile, stack));
        bool is_dropped = role == ROLE_RUNTIME || (role == ROLE_JAVA_RUNTIME && is_java[caller]);
        own[stack] = is_dropped ? own[caller] : stack;
        is_java[stack] = is_dropped ? is_java[caller] : role == ROLE_JAVA_METHOD;
    }
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++)
        own[stack] = own[stack] ?: stack;
    return own;
}
