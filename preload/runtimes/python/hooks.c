/* Stands in front of CPython's own allocator, by the public calls that tracemalloc uses too. */
#include <errno.h>

#include "preload/runtime.h"
#include "preload/sampling.h"

/* PyMemAllocatorEx */
struct allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeros)(void *context, size_t count, size_t size);
    void *(*resize)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
};

/* PYMEM_DOMAIN_RAW goes straight to malloc(). */
enum domain {
    DOMAIN_MEMORY = 1,
    DOMAIN_OBJECT = 2
};

#define FROM_PYTHON __attribute__((weak, visibility("default")))
FROM_PYTHON void PyMem_GetAllocator(enum domain domain, struct allocator *allocator); // NOLINT
FROM_PYTHON void PyMem_SetAllocator(enum domain domain, struct allocator *allocator); // NOLINT
FROM_PYTHON int Py_IsInitialized(void);                                               // NOLINT

static struct allocator originals[DOMAIN_OBJECT + 1];
static struct code_range interpreter_code;
static bool is_program, was_initialised;
static bool are_hooks_used; /* Python resizes lists as it starts. */

#define DEFINE_HOOKS(name, domain) \
    static void *name##_allocate(void *context, size_t size) \
    { \
        return SAMPLED(originals[domain].allocate(context, size), size); \
    } \
    static void *name##_allocate_zeros(void *context, size_t count, size_t size) \
    { \
        return SAMPLED(originals[domain].allocate_zeros(context, count, size), count * size); \
    } \
    static void *name##_resize(void *context, void *block, size_t size) \
    { \
        if (!are_hooks_used) \
            are_hooks_used = true; \
        return SAMPLED_RESIZE(originals[domain].resize(context, block, size), block, size); \
    } \
    static __attribute__((noinline)) void name##_release_sampled(void *context, void *block) \
    { \
        recorder_free(block); \
        originals[domain].release(context, block); \
    } \
    static void name##_release(void *context, void *block) \
    { \
        (LIKELY(!blocks_may_have(block)) ? originals[domain].release : name##_release_sampled)(context, block); \
    } \
    static const struct allocator name##_hooks = {NULL, name##_allocate, name##_allocate_zeros, name##_resize, \
                                                  name##_release};

DEFINE_HOOKS(memory, DOMAIN_MEMORY)
DEFINE_HOOKS(object, DOMAIN_OBJECT)

/* The context stays the same, so another thread may see any mixture of the old members and the new. */
static void hook(enum domain domain, struct allocator hooks)
{
    struct allocator present;
    PyMem_GetAllocator(domain, &present);
    if (present.allocate == hooks.allocate)
        return;
    originals[domain] = present;
    hooks.context = present.context;
    PyMem_SetAllocator(domain, &hooks);
}

static void hook_all(void)
{
    hook(DOMAIN_MEMORY, memory_hooks);
    hook(DOMAIN_OBJECT, object_hooks);
}

bool runtime_start(void)
{
    if (!PyMem_GetAllocator || !PyMem_SetAllocator || !Py_IsInitialized)
        return false;
    hook_all();
    interpreter_code = code_range_around((const void *)originals[DOMAIN_OBJECT].allocate);
    is_program = strncmp(program_invocation_short_name, "python", strlen("python")) == 0;
    return true;
}

void runtime_keep_hooks(void)
{
    if (LIKELY(!interpreter_code.size || was_initialised) || !Py_IsInitialized())
        return;
    if (!__atomic_exchange_n(&was_initialised, true, __ATOMIC_RELAXED) && !are_hooks_used)
        hook_all();
}

bool runtime_has_code(const void *caller)
{
    return code_range_has(&interpreter_code, caller);
}

bool runtime_is_exiting(void)
{
    runtime_keep_hooks();
    return is_program && was_initialised && !Py_IsInitialized();
}
