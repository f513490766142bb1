/* Spends nearly all of its CPU time in `flush`, which holds `g_cache` for 30 ms at a time, inside a span. The span, the
 * thread and so the process have names that would do something in a web page. */
#include "../workload.h"

#include <perfspy.h>

pthread_mutex_t g_cache = PTHREAD_MUTEX_INITIALIZER;

FRAME static void burn(double end_s)
{
    BURN_UNTIL(end_s);
}

FRAME static void flush(void)
{
    PERFSPY_SCOPE("<img src=x onerror=alert(1)>");
    pthread_mutex_lock(&g_cache);
    burn(now_s() + 0.03);
    pthread_mutex_unlock(&g_cache);
}

int main(int argc, char **argv)
{
    pthread_setname_np(pthread_self(), "<b>{{spans}}");
    int count = 0;
    for (double end_s = ready(argc, argv); is_before(end_s); count++) {
        flush();
        usleep(25000);
    }
    printf("holds=%d\n", count);
}
