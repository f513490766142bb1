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

/* A perf map has "void app.Cache.flush(long)" for a method, and "_complete_monitor_locking_Java" for a stub. */
static enum frame_role role_of(const struct profile *profile, const struct frame *frame)
{
    static const char *const packages[] = {" java.", " jdk.", " sun.", NULL};
    const char *name = profile_frame_name(profile, frame), *space = strchr(name, ' ');
    if (identity_is_runtime(profile, frame))
        return ROLE_RUNTIME;
    if (frame->kind != FRAME_JIT)
        return strstr(profile_string(profile, frame->module), "libjvm.so") ? ROLE_JAVA_RUNTIME : ROLE_OWN;
    if (strstr(name, "monitor") && (text_starts_with(name, "_") || strstr(name, "Runtime1")))
        return ROLE_JAVA_RUNTIME;
    if (!space || space[1] == '(' || !strchr(space, '('))
        return ROLE_OWN;
    return text_starts_with_any(space, packages) ? ROLE_JAVA_RUNTIME : ROLE_JAVA_METHOD;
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
