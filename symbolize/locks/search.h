/* Finds the locks that lie within an object: in its members and elements, but not behind its pointers. */
#pragma once

#include "symbolize/locks/lock_finder.h"
#include "symbolize/locks/types.h"

enum {
    MAX_LOCKS_PER_NAME = 1024
};

/* Something in the target's memory. */
struct object {
    uint64_t runtime_address;
    struct type type;
    const char *name;
};

struct search {
    size_t limit;
    const char *pattern;      /* Unless NULL, only locks whose paths match it. */
    uint64_t runtime_address; /* Unless 0, only the lock that starts there. */
    bool is_behind_pointer;   /* The object's name is that of a pointer to it. */
    bool needs_owner;         /* Only locks that record their owner. */
};

/* Appends the locks in the object, or the object itself if it is one. False if the search stopped early, at its limit
 * or because it took too much work. */
bool search_object(const struct object *object, const struct search *search, lock_list *locks);

/* As type_element(), but for std::array too. */
bool fixed_array_element(struct type type, struct type *element, uint64_t *count);
