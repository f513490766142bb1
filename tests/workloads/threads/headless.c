/* The main thread exits and leaves another running, so the process looks like a zombie and /proc/PID/maps is empty.
 * Truth: survivor > survivor_burn. */
#include "../workload.h"

static pthread_t main_thread;
static int argument_count;

FRAME static void survivor_burn(double end_s)
{
    BURN_UNTIL(end_s);
}

FRAME static void *survivor(void *arguments)
{
    MUST(pthread_join(main_thread, NULL) == 0);
    survivor_burn(ready(argument_count, arguments));
    puts("survived=1");
    return NULL;
}

int main(int argc, char **argv)
{
    main_thread = pthread_self();
    argument_count = argc;
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, survivor, argv) == 0);
    pthread_exit(NULL);
}
