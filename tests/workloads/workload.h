/* What the workloads share: clocks, ways to burn CPU time, and the start and end of a run. Include it first. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* FRAME marks a function that must keep its own frame and its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define INLINED static inline __attribute__((always_inline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

/* These are macros so that they add no frame, not even an inlined one. */
#define SPIN(turns) \
    do { \
        for (volatile long turn = 0; turn < (turns); turn++) \
            ; \
    } while (0)
#define BURN_UNTIL(end_s) \
    do { \
        SPIN(100000); \
    } while (is_before(end_s))

/* A failure to set up exits with 2, so that it is never mistaken for harm. */
#define MUST(condition) \
    do { \
        if (!(condition)) { \
            perror(#condition); \
            exit(2); \
        } \
    } while (0)

static volatile sig_atomic_t is_terminated;

static inline double clock_s(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline double now_s(void)
{
    return clock_s(CLOCK_MONOTONIC);
}

static inline double thread_cpu_s(void)
{
    return clock_s(CLOCK_THREAD_CPUTIME_ID);
}

static inline bool is_before(double end_s)
{
    return !is_terminated && now_s() < end_s;
}

static inline void sleep_until(double end_s)
{
    while (is_before(end_s))
        usleep(10000);
}

static inline pthread_t start_thread(void *(*job)(void *), void *argument)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, job, argument) == 0);
    return thread;
}

static inline bool has_argument(int argc, char **argv, const char *word)
{
    for (int i = 2; i < argc; i++)
        if (strcmp(argv[i], word) == 0)
            return true;
    return false;
}

static inline void on_terminate(int number)
{
    (void)number;
    is_terminated = 1;
}

static inline double run_length_s(int argc, char **argv)
{
    return argc > 1 ? atof(argv[1]) : 2;
}

/* Prints "ready", and returns the time at which the run ends unless SIGTERM ends it sooner. */
static inline double ready(int argc, char **argv)
{
    signal(SIGTERM, on_terminate);
    puts("ready");
    fflush(stdout);
    return now_s() + run_length_s(argc, argv);
}
