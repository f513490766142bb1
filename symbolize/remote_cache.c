#include "symbolize/remote_cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "symbolize/remote_memory.h"

enum {
    BLOCK_SIZE = 1024,
    MAX_PREFETCHED = 256
};

struct remote_block {
    uint64_t address;
    bool is_used;
    uint8_t bytes[BLOCK_SIZE];
};

void remote_cache_begin(struct remote_cache *cache, pid_t tid)
{
    struct iovec local[MAX_PREFETCHED], remote[MAX_PREFETCHED];
    struct remote_block *blocks = cache->blocks.items;
    size_t count = 0;
    for (size_t i = 0; i < cache->blocks.count; i++) {
        map_remove(&cache->by_address, blocks[i].address);
        if (!blocks[i].is_used || count == MAX_PREFETCHED)
            continue;
        blocks[count].address = blocks[i].address;
        blocks[count].is_used = false;
        local[count] = (struct iovec){blocks[count].bytes, BLOCK_SIZE};
        remote[count] = (struct iovec){(void *)blocks[count].address, BLOCK_SIZE}; // NOLINT(performance-no-int-to-ptr)
        count++;
    }
    ssize_t size = count ? process_vm_readv(tid, local, count, remote, count, 0) : 0;
    cache->tid = tid;
    cache->blocks.count = size > 0 ? (size_t)size / BLOCK_SIZE : 0;
    for (size_t i = 0; i < cache->blocks.count; i++)
        map_put(&cache->by_address, blocks[i].address, i + 1);
}

static const uint8_t *fetch(struct remote_cache *cache, uint64_t address)
{
    uint64_t position = map_get(&cache->by_address, address);
    if (!position) {
        ARRAY_RESERVE(&cache->blocks, cache->blocks.count + 1);
        struct remote_block *block = &cache->blocks.items[cache->blocks.count];
        if (!address || !remote_read(cache->tid, address, block->bytes, BLOCK_SIZE))
            return NULL;
        block->address = address;
        position = ++cache->blocks.count;
        map_put(&cache->by_address, address, position);
    }
    cache->blocks.items[position - 1].is_used = true;
    return cache->blocks.items[position - 1].bytes;
}

bool remote_cache_read(struct remote_cache *cache, uint64_t runtime_address, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (runtime_address + done) % BLOCK_SIZE, count = MIN(size - done, BLOCK_SIZE - offset);
        const uint8_t *bytes = fetch(cache, runtime_address + done - offset);
        if (!bytes)
            return false;
        memcpy((uint8_t *)buffer + done, bytes + offset, count);
        done += count;
    }
    return true;
}

void remote_cache_deinit(struct remote_cache *cache)
{
    free(cache->blocks.items);
    map_deinit(&cache->by_address);
}
