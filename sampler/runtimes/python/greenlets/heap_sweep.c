#include "sampler/runtimes/python/greenlets/heap_sweep.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "sampler/runtimes/python/python.h"
#include "sampler/target/pages.h"

enum {
    OLD_POOL_SIZE = 4096, /* Up to Python 3.9. */
    MAX_BLOCK_SIZE = 512,
    READ_SIZE = 128 << 10,
};

/* The last members of CPython's struct pool_header, which is the same in every version. */
struct pool_sizes {
    uint32_t size_class, next_offset, max_next_offset;
};

enum {
    POOL_SIZES_OFFSET = 36
};

/* 0 if that is no pool's header. */
static uint32_t block_size_of(const struct pool_sizes *pool, uint32_t pool_size)
{
    uint32_t size = (pool->size_class + 1) * HEAP_ALIGNMENT;
    return pool->size_class < MAX_BLOCK_SIZE / HEAP_ALIGNMENT && pool->max_next_offset == pool_size - size ? size : 0;
}

struct heap_quarry heap_quarry_like(const struct task_reading *reading, uint64_t vtable, uint64_t relative,
                                    size_t relative_size, size_t size)
{
    uint32_t pool_size =
        python_interpreter_of(reading->instance)->layout.minor >= 10 ? HEAP_MAX_UNIT_SIZE : OLD_POOL_SIZE;
    struct pool_sizes pool = {0};
    remote_read(reading->tid, relative - relative % pool_size + POOL_SIZES_OFFSET, &pool, sizeof pool);
    /* Python's debug hooks make each block longer, and such a heap is read whole. */
    if (block_size_of(&pool, pool_size) != roundup(relative_size, HEAP_ALIGNMENT))
        return (struct heap_quarry){vtable, PAGES_MIN_SIZE, 0};
    return (struct heap_quarry){vtable, pool_size, (uint32_t)roundup(size, HEAP_ALIGNMENT)};
}

static size_t keep_fitting_pools(pid_t tid, const struct heap_quarry *quarry, struct remote_span *units, size_t count)
{
    struct pool_sizes pools[PAGES_MAX_STEP_UNITS];
    for (size_t i = 0; i < count; i++)
        units[i] = (struct remote_span){units[i].runtime_address + POOL_SIZES_OFFSET, sizeof *pools};
    remote_read_spans(tid, units, count, pools);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (block_size_of(&pools[i], quarry->unit_size) == quarry->block_size)
            units[kept++] = (struct remote_span){units[i].runtime_address - POOL_SIZES_OFFSET, quarry->unit_size};
    return kept;
}

static void search_units(pid_t tid, const struct heap_quarry *quarry, const struct remote_span *units, size_t count,
                         heap_unit_list *found)
{
    AUTO_FREE uint64_t *words = must_alloc(READ_SIZE);
    const size_t unit_words = quarry->unit_size / sizeof *words, per_read = READ_SIZE / quarry->unit_size;
    for (size_t i = 0; i < count; i++) {
        if (i % per_read == 0)
            remote_read_spans(tid, units + i, MIN(per_read, count - i), words);
        const uint64_t *word = words + i % per_read * unit_words, *end = word + unit_words;
        while (word < end && *word != quarry->vtable)
            word += HEAP_ALIGNMENT / sizeof *word;
        if (word < end)
            ARRAY_PUSH(found, units[i].runtime_address);
    }
}

bool heap_sweep_continue(struct heap_sweep *sweep, const struct task_reading *reading, const struct heap_quarry *quarry,
                         uint64_t deadline_ns, heap_unit_list *found)
{
    if (!sweep->maps.entries.count && !maps_read(reading->tid, &sweep->maps))
        return false;
    AUTO_CLOSE int pagemap_fd = file_open(O_RDONLY, "/proc/%d/pagemap", reading->tid);
    while (sweep->entry < sweep->maps.entries.count) {
        const struct maps_entry *entry = &sweep->maps.entries.items[sweep->entry];
        if (!pages_may_be_heap(entry) || sweep->address >= entry->end) {
            sweep->entry++;
            continue;
        }
        if (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) >= deadline_ns)
            return false;
        uint64_t start = MAX(sweep->address, entry->start);
        sweep->address = MIN(start + PAGES_MAX_STEP_SIZE, entry->end);
        struct remote_span units[PAGES_MAX_STEP_UNITS];
        size_t count = pages_list_used(pagemap_fd, start, sweep->address, quarry->unit_size, units);
        if (quarry->block_size)
            count = keep_fitting_pools(reading->tid, quarry, units, count);
        search_units(reading->tid, quarry, units, count, found);
    }
    heap_sweep_deinit(sweep);
    return true;
}

void heap_sweep_deinit(struct heap_sweep *sweep)
{
    maps_deinit(&sweep->maps);
    *sweep = (struct heap_sweep){0};
}
