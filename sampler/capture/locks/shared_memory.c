#include "sampler/capture/locks/shared_memory.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "sampler/target/maps.h"

enum {
    TIME_PER_READING = 20
};

void shared_memory_deinit(struct shared_memory *memory)
{
    free(memory->mappings.items);
}

static uint64_t identity_of(const struct maps_entry *entry)
{
    /* A System V segment has its id in place of an inode, and anonymous memory on the same device may have that too. */
    const char prefix[] = "/SYSV";
    bool is_system_v = strncmp(entry->path, prefix, strlen(prefix)) == 0;
    const uint64_t parts[] = {entry->device, entry->inode,
                              is_system_v ? hash_bytes(entry->path, strlen(entry->path)) : 0};
    return hash_bytes(parts, sizeof parts) | 1;
}

bool shared_memory_refresh(struct shared_memory *memory, pid_t tid, uint64_t since_ns)
{
    uint64_t now_ns = clock_now_ns();
    if (memory->read_ns >= since_ns || now_ns < memory->rested_ns)
        return memory->read_ns >= since_ns;
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct maps maps;
    if (maps_read(tid, &maps)) {
        memory->mappings.count = 0;
        ARRAY_EACH(entry, &maps.entries) {
            if (entry->is_shared)
                ARRAY_PUSH(&memory->mappings,
                           (struct shared_mapping){entry->start, entry->end, {identity_of(entry), entry->file_offset}});
        }
        maps_deinit(&maps);
    }
    memory->read_ns = now_ns;
    memory->rested_ns = now_ns + TIME_PER_READING * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    return true;
}

struct shared_place shared_memory_place(const struct shared_memory *memory, uint64_t runtime_address)
{
    const struct shared_mapping *mapping = ARRAY_FLOOR(&memory->mappings, runtime_address);
    if (!mapping || runtime_address >= mapping->end)
        return (struct shared_place){0};
    return (struct shared_place){mapping->place.file, mapping->place.offset + (runtime_address - mapping->start)};
}

uint64_t shared_memory_address(const struct shared_memory *memory, struct shared_place place)
{
    ARRAY_EACH(mapping, &memory->mappings) {
        uint64_t distance = place.offset - mapping->place.offset;
        if (mapping->place.file == place.file && distance < mapping->end - mapping->start)
            return mapping->start + distance;
    }
    return 0;
}

uint64_t shared_place_key(struct shared_place place)
{
    return place.file ? hash_bytes(&place, sizeof place) | 1 : 0;
}
