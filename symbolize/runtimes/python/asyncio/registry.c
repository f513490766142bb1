#include "symbolize/runtimes/python/asyncio/registry.h"

#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/memory.h"
#include "symbolize/remote_memory.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    MAX_TASKS = 1 << 20,
    MAX_SET_SLOTS = 8 * MAX_TASKS,
    SLOTS_AT_ONCE = 4096,
    PAGE_SIZE_BYTES = 4096,
    PAGES_AT_ONCE = 64,
    MAX_ATTEMPTS = 4,
    HOT_ROUNDS = 8,
    COLD_PERIOD = 64, /* In rounds. */
    MIN_ADDRESS = 1 << 16,
    ADDRESS_BITS = 48,
    HASH_ROTATION = 4,
};

struct set_slot {
    uint64_t key, hash;
};

/* A task in a ring. Its node is a pointer to the next node, and then one to the previous. */
struct ring_member {
    uint32_t position; /* In `ring_tasks`. */
    uint64_t next;     /* As it was last read. */
};

/* The tasks whose nodes start in one page. */
struct ring_page {
    uint64_t address;
    uint64_t stirred_round; /* When a task in it last came, went, or had a new neighbour. */
    uint64_t reviewed_round;
    ARRAY(struct ring_member) members;
};

static bool is_taken(const struct set_slot *slot)
{
    return slot->key && slot->hash != UINT64_MAX;
}

/* The key is a weak reference, which hashes as its task does: to the task's address, rotated. That saves a read for
 * each task, unless a subclass has a hash of its own. */
static uint64_t task_in(struct asyncio_view *view, const struct set_slot *slot)
{
    if (!is_taken(slot))
        return 0;
    uint64_t address = slot->hash << HASH_ROTATION | slot->hash >> (64 - HASH_ROTATION);
    if (address >= MIN_ADDRESS && !(address >> (ADDRESS_BITS - 1)) && address % WORD_SIZE == 0)
        return address;
    return remote_read(view->settled.tid, slot->key + view->layout.first_member, &address, sizeof address) ? address
                                                                                                           : 0;
}

static bool list_set(struct task_registry *registry, struct asyncio_view *view, address_list *tasks)
{
    const struct python_object_layout *objects = view->live.objects;
    if (!asyncio_member(view, view->task_set, objects->set_used))
        return true;
    uint64_t table = asyncio_member(view, view->task_set, objects->set_table);
    uint64_t count = MIN(asyncio_member(view, view->task_set, objects->set_mask), MAX_SET_SLOTS) + 1;
    ARRAY_RESERVE(&registry->slots, SLOTS_AT_ONCE);
    struct set_slot *slots = registry->slots.items;
    size_t taken_count = 0;
    for (uint64_t done = 0; done < count && taken_count < MAX_TASKS; done += SLOTS_AT_ONCE) {
        size_t batch = MIN(count - done, SLOTS_AT_ONCE);
        if (!remote_read(view->live.tid, table + done * sizeof *slots, slots, batch * sizeof *slots))
            break;
        ARRAY_RESERVE(tasks, tasks->count + batch);
        for (size_t i = 0; i < batch; i++) {
            taken_count += is_taken(&slots[i]);
            tasks->items[tasks->count++] = task_in(view, &slots[i]);
        }
    }
    return count <= MAX_SET_SLOTS && taken_count < MAX_TASKS;
}

static void list_heads(struct asyncio_view *view, address_list *heads)
{
    if (!view->layout.task_node || !view->task_type)
        return;
    asyncio_list_threads(view, heads);
    ARRAY_EACH(head, heads) {
        *head += view->layout.thread_ring;
    }
    ARRAY_PUSH(heads, view->main_interpreter + view->layout.interpreter_ring);
}

bool task_registry_is_in_use(struct asyncio_view *view)
{
    AUTO_FREE address_list heads = {0};
    list_heads(view, &heads);
    ARRAY_EACH(head, &heads) {
        uint64_t next = python_read_word(&view->settled, *head);
        if (next && next != *head)
            return true;
    }
    return asyncio_member(view, view->task_set, view->live.objects->set_used) != 0;
}

