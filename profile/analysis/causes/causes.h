/* Follows each wait to its end, through threads and processes, and ranks the causes. */
#pragma once

#include "profile/analysis/causes/chain.h"

#define FRAME_NAME_HANDING_OVER "[handing over]"

/* One thread's part in a chain. Where like chains were added up, it is that of the thread that weighed most. */
struct chain_step {
    uint32_t thread;
    size_t thread_count; /* How many different threads had this part. */
    uint32_t stack;
    uint32_t own_stack; /* `stack` without the runtime's frames at its leaf. Chains are alike if these are. */
    enum thread_state state;
    uint32_t lock;         /* The one that was waited for most, or LOCK_NONE. */
    size_t lock_count;     /* How many different locks were. */
    struct wait_link link; /* What the thread waits for. It is LINK_THREAD in all but the last step. */
};

/* Waits that have the same chain of code, whichever threads ran it. */
struct cause {
    uint64_t waited_ns;
    uint64_t runnable_ns; /* The part in which the root cause was waiting for a CPU. Its state is the commoner one. */
    ARRAY(struct chain_step) steps; /* The victim first. It alone is there if it waited for no sampled thread. */
    bool is_merged;                 /* The last step stands for several small causes below its stack. */
    bool is_cycle;                  /* The last step waits for an earlier one: a deadlock, if it lasts. */
};

struct causes {
    ARRAY(struct cause) items;             /* The longest first. The victims' own time awake is among them. */
    uint64_t total_ns;                     /* All the time of the threads or spans that were looked at. */
    uint64_t explained_ns;                 /* The sum of `items`. */
    uint64_t left_out_ns[WAIT_KIND_COUNT]; /* The waits that start no chain, by kind. */
};

struct cause_query {
    /* By sample: those to explain, whatever their threads were doing. NULL for every wait for a lock or a semaphore. */
    const bool *is_chosen;
};

/* What keeps the profile from saying why threads waited, such as "its samples have no times", for the caller to free;
 * or NULL. */
char *causes_find_lack(const struct profile *profile);

/* Whether the sample with that index is one to explain. */
bool cause_query_covers(const struct profile *profile, const struct cause_query *query, uint32_t index);

/* The time that a sample stands for. A file may claim any weight, so this is kept to what can be added up. */
uint64_t sample_length_ns(const struct profile *profile, const struct sample *sample);

/* The result points at the profile's wakes. */
void causes_find(struct causes *causes, const struct profile *profile, const struct cause_query *query);
void causes_deinit(struct causes *causes);
