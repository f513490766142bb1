/* Lets us attach to a thread while others of its process are attached.
 *
 * Attaching blocks during an exec, and an exec blocks until we have reaped the attached threads that it kills. So while
 * we attach, a timer interrupts us now and then with a signal, whose handler reaps them. */
#pragma once

#include <stdbool.h>
#include <time.h>

struct exec_guard {
    timer_t timer;
    bool is_open;
    void (*reap)(void *context);
    void *context;
};

/* For the calling thread alone, which must also be the one to close it. If this fails, `is_open` stays false. */
void exec_guard_open(struct exec_guard *guard);
void exec_guard_close(struct exec_guard *guard);

/* Between these two calls, `reap` may run in a signal handler. */
void exec_guard_begin(struct exec_guard *guard, void (*reap)(void *context), void *context);
void exec_guard_end(struct exec_guard *guard);
