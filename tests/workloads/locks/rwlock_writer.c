/* Two read-write locks, written for good. It needs nothing newer than glibc 2.17.
 * Truth: write_both holds g_table and one on the heap. "reader" waits for the first, and "writer" for the second. */
#include "../workload.h"

pthread_rwlock_t g_table = PTHREAD_RWLOCK_INITIALIZER;

static void *read_table(void *argument)
{
    pthread_setname_np(pthread_self(), "reader");
    pthread_rwlock_rdlock(&g_table);
    return argument;
}

static void *write_other(void *other)
{
    pthread_setname_np(pthread_self(), "writer");
    pthread_rwlock_wrlock(other);
    return NULL;
}

FRAME static void write_both(pthread_rwlock_t *other, int argc, char **argv)
{
    pthread_rwlock_wrlock(&g_table);
    pthread_rwlock_wrlock(other);
    start_thread(read_table, NULL);
    start_thread(write_other, other);
    printf("heap\t%p\n", (void *)other);
    sleep_until(ready(argc, argv));
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    pthread_rwlock_t *other = malloc(sizeof *other);
    MUST(pthread_rwlock_init(other, NULL) == 0);
    write_both(other, argc, argv);
    puts("done=1");
    return 0;
}