/* Reads the due pages from `first` on into `bytes`, and returns how many. One that is gone reads as zeros. */
static size_t read_pages(struct task_registry *registry, pid_t tid, size_t first)
{
    size_t count = MIN(registry->due.count - first, PAGES_AT_ONCE), used = 0;
    ARRAY_RESERVE(&registry->bytes, (size_t)PAGES_AT_ONCE * PAGE_SIZE_BYTES);
    struct iovec local[PAGES_AT_ONCE], remote[PAGES_AT_ONCE];
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = registry->pages.items[registry->due.items[first + i]].address;
        if (!used || address != end) {
            local[used] = (struct iovec){registry->bytes.items + i * PAGE_SIZE_BYTES, 0};
            remote[used++] = (struct iovec){(void *)address, 0}; // NOLINT(performance-no-int-to-ptr)
        }
        local[used - 1].iov_len = remote[used - 1].iov_len += PAGE_SIZE_BYTES;
        end = address + PAGE_SIZE_BYTES;
    }
    ssize_t size = process_vm_readv(tid, local, used, remote, used, 0);
    if (size >= PAGE_SIZE_BYTES)
        return (size_t)size / PAGE_SIZE_BYTES;
    memset(registry->bytes.items, 0, PAGE_SIZE_BYTES);
    return 1;
}

/* A task whose link has changed has ended or has a new neighbour. It is dropped, and both are then looked at afresh. */
static void review_page(struct task_registry *registry, uint32_t node_offset, struct ring_page *page,
                        const uint8_t *bytes, address_list *nodes)
{
    for (size_t i = page->members.count; i-- > 0;) {
        struct ring_member *member = &page->members.items[i];
        uint64_t *task = &registry->ring_tasks.items[member->position], node = *task + node_offset, next;
        memcpy(&next, bytes + (node - page->address), sizeof next);
        if (next == member->next)
            continue;
        page->stirred_round = registry->round;
        if (next)
            ARRAY_PUSH(nodes, node);
        map_remove(&registry->known, TAKE_VALUE(*task, 0));
        ARRAY_PUSH(&registry->free_positions, member->position);
        *member = page->members.items[--page->members.count];
    }
}

static void review_due(struct task_registry *registry, struct asyncio_view *view, address_list *nodes)
{
    for (size_t done = 0; done < registry->due.count;) {
        size_t count = read_pages(registry, view->live.tid, done);
        for (size_t i = 0; i < count; i++) {
            struct ring_page *page = &registry->pages.items[registry->due.items[done++]];
            page->reviewed_round = registry->round;
            review_page(registry, view->layout.task_node, page, registry->bytes.items + i * PAGE_SIZE_BYTES, nodes);
        }
    }
}

static void drop_empty_pages(struct task_registry *registry)
{
    for (size_t i = registry->pages.count; i-- > 0;) {
        struct ring_page *page = &registry->pages.items[i];
        if (page->members.count)
            continue;
        free(page->members.items);
        map_remove(&registry->page_positions, page->address);
        *page = registry->pages.items[--registry->pages.count];
        if (i < registry->pages.count)
            map_put(&registry->page_positions, page->address, i + 1);
    }
}

static struct ring_page *stir_page(struct task_registry *registry, uint64_t node)
{
    uint64_t address = node - node % PAGE_SIZE_BYTES;
    if (!map_get(&registry->page_positions, address)) {
        ARRAY_PUSH(&registry->pages, (struct ring_page){.address = address, .reviewed_round = registry->round});
        map_put(&registry->page_positions, address, registry->pages.count);
    }
    struct ring_page *page = &registry->pages.items[map_get(&registry->page_positions, address) - 1];
    page->stirred_round = registry->round;
    return page;
}

static void add_member(struct task_registry *registry, uint64_t task, uint64_t node, uint64_t next)
{
    if (!registry->free_positions.count) {
        ARRAY_PUSH(&registry->free_positions, (uint32_t)registry->ring_tasks.count);
        ARRAY_PUSH(&registry->ring_tasks, 0);
    }
    uint32_t position = registry->free_positions.items[--registry->free_positions.count];
    registry->ring_tasks.items[position] = task;
    map_put(&registry->known, task, true);
    struct ring_page *page = stir_page(registry, node);
    ARRAY_PUSH(&page->members, (struct ring_member){position, next});
}

