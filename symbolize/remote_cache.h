/* Many small reads of a thread that stands still, in few system calls. A walk mostly touches what the last one did, so
 * all of that is fetched in one call at the start. All zeros is an empty cache. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/map.h"

struct journal_entry {
    uint32_t block;
    uint16_t offset, size;
};

struct remote_cache {
    pid_t tid;
    ARRAY(struct remote_block) blocks;
    struct map by_address; /* To the index plus one. */
    bool keeps_journal;
    ARRAY(struct journal_entry) journal; /* Lower its count to leave the latest reads unconfirmed. */
};

/* Forgets all contents, and fetches anew what was read since the last call. `tid` is any live thread of the process. */
void remote_cache_begin(struct remote_cache *cache, pid_t tid);

/* False unless all `size` bytes can be read. */
bool remote_cache_read(struct remote_cache *cache, uint64_t runtime_address, void *buffer, size_t size);

/* Forgets all contents, and fetches nothing. */
void remote_cache_empty(struct remote_cache *cache);

/* The next read of those bytes goes to the process. Not with a journal. */
void remote_cache_forget(struct remote_cache *cache, uint64_t runtime_address, size_t size);

/* For memory that the process may change meanwhile. This begins with nothing fetched, and notes each read. */
void remote_cache_begin_journal(struct remote_cache *cache, pid_t tid);

/* Empties the journal. What has been fetched is kept while it is little: remote_cache_confirm() tells if it is stale.
 */
void remote_cache_restart_journal(struct remote_cache *cache);

/* Reads every noted byte again, all at once. If none has changed, what was read was all true at one instant. */
bool remote_cache_confirm(struct remote_cache *cache);

void remote_cache_deinit(struct remote_cache *cache);
