/* Reads the Lock and RLock objects of the threading module. */
#pragma once

#include "symbolize/locks/lock_finder.h"
#include "symbolize/runtimes/python/objects.h"

/* What it takes to read any lock of one type. */
struct python_lock_type {
    bool is_lock, is_recursive;
    bool has_mutex; /* It has a PyMutex in it, rather than a pointer to a semaphore. */
};

/* A subclass of RLock counts too. */
struct python_lock_type python_lock_type_of(struct python_reader *reader, uint64_t type);

/* These fill in all of `lock` but its name. They fail if the object is no lock. */
bool python_read_lock_as(struct python_reader *reader, uint64_t object, struct python_lock_type type,
                         struct lock *lock);
bool python_read_lock(struct python_reader *reader, uint64_t object, struct lock *lock);
