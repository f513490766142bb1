/* Packs the cause of each wait: the chain that `why` follows, in the words that it uses. */
#pragma once

#include "render/viewer/code.h"

/* Both are 0 for a sample that is not asleep, or whose profile cannot say why. */
struct sample_cause {
    uint32_t place; /* The text that names the waiting code. */
    uint32_t link;  /* The row of its chain's first link. */
};

/* Adds the table of links, and gives each sample's cause. The caller frees that. */
struct sample_cause *waits_pack(struct code *code);
