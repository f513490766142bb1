#include "profile/analysis/causes/own_stacks.h"

#include "base/memory.h"
#include "profile/names/identity.h"

enum frame_role {
    ROLE_OWN,
    ROLE_RUNTIME,
    ROLE_VM_METHOD, /* The program's own code in a virtual machine, such as the JVM. */
    /* Such a machine, its stubs and its library. Its methods have names only with a perf map, so without one these
     * frames are all that there is to show. */
    ROLE_VM_RUNTIME,
};

static enum frame_role role_of(const struct profile *profile, const struct frame *frame)
{
    if (language_traits(frame->language)->is_virtual_machine)
        return identity_is_runtime(profile, frame) ? ROLE_VM_RUNTIME : ROLE_VM_METHOD;
    if (identity_is_runtime(profile, frame))
        return ROLE_RUNTIME;
    const char *name = profile_frame_name(profile, frame), *module = profile_string(profile, frame->module);
    return language_is_virtual_machine(name, module, frame->kind == FRAME_JIT) ? ROLE_VM_RUNTIME : ROLE_OWN;
}

uint32_t *own_stacks_find(const struct profile *profile)
{
    uint32_t *own = must_zalloc(profile->stacks.count * sizeof *own);
    /* By stack: whether the leaf of its own stack is a ROLE_VM_METHOD. */
    AUTO_FREE bool *is_method = must_zalloc(profile->stacks.count * sizeof *is_method);
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        uint32_t caller = profile->stacks.items[stack].caller;
        enum frame_role role = role_of(profile, profile_leaf(profile, stack));
        bool is_dropped = role == ROLE_RUNTIME || (role == ROLE_VM_RUNTIME && is_method[caller]);
        own[stack] = is_dropped ? own[caller] : stack;
        is_method[stack] = is_dropped ? is_method[caller] : role == ROLE_VM_METHOD;
    }
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++)
        own[stack] = own[stack] ?: stack;
    return own;
}
