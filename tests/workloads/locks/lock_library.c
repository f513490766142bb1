/* A library with a lock that it does not export. */
#include "../workload.h"

void library_hold(void (*meanwhile)(void));

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME void library_hold(void (*meanwhile)(void))
{
    pthread_mutex_lock(&library_lock);
    meanwhile();
    pthread_mutex_unlock(&library_lock);
}
