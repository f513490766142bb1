/* What the pipeline knows of the locks in one process. All zeros is nothing. */
#pragma once

#include "base/map.h"
#include "profile/copier.h"
#include "symbolize/locks/lock_finder.h"

/* A capture of a lock's holder. */
struct sighting {
    uint64_t ts_ns;
    pid_t tid;
    uint32_t stack;
};

struct known_lock {
    uint32_t id; /* In the profile. A lock that is reached through a pointer keeps it when it moves. */
    enum lock_kind kind;
    bool is_selected, was_ordered;
    bool is_in_use; /* It has been met since the unused ones were last forgotten. */
    uint64_t watched_since_ns;
    uint64_t held_unknown_ns; /* Since when it has been held by an unknown thread, or 0. */
    pid_t owner;              /* Of an ownerless one. */
    ARRAY(struct sighting) sightings;
};

struct image_locks {
    struct map by_address;
    struct map ids_by_name;
    ARRAY(struct known_lock *) ownerless; /* Those that are selected. */
    bool wants_gil, wants_contended;
    bool has_new_code, may_move;
    uint64_t selected_ns;
};

struct process_image;

/* See forget.h. */
void image_locks_forget_unused(struct process_image *image);
void image_locks_renumber(struct process_image *image, struct copier *copier);
