/* Generated code that was sampled before its compiler had written its name, as V8 keeps two megabytes of a jitdump
 * file in memory. Such code gets a frame for each address, which is named when the process or the recording ends. */
#pragma once

#include "profile/profile.h"
#include "symbolize/address_space.h"

/* All zeros is an empty list. */
struct unwritten {
    ARRAY(struct unwritten_code) code;
    struct map spaces; /* By the pointer to an address space: a map from its addresses to their code, plus one. */
};

void unwritten_deinit(struct unwritten *list);

/* Gives the frame that stands for the address, unless there are too many. */
bool unwritten_add(struct unwritten *list, struct profile *profile, const struct address_space *space,
                   uint64_t runtime_address, uint64_t ts_ns, uint32_t *frame);

/* Looks the code of an address space up for the last time. */
void unwritten_close_space(struct unwritten *list, struct profile *profile, struct address_space *space);

/* Changes the frames of the code whose names have been found, and notes what is still unnamed. */
void unwritten_finish(const struct unwritten *list, struct profile *profile);
