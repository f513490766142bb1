/* Gives a set of identities (see profile/names/identity.h) other names: to be stored, or to be compared with another
 * set. Add every identity, call one of the two functions that name them, and then look the names up. */
#pragma once

#include "profile/profile.h"
#include "profile/side.h"

/* All zeros is an empty set. */
struct identity_names {
    struct interner identities, strings;
    struct map names; /* By identity: its string plus one, unless it keeps its own name. */
};

void identity_names_add(struct identity_names *set, const char *identity);

/* Adds the frames of a sum of identity_add_stacks(). */
void identity_names_add_sum(struct identity_names *set, const struct profile *sum);

/* Names each identity with one that has no absolute path: "./" stands for `folder`, and "../" for the folders that a
 * path outside it shares with its neighbours. */
void identity_names_make_portable(struct identity_names *set, const char *folder);

/* Names each identity with a label, which is the same wherever the function is the same, in either set. A label is the
 * short name, and what tells the function from its namesakes. The sets may come from checkouts in different folders.
 * Where one set knows too little of a place to tell several of the other's functions apart, those share its label. */
void identity_names_match(struct identity_names sets[SIDE_COUNT]);

/* Names the identity with that id. The two functions above use it. */
void identity_names_set(struct identity_names *set, uint32_t id, const char *name);

/* The name of an identity, which lasts as long as the set and `identity`. Several identities may have one name. */
const char *identity_names_get(const struct identity_names *set, const char *identity);

/* Renames the frames of a sum, and adds up the stacks that thereby become the same. Its ids and strings may change. */
void identity_names_apply(const struct identity_names *set, struct profile *sum);

void identity_names_deinit(struct identity_names *set);
