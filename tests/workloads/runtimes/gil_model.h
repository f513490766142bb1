/* The little of CPython 3.10's state that gil_model.c imitates. */
#pragma once

#include <pthread.h>

struct model_frame {
    struct model_frame *previous;
};

struct model_thread {
    struct model_thread *previous, *next;
    struct model_interpreter *interpreter;
    struct model_frame *frame;
    pthread_t id;
};

struct model_interpreter {
    struct model_interpreter *next;
    struct model_thread *threads;
};

struct model_gil {
    struct model_thread *holder;
    unsigned long switch_count;
    pthread_cond_t condition;
    pthread_mutex_t mutex;
};

struct model_runtime {
    struct model_interpreter *interpreters;
    struct model_gil gil;
};

enum {
    MODEL_CROWD = 300,
    MODEL_WAITER_COUNT = 3
};
