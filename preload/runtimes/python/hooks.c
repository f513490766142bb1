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

enum domain {
    DOMAIN_RAW, /* It goes straight to malloc(). */
    DOMAIN_MEMORY,
    DOMAIN_OBJECT
};

enum {
    POOLED_SIZE = 512, /* Python's own allocator gets anything larger from malloc(). */
    SMALL_SIZE = 480,  /* It stays below that with what the debug hooks add. */
};

#define FROM_PYTHON __attribute__((weak, visibility("default")))
FROM_PYTHON void PyMem_GetAllocator(enum domain domain, struct allocator *allocator); // NOLINT
FROM_PYTHON void PyMem_SetAllocator(enum domain domain, struct allocator *allocator); // NOLINT
FROM_PYTHON int Py_IsInitialized(void);                                               // NOLINT

static struct hooked {
    struct allocator original;
    size_t direct_limit; /* SMALL_SIZE once it has served a small block without malloc(), and 0 until then. */
    bool may_unhook_release;
    const struct allocator *hooks;
} hooked[DOMAIN_OBJECT + 1];

static struct code_range interpreter_code;
static bool is_program, was_initialised;
static bool are_hooks_used; /* Only a resize sets it, to spare the fast path: Python makes some as it starts. */

/* The default allocator passes large blocks to malloc() and free() as they are, and sampled ones are made large. So
 * free() sees each sampled block, and Python's frees need not come to us at all. That saves 3% of its time. */
static void unhook_release(enum domain domain)
{
    struct allocator present, raw;
    hooked[domain].may_unhook_release = false;
    PyMem_GetAllocator(domain, &present);
    PyMem_GetAllocator(DOMAIN_RAW, &raw);
    if (present.context || present.release != hooked[domain].hooks->release ||
        !runtime_has_code((const void *)raw.release))
        return;
    present.release = hooked[domain].original.release;
    PyMem_SetAllocator(domain, &present);
}

enum request {
    ALLOCATE,
    ALLOCATE_ZEROS,
    RESIZE
};

static inline void *pass_on(const struct allocator *original, enum request request, void *old, size_t size)
{
    if (request != RESIZE)
        return request == ALLOCATE ? original->allocate(original->context, size)
                                   : original->allocate_zeros(original->context, 1, size);
    uint32_t detached = blocks_may_have(old) ? recorder_detach(old) : 0;
    void *block = original->resize(original->context, old, size);
    if (detached)
        recorder_settle(detached, block ? NULL : old);
    return block;
}

static __attribute__((noinline)) void *serve_sampled(enum domain domain, enum request request, void *old, size_t size)
{
    uint64_t weight = sampling_decide(size), countdown = sampling_countdown;
    sampling_countdown = UINT64_MAX;
    void *block = pass_on(&hooked[domain].original, request, old, weight ? POOLED_SIZE + 1 : size);
    __asm__ volatile("" ::: "memory");
    sampling_countdown = countdown;
    if (block && weight)
        recorder_sample(block, size, weight, BLOCK_ALLOCATED);
    return block;
}

static inline __attribute__((always_inline)) void *serve(enum domain domain, enum request request, void *old,
                                                         size_t size)
{
    struct hooked *own = &hooked[domain];
    uint64_t before = sampling_countdown;
    if (size <= POOLED_SIZE && size >= before)
        return serve_sampled(domain, request, old, size);
    void *block = pass_on(&own->original, request, old, size);
    __asm__ volatile("" ::: "memory");
    bool was_counted = sampling_countdown != before;
    if (request == ALLOCATE && !own->direct_limit && !was_counted && size && size < SMALL_SIZE)
        own->direct_limit = SMALL_SIZE;
    if (request == ALLOCATE && own->may_unhook_release && own->direct_limit && was_counted && size > POOLED_SIZE)
        unhook_release(domain);
    return was_counted ? block : sampling_count(block, size);
}

#define DEFINE_HOOKS(name, domain) \
    static __attribute__((noinline)) void *name##_allocate_slowly(size_t size) \
    { \
        return serve(domain, ALLOCATE, NULL, size); \
    } \
    static void *name##_allocate(void *context, size_t size) \
    { \
        if (LIKELY(size < hooked[domain].direct_limit && sampling_passes(size))) \
            return hooked[domain].original.allocate(context, size); \
        return name##_allocate_slowly(size); \
    } \
    static void *name##_allocate_zeros(void *context, size_t count, size_t size) \
    { \
        (void)context; \
        return __builtin_mul_overflow(count, size, &size) ? NULL : serve(domain, ALLOCATE_ZEROS, NULL, size); \
    } \
    static void *name##_resize(void *context, void *block, size_t size) \
    { \
        (void)context; \
        if (!are_hooks_used) \
            are_hooks_used = true; \
        return serve(domain, RESIZE, block, size); \
    } \
    static void name##_release(void *context, void *block) \
    { \
        sampling_forget(block); \
        hooked[domain].original.release(context, block); \
    } \
    static const struct allocator name##_hooks = {NULL, name##_allocate, name##_allocate_zeros, name##_resize, \
                                                  name##_release};

DEFINE_HOOKS(memory, DOMAIN_MEMORY)
DEFINE_HOOKS(object, DOMAIN_OBJECT)

/* The context stays the same, so another thread may see any mixture of the old members and the new. */
static void hook(enum domain domain, const struct allocator *hooks)
{
    struct allocator present, ours = *hooks;
    PyMem_GetAllocator(domain, &present);
    if (present.allocate == hooks->allocate)
        return;
    hooked[domain] = (struct hooked){present, .may_unhook_release = !hooked[domain].hooks, .hooks = hooks};
    ours.context = present.context;
    PyMem_SetAllocator(domain, &ours);
}

static void hook_all(void)
{
    hook(DOMAIN_MEMORY, &memory_hooks);
    hook(DOMAIN_OBJECT, &object_hooks);
}

bool runtime_start(void)
{
    if (!PyMem_GetAllocator || !PyMem_SetAllocator || !Py_IsInitialized)
        return false;
    hook_all();
    interpreter_code = code_range_around((const void *)hooked[DOMAIN_OBJECT].original.allocate);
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
