#include "symbolize/remote_cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "symbolize/remote_memory.h"

enum {
    BLOCK_SIZE = 1024,
    MAX_CACHED_READ = 16 * BLOCK_SIZE,
    MAX_KEPT = 96,
    MAX_PREFETCHED = 256
};

struct remote_block {
    uint64_t address;
    bool is_used;
    uint16_t noted_start, noted_end; /* While the journal is confirmed: what its entries cover. */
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
    cache->keeps_journal = false;
    cache->blocks.count = size > 0 ? (size_t)size / BLOCK_SIZE : 0;
    for (size_t i = 0; i < cache->blocks.count; i++)
        map_put(&cache->by_address, blocks[i].address, i + 1);
}

static const struct remote_block *fetch(struct remote_cache *cache, uint64_t address)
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
    return &cache->blocks.items[position - 1];
}

bool remote_cache_read(struct remote_cache *cache, uint64_t runtime_address, void *buffer, size_t size)
{
    if (size > MAX_CACHED_READ && !cache->keeps_journal)
        return remote_read(cache->tid, runtime_address, buffer, size);
    for (size_t done = 0; done < size;) {
        size_t offset = (runtime_address + done) % BLOCK_SIZE, count = MIN(size - done, BLOCK_SIZE - offset);
        const struct remote_block *block = fetch(cache, runtime_address + done - offset);
        if (!block)
            return false;
        memcpy((uint8_t *)buffer + done, block->bytes + offset, count);
        if (cache->keeps_journal)
            ARRAY_PUSH(&cache->journal, (struct journal_entry){(uint32_t)(block - cache->blocks.items),
                                                               (uint16_t)offset, (uint16_t)count});
        done += count;
    }
    return true;
}

void remote_cache_forget(struct remote_cache *cache, uint64_t runtime_address, size_t size)
{
    uint64_t lead = runtime_address % BLOCK_SIZE;
    for (uint64_t offset = 0; offset < lead + size; offset += BLOCK_SIZE)
        map_remove(&cache->by_address, runtime_address - lead + offset);
}

void remote_cache_empty(struct remote_cache *cache)
{
    ARRAY_EACH(block, &cache->blocks) {
        map_remove(&cache->by_address, block->address);
    }
    cache->blocks.count = cache->journal.count = 0;
}

void remote_cache_begin_journal(struct remote_cache *cache, pid_t tid)
{
    remote_cache_empty(cache);
    cache->tid = tid;
    cache->keeps_journal = true;
}

void remote_cache_restart_journal(struct remote_cache *cache)
{
    if (cache->blocks.count > MAX_KEPT)
        remote_cache_begin_journal(cache, cache->tid);
    cache->journal.count = 0;
}

/* Copies what the journal covers of each of the first `count` blocks to the same place in `copies`. */
static bool read_again(pid_t tid, const struct remote_block *blocks, struct remote_block *copies, size_t count)
{
    struct iovec local[MAX_PREFETCHED], remote[MAX_PREFETCHED];
    for (size_t i = 0; i < count;) {
        size_t used = 0, total = 0;
        for (; i < count && used < MAX_PREFETCHED; i++) {
            if (!blocks[i].noted_end)
                continue;
            size_t start = blocks[i].noted_start, size = blocks[i].noted_end - start;
            local[used] = (struct iovec){copies[i].bytes + start, size};
            remote[used++] =
                (struct iovec){(void *)(blocks[i].address + start), size}; // NOLINT(performance-no-int-to-ptr)
            total += size;
        }
        if (used && process_vm_readv(tid, local, used, remote, used, 0) != (ssize_t)total)
            return false;
    }
    return true;
}

bool remote_cache_confirm(struct remote_cache *cache)
{
    size_t count = cache->blocks.count;
    if (!count)
        return true;
    ARRAY_RESERVE(&cache->blocks, 2 * count);
    struct remote_block *blocks = cache->blocks.items, *copies = blocks + count;
    ARRAY_EACH(block, &cache->blocks) {
        block->noted_start = BLOCK_SIZE;
        block->noted_end = 0;
    }
    ARRAY_EACH(entry, &cache->journal) {
        struct remote_block *block = &blocks[entry->block];
        block->noted_start = MIN(block->noted_start, entry->offset);
        block->noted_end = (uint16_t)MAX(block->noted_end, entry->offset + entry->size);
    }
    if (!read_again(cache->tid, blocks, copies, count))
        return false;
    ARRAY_EACH(entry, &cache->journal) {
        if (memcmp(blocks[entry->block].bytes + entry->offset, copies[entry->block].bytes + entry->offset,
                   entry->size) != 0)
            return false;
    }
    return true;
}

void remote_cache_deinit(struct remote_cache *cache)
{
    free(cache->journal.items);
    free(cache->blocks.items);
    map_deinit(&cache->by_address);
}
