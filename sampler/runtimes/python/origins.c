#include "sampler/runtimes/python/origins.h"

#include "base/memory.h"

enum {
    MAX_REMEMBERED = 4096,
    AGREEMENTS_PER_EXCEPTION = 20,
};

struct origin {
    runtime_item_list parents;
    uint64_t agreed, disagreed;
};

static bool has_same_code(const runtime_item_list *known, const struct runtime_item *items, size_t count)
{
    for (size_t i = 0; i < count && count == known->count; i++)
        if (items[i].value != known->items[i].value)
            return false;
    return count == known->count;
}

void origins_add(struct origins *origins, const struct runtime_item *root, size_t count)
{
    if (!root->value || (origins->by_root.count >= MAX_REMEMBERED && !map_get(&origins->by_root, root->value)))
        return;
    struct origin *origin = map_get_or_zalloc(&origins->by_root, root->value, sizeof *origin);
    if (has_same_code(&origin->parents, root + 1, count)) {
        origin->agreed++;
    } else if (++origin->disagreed > origin->agreed) {
        origin->disagreed = TAKE_VALUE(origin->agreed, 1);
        origin->parents.count = 0;
        for (size_t i = 1; i <= count; i++)
            ARRAY_PUSH(&origin->parents, root[i]);
    }
}

/* The code of each frame, leaf first. */
static task_id_list codes_of(const struct capture *capture)
{
    task_id_list codes = {0};
    ARRAY_EACH(item, &capture->runtime_items) {
        if (item->kind == ITEM_FRAME)
            ARRAY_PUSH(&codes, item->value);
    }
    return codes;
}

uint32_t origins_match(struct origins *origins, const struct capture *capture, uint64_t root)
{
    AUTO_FREE task_id_list codes = codes_of(capture);
    size_t count = root ? codes.count : 0;
    while (count && codes.items[count - 1] != root)
        count--;
    if (count && count < codes.count && origins->runners.count < MAX_REMEMBERED)
        map_put(&origins->runners, codes.items[count], true);
    return (uint32_t)count;
}

void origins_recall_root(const struct origins *origins, uint64_t root, struct task *task)
{
    const struct origin *origin = map_get_pointer(&origins->by_root, root);
    task->state = TASK_RUNNING;
    task->is_late = true;
    task->is_truncated = !origin || origin->disagreed * AGREEMENTS_PER_EXCEPTION > origin->agreed;
    if (!task->is_truncated)
        ARRAY_APPEND(&task->items, &origin->parents);
}

bool origins_recall(const struct origins *origins, const struct capture *capture, uint32_t least_count,
                    struct task *task)
{
    AUTO_FREE task_id_list codes = codes_of(capture);
    for (size_t count = codes.count; count-- > least_count + 1ULL;) {
        if (!map_get(&origins->by_root, codes.items[count - 1]) || !map_get(&origins->runners, codes.items[count]))
            continue;
        origins_recall_root(origins, codes.items[count - 1], task);
        task->running_count = (uint32_t)count;
        return true;
    }
    return false;
}

static void free_origin(struct origin *origin)
{
    free(origin->parents.items);
    free(origin);
}

void origins_deinit(struct origins *origins)
{
    MAP_FREE(&origins->by_root, free_origin);
    map_deinit(&origins->runners);
}
