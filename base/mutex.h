/* Holds a mutex until the end of the scope. */
#pragma once

#include <pthread.h>

#include "base/memory.h"

static inline void unlock_pointee(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define HOLD_MUTEX(mutex) CLEANUP(unlock_pointee) pthread_mutex_t *held_mutex = (pthread_mutex_lock(mutex), mutex)
