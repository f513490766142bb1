#include "sampler/pipeline/ledgers/heap_ledger.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"

/* A child whose exit ends the recording, as under a wrapper script, is what the user came to see. So its heap goes only
 * after this, or when a later process allocates. */
#define LINGER_NS (200 * NS_PER_MS)

struct live_block {
    struct heap_change change; /* What is left of it. */
    uint64_t size;
};

struct process_heap {
    pid_t pid;
    struct map blocks; /* By key. */
    double live_bytes;
    uint64_t changed_ns, exit_ns;
    bool is_counter_due;
};

static void free_heap(struct process_heap *heap)
{
    MAP_FREE(&heap->blocks, free);
    free(heap);
}

void heap_ledger_deinit(struct heap_ledger *ledger)
{
    MAP_FREE(&ledger->heaps, free_heap);
    ARRAY_FREE(heap, &ledger->departed, free_heap(*heap));
}

static void renumber_heap(struct process_heap *heap, struct copier *copier)
{
    MAP_EACH(entry, &heap->blocks) {
        struct live_block *block = entry->pointer;
        block->change.thread = copier_thread(copier, block->change.thread);
        block->change.stack = copier_stack(copier, block->change.stack);
    }
}

static void renumber(void *self, struct copier *copier)
{
    struct heap_ledger *ledger = self;
    MAP_EACH(entry, &ledger->heaps) {
        renumber_heap(entry->pointer, copier);
    }
    ARRAY_EACH(heap, &ledger->departed) {
        renumber_heap(*heap, copier);
    }
}

void heap_ledger_register(struct heap_ledger *ledger, upkeep *clients)
{
    upkeep_register(clients, (struct upkeep_client){ledger, .renumber = renumber});
}

static void log_change(struct heap_ledger *ledger, struct process_heap *heap, struct heap_change change)
{
    heap_log_add(&ledger->profile->heap, change, ledger->profile->has_timeline);
    heap->live_bytes += heap_change_sign(&change) * change.bytes;
    heap->changed_ns = change.ts_ns;
    heap->is_counter_due = true;
}

/* A size of 0 is all of it. Returns whether any is left. */
static bool shrink(struct heap_ledger *ledger, struct process_heap *heap, struct live_block *block, uint64_t size,
                   uint64_t ts_ns)
{
    struct heap_change freed = block->change;
    freed.kind = HEAP_FREED;
    freed.ts_ns = MAX(ts_ns, freed.born_ns);
    bool is_part = size && size < block->size;
    if (is_part) {
        freed.bytes = floor(freed.bytes * (double)size / (double)block->size);
        freed.objects = 0;
        block->change.bytes -= freed.bytes;
        block->size -= size;
    }
    log_change(ledger, heap, freed);
    return is_part;
}

static void put_counter(struct heap_ledger *ledger, struct process_heap *heap)
{
    struct profile *profile = ledger->profile;
    if (!TAKE_VALUE(heap->is_counter_due, false) || !profile->has_timeline)
        return;
    struct event_label label = {.name = profile_add_string(profile, COUNTER_NAME_HEAP),
                                .category = profile_add_string(profile, CATEGORY_MEMORY)};
    ARRAY_PUSH(
        &profile->counters,
        (struct counter_value){.ts_ns = heap->changed_ns, .value = heap->live_bytes, .label = label, .pid = heap->pid});
}

static void empty_and_free(struct heap_ledger *ledger, struct process_heap *heap)
{
    MAP_EACH(entry, &heap->blocks) {
        shrink(ledger, heap, entry->pointer, 0, heap->exit_ns);
    }
    put_counter(ledger, heap);
    free_heap(heap);
}

static void let_go_of_departed(struct heap_ledger *ledger, uint64_t before_ns)
{
    ARRAY_SIFT(heap, &ledger->departed, (*heap)->exit_ns >= before_ns, empty_and_free(ledger, *heap));
}

static void free_block(struct heap_ledger *ledger, struct process_heap *heap, struct heap_block freed, uint64_t ts_ns)
{
    struct live_block *block = map_get_pointer(&heap->blocks, freed.key);
    if (!block || shrink(ledger, heap, block, freed.size, ts_ns))
        return;
    map_remove(&heap->blocks, freed.key);
    free(block);
}

void heap_ledger_add(struct heap_ledger *ledger, const struct process_image *image, struct heap_block block,
                     const struct sample *sample)
{
    let_go_of_departed(ledger, image->program_ns);
    struct process_heap *heap = map_get_or_zalloc(&ledger->heaps, (uint64_t)image->pid, sizeof *heap);
    heap->pid = image->pid;
    free_block(ledger, heap, (struct heap_block){.key = block.key}, sample->ts_ns);
    uint64_t ts_ns = MAX(sample->ts_ns, ledger->profile->start_ns);
    struct heap_change change = {ts_ns,          ts_ns,         sample->weight, sample->weight / (double)block.size,
                                 sample->thread, sample->stack, HEAP_ALLOCATED};
    map_put_pointer(&heap->blocks, block.key, MUST_COPY((struct live_block){change, block.size}));
    log_change(ledger, heap, change);
}

void heap_ledger_release(struct heap_ledger *ledger, const struct event *event)
{
    struct process_heap *heap = map_get_pointer(&ledger->heaps, (uint64_t)event->pid);
    if (!heap)
        return;
    if (event->type == EVENT_FREE) {
        free_block(ledger, heap, event->freed, event->ts_ns);
        return;
    }
    map_remove(&ledger->heaps, (uint64_t)event->pid);
    put_counter(ledger, heap);
    heap->exit_ns = event->ts_ns;
    if (event->type == EVENT_PROGRAM)
        empty_and_free(ledger, heap);
    else if (scope_has_root(ledger->scope, event->pid))
        free_heap(heap); /* Its blocks stay live, or every leak would read as 0 once the program ended. */
    else
        ARRAY_PUSH(&ledger->departed, heap);
}

void heap_ledger_end_batch(struct heap_ledger *ledger, uint64_t now_ns)
{
    let_go_of_departed(ledger, now_ns - MIN(now_ns, LINGER_NS));
    MAP_EACH(entry, &ledger->heaps) {
        put_counter(ledger, entry->pointer);
    }
}
