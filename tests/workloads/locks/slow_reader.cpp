/* A slow reader of a std::shared_mutex among brief writers and readers. With -DUSE_ABSEIL it is an absl::Mutex.
 * Truth: "slow" causes nearly all the waiting, asleep in flush. The "brief" ones wait in update and lookup. The "idle"
 * thread waits on a condition for good. */
#include "../workload.h"

#ifdef USE_ABSEIL
#include <absl/synchronization/mutex.h>

absl::Mutex g_table;
#define READ_LOCK() absl::ReaderMutexLock guard(&g_table)
#define WRITE_LOCK() absl::WriterMutexLock guard(&g_table)

static void wait_for_work()
{
    absl::Mutex queue;
    absl::MutexLock guard(&queue);
    absl::CondVar().Wait(&queue);
}
#else
#include <condition_variable>
#include <mutex>
#include <shared_mutex>

std::shared_mutex g_table;
#define READ_LOCK() std::shared_lock guard(g_table)
#define WRITE_LOCK() std::unique_lock guard(g_table)

static void wait_for_work()
{
    std::mutex queue;
    std::unique_lock guard(queue);
    std::condition_variable().wait(guard);
}
#endif

FRAME static void flush()
{
    READ_LOCK();
    usleep(30000);
}

FRAME static void update()
{
    WRITE_LOCK();
    SPIN(5000);
}

FRAME static void lookup()
{
    READ_LOCK();
    SPIN(5000);
}

template <void (*job)(), int rest_us> static void *repeat(void *name)
{
    pthread_setname_np(pthread_self(), static_cast<const char *>(name));
    for (;;) {
        job();
        usleep(rest_us);
    }
}

int main(int argc, char **argv)
{
    char slow[] = "slow", brief[] = "brief", idle[] = "idle";
    start_thread(repeat<flush, 10000>, slow);
    start_thread(repeat<update, 1000>, brief);
    start_thread(repeat<update, 1000>, brief);
    start_thread(repeat<lookup, 1000>, brief);
    start_thread(repeat<wait_for_work, 0>, idle);
    sleep_until(ready(argc, argv));
    puts("done=1");
    fflush(stdout);
    _exit(0);
}
