/* The locks that one search has found, and where each was declared. All zeros is an empty set. */
#pragma once

#include "symbolize/locks/images.h"

struct findings {
    lock_list locks;
    ARRAY(struct origin) origins; /* In the order of `locks`. */
};

/* Says where the locks that were appended since the last call come from. */
void findings_attribute(struct findings *findings, const struct image *image, const struct variable *variable);

/* Moves the findings to the end of `locks`, each address once. Locks that would share a name get their source file or
 * their module as a scope, or else go by their address. */
void findings_deliver(struct findings *findings, lock_list *locks);

/* "0x7f3c5e001040", for the caller to free. */
char *address_as_name(uint64_t runtime_address);
