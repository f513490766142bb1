/* A lock of every kind that records its owner, in every kind of place, each kept for good by a sleeping thread.
 * Truth: hold_X holds the lock X and no other, and wait_X is blocked on it. Nobody holds g_free or shards[0].mu.
 * It prints the address of the heap lock that nothing points to, and of g_normal. */
#include "../workload.h"

#include <mutex>
#include <semaphore.h>
#include <shared_mutex>
#include <threads.h>

extern "C" void library_hold(void (*meanwhile)());

struct Cache {
    long hits;
    pthread_mutex_t lock;
};

struct Server {
    int port;
    Cache *cache, *spare_cache;
};

struct Shard {
    long size;
    std::mutex mu;
};

pthread_mutex_t g_normal, g_recursive, g_errorcheck, g_adaptive, g_robust, g_inherit, g_shared, g_free;
pthread_rwlock_t g_written = PTHREAD_RWLOCK_INITIALIZER, g_read = PTHREAD_RWLOCK_INITIALIZER;
mtx_t g_c11;
std::mutex g_std;
std::recursive_mutex g_std_recursive;
std::timed_mutex g_std_timed;
std::recursive_timed_mutex g_std_recursive_timed;
std::shared_mutex g_std_shared;
std::shared_timed_mutex g_std_shared_timed;
static pthread_mutex_t file_lock;
Server server;
Shard shards[4];

namespace store
{
struct Index {
    static std::mutex mutex;
};
std::mutex Index::mutex;
} // namespace store

/* These are not locks, though the second has the size of one. */
long g_counter = 1;
struct Settings {
    double limits[5];
} g_settings;

static sem_t settled;

FRAME static void keep()
{
    sem_post(&settled);
    for (;;)
        pause();
}

#define HOLDER(name, statement) \
    FRAME static void *hold_##name([[maybe_unused]] void *argument) \
    { \
        pthread_setname_np(pthread_self(), #name); \
        statement; \
        keep(); \
        return nullptr; \
    }

HOLDER(normal, pthread_mutex_lock(&g_normal))
HOLDER(recursive, (pthread_mutex_lock(&g_recursive), pthread_mutex_lock(&g_recursive)))
HOLDER(errorcheck, pthread_mutex_lock(&g_errorcheck))
HOLDER(adaptive, pthread_mutex_lock(&g_adaptive))
HOLDER(robust, pthread_mutex_lock(&g_robust))
HOLDER(inherit, pthread_mutex_lock(&g_inherit))
HOLDER(shared, pthread_mutex_lock(&g_shared))
HOLDER(written, pthread_rwlock_wrlock(&g_written))
HOLDER(read, pthread_rwlock_rdlock(&g_read))
HOLDER(c11, mtx_lock(&g_c11))
HOLDER(std, g_std.lock())
HOLDER(std_recursive, g_std_recursive.lock())
HOLDER(std_timed, g_std_timed.lock())
HOLDER(std_both, g_std_recursive_timed.lock())
HOLDER(std_shared, g_std_shared.lock())
HOLDER(std_shared_t, g_std_shared_timed.lock())
HOLDER(file, pthread_mutex_lock(&file_lock))
HOLDER(index, store::Index::mutex.lock())
HOLDER(cache, pthread_mutex_lock(&server.cache->lock))
HOLDER(shard1, shards[1].mu.lock())
HOLDER(shard3, shards[3].mu.lock())
HOLDER(library, library_hold(keep))
HOLDER(heap, pthread_mutex_lock(static_cast<pthread_mutex_t *>(argument)))
HOLDER(nothing, )

#define WAITER(name, statement) \
    FRAME static void *wait_##name([[maybe_unused]] void *argument) \
    { \
        pthread_setname_np(pthread_self(), "w_" #name); \
        sem_post(&settled); \
        statement; \
        return nullptr; \
    }

WAITER(normal, pthread_mutex_lock(&g_normal))
WAITER(robust, pthread_mutex_lock(&g_robust))
WAITER(inherit, pthread_mutex_lock(&g_inherit))
WAITER(written, pthread_rwlock_rdlock(&g_written))
WAITER(read, pthread_rwlock_wrlock(&g_read))
WAITER(heap, pthread_mutex_lock(static_cast<pthread_mutex_t *>(argument)))

/* It sleeps in a futex like the others, but for no lock. */
WAITER(semaphore, sem_wait(static_cast<sem_t *>(argument)))

static void init_mutex(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    MUST(set(&attributes, value) == 0 && pthread_mutex_init(mutex, &attributes) == 0);
}

static void settle(void *(*job)(void *), void *argument)
{
    start_thread(job, argument);
    sem_wait(&settled);
}

int main(int argc, char **argv)
{
    init_mutex(&g_recursive, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    init_mutex(&g_errorcheck, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    init_mutex(&g_adaptive, pthread_mutexattr_settype, PTHREAD_MUTEX_ADAPTIVE_NP);
    init_mutex(&g_robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    init_mutex(&g_inherit, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    init_mutex(&g_shared, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    MUST(mtx_init(&g_c11, mtx_plain) == thrd_success);
    server.cache = new Cache();
    auto *heap_lock = new pthread_mutex_t;
    MUST(pthread_mutex_init(heap_lock, nullptr) == 0);
    auto *never_posted = new sem_t;
    MUST(sem_init(&settled, 0, 0) == 0 && sem_init(never_posted, 0, 0) == 0);

    for (auto job :
         {hold_normal,    hold_recursive, hold_errorcheck, hold_adaptive,     hold_robust, hold_inherit,
          hold_shared,    hold_written,   hold_read,       hold_c11,          hold_std,    hold_std_recursive,
          hold_std_timed, hold_std_both,  hold_std_shared, hold_std_shared_t, hold_file,   hold_index,
          hold_cache,     hold_shard1,    hold_shard3,     hold_library,      hold_heap,   hold_nothing})
        settle(job, heap_lock);
    for (auto job : {wait_normal, wait_robust, wait_inherit, wait_written, wait_read, wait_heap})
        settle(job, heap_lock);
    settle(wait_semaphore, never_posted);

    printf("heap\t%p\nnormal\t%p\n", static_cast<void *>(heap_lock), static_cast<void *>(&g_normal));
    /* NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): threads use the heap lock until the process ends. */
    sleep_until(ready(argc, argv));
    printf("counter=%ld\n", g_counter);
}
