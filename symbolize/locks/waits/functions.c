#include "symbolize/locks/waits/functions.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    MAX_NATIVE_DEPTH = 16,
    MAX_INTERPRETED_DEPTH = 2,
};

#define WRAPPER(wait_kind) .wait = (wait_kind), .weight = WEIGHT_WRAPPER

/* Where several wrappers are on one stack, the earliest row counts. Of the other functions, the innermost does. */
static const struct waiting_function functions[] = {
    /* The JVM parks each thread on a condition of its own, and its idle helpers on semaphores. */
    {"ObjectMonitor::", "nterI", WRAPPER(WAIT_LOCK), .enters_monitor = true},
    {"ObjectMonitor::", "enter", WRAPPER(WAIT_LOCK), .enters_monitor = true},
    {"JVM_Sleep", WRAPPER(WAIT_TIMER)},
    {"ConditionObject.await", WRAPPER(WAIT_CONDITION)},
    {"CountDownLatch.await", WRAPPER(WAIT_CONDITION)},
    {"concurrent.Semaphore.acquire", WRAPPER(WAIT_SEMAPHORE)},
    {"AbstractQueued", "Synchronizer.acquire", WRAPPER(WAIT_LOCK)},
    {"Unsafe_Park", WRAPPER(WAIT_FUTEX)},
    {"PosixSemaphore::", "wait", WRAPPER(WAIT_CONDITION)},

    {"parking_lot::raw_", "_slow", WRAPPER(WAIT_LOCK)},
    {"parking_lot::raw_rwlock", "wait_for_readers", WRAPPER(WAIT_LOCK)},
    {"parking_lot::condvar", WRAPPER(WAIT_CONDITION)},

    /* PostgreSQL has a semaphore for each process. */
    {"LWLockAcquire", WRAPPER(WAIT_LOCK)},
    {"LWLockWaitForVar", WRAPPER(WAIT_LOCK)},

    /* Python's library builds every wait on a lock, and its idle workers sleep on those. */
    {"acquire", WRAPPER(WAIT_SEMAPHORE), .file = "/threading.py"},
    {"join", WRAPPER(WAIT_THREAD_EXIT), .file = "/threading.py"},
    {"_shutdown", WRAPPER(WAIT_THREAD_EXIT), .file = "/threading.py"},
    {"wait", WRAPPER(WAIT_CONDITION), .file = "/threading.py"},
    {"_worker", WRAPPER(WAIT_CONDITION), .file = "/concurrent/futures/thread.py"},
    {"get", WRAPPER(WAIT_CONDITION), .file = "/multiprocessing/queues.py"},
    {"_handle_tasks", WRAPPER(WAIT_CONDITION), .file = "/multiprocessing/pool.py"},

    /* Rust's standard library. */
    {"Mutex", "lock_contended", WAIT_LOCK, LOCK_OWNERLESS, .weight = WEIGHT_DECISIVE},
    {"RwLock", "read_contended", WAIT_LOCK, LOCK_FUTEX, .weight = WEIGHT_DECISIVE},
    {"RwLock", "write_contended", WAIT_LOCK, LOCK_FUTEX, .weight = WEIGHT_DECISIVE, .futex_offset = sizeof(uint32_t)},
    {"Condvar", "wait", WAIT_CONDITION, .weight = WEIGHT_DECISIVE},
    {"std::thread::", "park", WAIT_CONDITION, .weight = WEIGHT_DECISIVE},
    {"std::sys::", "Once", WAIT_LOCK, LOCK_FUTEX, .weight = WEIGHT_HINT},

    /* The C and C++ libraries. */
    {"lll_lock_wait_private", NULL, WAIT_LOCK, LOCK_OWNERLESS, .weight = WEIGHT_DECISIVE},
    {"pthread_mutex_", "lock", WAIT_LOCK, LOCK_MUTEX, .weight = WEIGHT_DECISIVE, .needs_mutex_value = true},
    {"pthread_", "join", WAIT_THREAD_EXIT, .weight = WEIGHT_DECISIVE},
    {"pthread_barrier_wait", NULL, WAIT_CONDITION, .weight = WEIGHT_DECISIVE},
    {"pthread_rwlock_", "lock", WAIT_LOCK, .weight = WEIGHT_HINT},
    {"pthread_cond_", "wait", WAIT_CONDITION, .weight = WEIGHT_HINT},
    {"sem_", "wait", WAIT_SEMAPHORE, LOCK_SEMAPHORE, .weight = WEIGHT_HINT},
    {"pthread_once", NULL, WAIT_LOCK, LOCK_FUTEX, .weight = WEIGHT_HINT},
    {"__cxa_guard_acquire", NULL, WAIT_LOCK, LOCK_FUTEX, .weight = WEIGHT_HINT},
    {"__atomic_semaphore", "acquire", WAIT_SEMAPHORE, LOCK_SEMAPHORE, .weight = WEIGHT_HINT},
    {"_M_futex_wait_until", NULL, WAIT_CONDITION, .weight = WEIGHT_DECISIVE},
};

