/* One thread sleeps by turns with no lock and with both g_outer and g_inner. Truth: held_pct, of its time. */
#include "../workload.h"

pthread_mutex_t g_outer = PTHREAD_MUTEX_INITIALIZER, g_inner = PTHREAD_MUTEX_INITIALIZER;

int main(int argc, char **argv)
{
    double end_s = ready(argc, argv), start_s = now_s(), held_s = 0;
    while (is_before(end_s)) {
        pthread_mutex_lock(&g_outer);
        pthread_mutex_lock(&g_inner);
        double taken_s = now_s();
        usleep(20000);
        held_s += now_s() - taken_s;
        pthread_mutex_unlock(&g_inner);
        pthread_mutex_unlock(&g_outer);
        usleep(30000);
    }
    printf("held_pct=%.1f\n", 100 * held_s / (now_s() - start_s));
    return 0;
}