static bool read_links(struct asyncio_view *view, uint64_t node, uint64_t links[2])
{
    return asyncio_sort_of(view, node - view->layout.task_node) == SORT_TASK &&
           python_read(&view->live, node, links, 2 * sizeof *links) && links[0];
}

/* A new task may have a known one's address, and unknown neighbours. So its page is reviewed, unless it just was. */
static void review_around(struct task_registry *registry, struct asyncio_view *view, uint64_t node, address_list *nodes)
{
    uint32_t index = (uint32_t)map_get(&registry->page_positions, node - node % PAGE_SIZE_BYTES) - 1;
    if (registry->pages.items[index].reviewed_round == registry->round)
        return;
    registry->due.count = 0;
    ARRAY_PUSH(&registry->due, index);
    review_due(registry, view, nodes);
}

/* Adds the tasks at those nodes, and their neighbours in turn. */
static void spread(struct task_registry *registry, struct asyncio_view *view, address_list *nodes)
{
    for (size_t steps = 0; nodes->count && registry->known.count < MAX_TASKS; steps++) {
        uint64_t node = nodes->items[--nodes->count], task = node - view->layout.task_node, links[2];
        if (steps % PAGES_AT_ONCE == 0)
            asyncio_view_refresh(view);
        if (map_get(&registry->known, task))
            review_around(registry, view, node, nodes);
        if (node % WORD_SIZE || map_get(&registry->known, task))
            continue;
        /* The cache may be older than the task. */
        if (!read_links(view, node, links)) {
            asyncio_view_refresh(view);
            if (!read_links(view, node, links))
                continue;
        }
        add_member(registry, task, node, links[0]);
        ARRAY_PUSH(nodes, links[0]);
        ARRAY_PUSH(nodes, links[1]);
    }
}

/* To walk a ring would take a read for each task, and would lose the rest of it at a task that ends meanwhile. So the
 * pages of the known tasks are read in bulk, and new ones are sought from the heads and wherever a link has changed.
 * A page in which nothing has changed of late can wait, as a task that has ended may stay in the listing. */
static void follow_rings(struct task_registry *registry, struct asyncio_view *view)
{
    AUTO_FREE address_list heads = {0};
    AUTO_FREE address_list nodes = {0};
    registry->round++;
    registry->due.count = 0;
    for (uint32_t i = 0; i < registry->pages.count; i++)
        if (registry->round <= registry->pages.items[i].stirred_round + HOT_ROUNDS ||
            (i + registry->round) % COLD_PERIOD == 0)
            ARRAY_PUSH(&registry->due, i);
    review_due(registry, view, &nodes);
    list_heads(view, &heads);
    ARRAY_EACH(head, &heads) {
        uint64_t links[2];
        if (python_read(&view->settled, *head, links, sizeof links) && links[0] != *head) {
            ARRAY_PUSH(&nodes, links[0]);
            ARRAY_PUSH(&nodes, links[1]);
        }
    }
    spread(registry, view, &nodes);
    drop_empty_pages(registry);
    if (!registry->known.count)
        registry->ring_tasks.count = registry->free_positions.count = 0;
}

bool task_registry_list(struct task_registry *registry, struct asyncio_view *view, address_list *tasks)
{
    follow_rings(registry, view);
    tasks->count = 0;
    ARRAY_APPEND(tasks, &registry->ring_tasks);
    /* A set that grows frees its old table. */
    for (int attempt = 1;; attempt++) {
        tasks->count = registry->ring_tasks.count;
        asyncio_view_refresh(view);
        uint64_t table = asyncio_member(view, view->task_set, view->live.objects->set_table);
        bool is_whole = list_set(registry, view, tasks);
        asyncio_view_refresh(view);
        if (attempt == MAX_ATTEMPTS || table == asyncio_member(view, view->task_set, view->live.objects->set_table))
            return is_whole && registry->known.count < MAX_TASKS;
    }
}

void task_registry_deinit(struct task_registry *registry)
{
    ARRAY_FREE(page, &registry->pages, free(page->members.items));
    free(registry->due.items);
    free(registry->slots.items);
    free(registry->ring_tasks.items);
    free(registry->free_positions.items);
    free(registry->bytes.items);
    map_deinit(&registry->page_positions);
    map_deinit(&registry->known);
}
