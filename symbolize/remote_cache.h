/* Many small reads of a thread that stands still, in few system calls. A walk mostly touches what the last one did, so
 * all of that is fetched in one call at the start. All zeros is an empty cache. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/map.h"

struct remote_cache {
    pid_t tid;
    ARRAY(struct remote_block) blocks;
    struct map by_address; /* To the index plus one. */
};

/* Forgets all contents. `tid` is any live thread of the process. */
void remote_cache_begin(struct remote_cache *cache, pid_t tid);
bool remote_cache_read(struct remote_cache *cache, uint64_t runtime_address, void *buffer, size_t size);
void remote_cache_deinit(struct remote_cache *cache);
