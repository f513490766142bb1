/* Looks one of the user's names up in a process, where it may be that of a native lock or of a runtime's object. */
#pragma once

#include "sampler/pacer.h"
#include "symbolize/locks/lock_finder.h"

struct lock_ledger;
struct process_image;

/* Of one process. All zeros is none. */
struct lock_lookups {
    ARRAY(struct lookup) names;
    uint64_t due_ns; /* When to look the names up again, as a program makes and replaces objects at any time; or 0. */
    struct pacer paths, searches;

    /* For one round of all the names. */
    void *heap; /* The runtime's, or NULL. */
    uint64_t paths_cpu_ns, searches_cpu_ns;
    bool is_starting; /* The program was launched just now, so it is about to make its locks. The caller sets this. */
    bool follows_paths, repeats_searches;
};

void lock_lookups_deinit(struct lock_lookups *lookups);

/* As lock_resolve(). `name` must outlast the image. If it takes a search of the heap, the result may be an earlier one,
 * so that searches take only a small share of our time. */
MUST_CHECK struct error *lock_lookup(struct lock_ledger *ledger, struct process_image *image, const char *name,
                                     lock_list *locks);

/* To follow each round of lock_lookup(). It sets `due_ns`. */
void lock_lookups_end_round(struct process_image *image);