static bool is_function(const struct waiting_function *function, const struct profile *profile,
                        const struct frame *frame)
{
    const char *name = profile_string(profile, frame->name), *file = profile_string(profile, frame->file);
    if ((frame->kind == FRAME_INTERPRETED) != (function->file != NULL))
        return false;
    if (function->file && (strlen(file) < strlen(function->file) ||
                           strcmp(file + strlen(file) - strlen(function->file), function->file) != 0))
        return false;
    return strstr(name, function->part) && (!function->other_part || strstr(name, function->other_part));
}

static const struct waiting_function *function_of_frame(const struct profile *profile, uint32_t id, struct map *cache)
{
    uint64_t row = map_get(cache, id + 1ULL);
    if (!row) {
        while (row < COUNT_OF(functions) && !is_function(&functions[row], profile, profile_frame(profile, id)))
            row++;
        map_put(cache, id + 1ULL, ++row);
    }
    return row <= COUNT_OF(functions) ? &functions[row - 1] : NULL;
}

const struct waiting_function *waiting_function_find(const struct profile *profile, uint32_t stack, struct map *cache)
{
    const struct waiting_function *best = NULL;
    int native_depth = 0, interpreted_depth = 0;
    for (; stack != STACK_EMPTY && native_depth < MAX_NATIVE_DEPTH && interpreted_depth < MAX_INTERPRETED_DEPTH;
         stack = profile->stacks.items[stack].caller) {
        const struct frame *frame = profile_leaf(profile, stack);
        if (frame->kind == FRAME_KERNEL)
            continue;
        *(frame->kind == FRAME_INTERPRETED ? &interpreted_depth : &native_depth) += !frame->is_inlined;
        const struct waiting_function *found = function_of_frame(profile, profile->stacks.items[stack].frame, cache);
        if (found && (!best || (found->weight == WEIGHT_WRAPPER && found < best)))
            best = found;
    }
    return best;
}

static bool is_machinery(const struct profile *profile, const struct frame *frame)
{
    static const char *const modules[] = {"libc.so",   "libc-2.",   "libc.musl", "ld-musl",   "libpthread",
                                          "libstdc++", "libc++.so", "libabsl",   "libjvm.so", "libpython",
                                          "python3",   "libstd-",   NULL};
    /* For what is linked statically, or inlined. */
    static const char *const names[] = {
        "__",      "pthread_", "sem_",   "semop",  "semtimedop",  "mtx_",       "futex_", "lll_",        "do_futex_",
        "syscall", "std::",    "core::", "absl::", "parking_lot", "lock_api::", "LWLock", "PGSemaphore", NULL};
    const char *name = profile_string(profile, frame->name);
    if (frame->kind == FRAME_INTERPRETED)
        return false;
    return frame->kind == FRAME_KERNEL || frame->kind == FRAME_MARKER || frame->is_inlined || !*name ||
           text_starts_with_any(name + (*name == '<'), names) || strstr(name, "java.util.concurrent.") ||
           strstr(name, "Unsafe.park") ||
           text_starts_with_any(path_basename(profile_string(profile, frame->module)), modules);
}

const char *waiting_function_caller(const struct profile *profile, uint32_t stack)
{
    const char *fallback = NULL;
    for (; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
        const struct frame *frame = profile_leaf(profile, stack);
        const char *name = profile_string(profile, frame->name);
        /* Java's methods have names only once they are compiled, and then only with a perf map. */
        if (text_starts_with(name, "ObjectMonitor::"))
            fallback = "synchronized";
        if (fallback && (!*name || strcmp(name, "Interpreter") == 0))
            break;
        if (!is_machinery(profile, frame) && (!fallback || frame->language == LANGUAGE_JAVA))
            return name;
    }
    return fallback;
}
