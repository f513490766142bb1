/* Three global locks, of which g_cache convoys. Its holders are flush (asleep), compact (on a CPU) and lookup (for a
 * microsecond or so, very often).
 * Truth: it prints for what share of the run g_cache was held, and each holder's share of that. */
#include "../workload.h"

#include <atomic>
#include <mutex>
#include <vector>

std::mutex g_cache;
pthread_mutex_t g_stats = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t g_conf = PTHREAD_RWLOCK_INITIALIZER;

static std::atomic<bool> is_over;
static std::atomic<long> requests;
static double in_lookup_s, in_compact_s, in_flush_s;

FRAME static void burn(long turns)
{
    SPIN(turns);
}

FRAME static void lookup()
{
    std::lock_guard<std::mutex> hold(g_cache);
    double start_s = now_s();
    burn(2000);
    in_lookup_s += now_s() - start_s;
}

FRAME static void compact()
{
    std::lock_guard<std::mutex> hold(g_cache);
    double start_s = now_s();
    while (now_s() - start_s < 0.004)
        burn(5000);
    in_compact_s += now_s() - start_s;
}

FRAME static void flush()
{
    std::lock_guard<std::mutex> hold(g_cache);
    double start_s = now_s();
    usleep(8000);
    in_flush_s += now_s() - start_s;
}

FRAME static void count()
{
    pthread_mutex_lock(&g_stats);
    burn(50);
    pthread_mutex_unlock(&g_stats);
}

FRAME static void read_conf()
{
    pthread_rwlock_rdlock(&g_conf);
    burn(50);
    pthread_rwlock_unlock(&g_conf);
}

FRAME static void reload()
{
    pthread_rwlock_wrlock(&g_conf);
    usleep(1000);
    pthread_rwlock_unlock(&g_conf);
}

FRAME static void parse()
{
    burn(30000);
    requests++;
}

FRAME static void *serve(void *)
{
    pthread_setname_np(pthread_self(), "server");
    while (!is_over) {
        parse();
        read_conf();
        lookup();
        count();
    }
    return nullptr;
}

FRAME static void *maintain(void *)
{
    pthread_setname_np(pthread_self(), "janitor");
    while (!is_over) {
        compact();
        usleep(5000);
        flush();
        usleep(5000);
        reload();
    }
    return nullptr;
}

int main(int argc, char **argv)
{
    double start_s = now_s();
    std::vector<pthread_t> threads;
    for (auto job : {serve, serve, serve, serve, maintain})
        threads.push_back(start_thread(job, nullptr));
    sleep_until(ready(argc, argv));
    is_over = true;
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);

    double run_s = now_s() - start_s, held_s = in_lookup_s + in_compact_s + in_flush_s;
    printf("requests_per_s=%.0f held_pct=%.1f lookup_pct=%.1f compact_pct=%.1f flush_pct=%.1f\n",
           (double)requests / run_s, 100 * held_s / run_s, 100 * in_lookup_s / held_s, 100 * in_compact_s / held_s,
           100 * in_flush_s / held_s);
}
