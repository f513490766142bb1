/* The spans of one buffer that have begun and not yet ended. */
#pragma once

#include "profile/edit/copier.h"
#include "sampler/sources/sdk/intake.h"

struct open_span {
    uint64_t ts_ns;
    struct event_label label; /* Its arguments are a run of the stack's. */
    int64_t resident_bytes;   /* Or -1. */
    uint32_t tid;             /* In the program's own PID namespace. */
};

/* Those of one thread or task, outermost first. */
struct span_stack {
    ARRAY(struct open_span) spans;
    argument_list arguments;
    uint32_t task;
    uint64_t unkept_depth; /* How many more are open, for which there was no room. */
};

/* All zeros is an empty set. */
struct open_spans {
    struct map threads, tasks; /* Of stacks. */
    size_t size;               /* In bytes, roughly. */
    size_t miss_count;
};

void open_spans_deinit(struct open_spans *open);

/* The stack of the record's task or thread, which is made if there is room; or NULL. Pointers to others go stale. */
struct span_stack *open_spans_find(struct open_spans *open, struct intake *intake, const struct wire_record *record);

/* False if there is no room. */
bool open_spans_push(struct open_spans *open, struct span_stack *stack, struct intake *intake,
                     const struct wire_record *record);
void open_spans_pop(struct open_spans *open, struct span_stack *stack);

/* Forgets the open spans of that thread, or with 0 of all threads. Returns how many. */
size_t open_spans_void(struct open_spans *open, uint32_t tid);

/* For a profile whose ids change. It also forgets the threads and tasks that have nothing open. */
void open_spans_renumber(struct open_spans *open, struct copier *copier);
