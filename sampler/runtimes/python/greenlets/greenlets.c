#include "sampler/runtimes/python/greenlets/greenlets.h"

#include "base/memory.h"
#include "sampler/runtimes/python/greenlets/census.h"
#include "sampler/runtimes/python/greenlets/gevent.h"
#include "sampler/runtimes/python/origins.h"

enum {
    MAX_GENERATIONS = 128,
    RUNNING_ATTEMPTS = 3,
    READ_BUDGET_BYTES = 64 << 20, /* For one greenlet. */
};

struct greenlets {
    struct greenlet_library library;
    struct greenlet_census census;
    struct gevent gevent;
    struct origins origins;

    /* Greenlets are read through `live`, whose journal can confirm afterwards that they did not change. */
    struct remote_cache live_memory;
    struct python_reader live, settled;
    greenlet_frame_list frames; /* Of the greenlet that is being read, and then of its parents. */
};

static void *open_greenlets(void)
{
    struct greenlets *all = must_zalloc(sizeof *all);
    all->gevent.objects = (struct gevent_objects){&all->library, &all->live, &all->settled, &all->gevent.types};
    return all;
}

static void close_greenlets(void *self)
{
    AUTO_FREE struct greenlets *all = self;
    greenlet_library_deinit(&all->library);
    greenlet_census_deinit(&all->census);
    gevent_deinit(&all->gevent);
    origins_deinit(&all->origins);
    remote_cache_deinit(&all->live_memory);
    free(all->frames.items);
}

/* A greenlet that has started holds one reference, and it or an ancestor has the main greenlet for a parent. */
static bool has_started_any(const struct greenlet_thread *thread, const struct task_reading *reading)
{
    return greenlet_thread_count_references(thread, reading) >= 2;
}

static bool is_in_use(void *self, const struct task_reading *reading)
{
    struct greenlets *all = self;
    greenlet_library_update(&all->library, reading);
    return ARRAY_ANY(thread, &all->library.threads, has_started_any(thread, reading));
}

static const char *list(void *self, const struct task_reading *reading, task_id_list *ids)
{
    struct greenlets *all = self;
    greenlet_library_update(&all->library, reading);
    if (!all->library.threads.count) {
        ids->count = 0;
        return all->library.problem;
    }
    gevent_update(&all->gevent, reading);
    greenlet_census_take(&all->census, &all->library, reading, ids);
    return all->census.is_whole ? NULL : "The target's heap is so large that some greenlets were found late, or never.";
}

static uint64_t count_unlisted(void *self)
{
    const struct greenlets *all = self;
    return all->census.missing_count;
}

static void begin_greenlet(struct greenlets *all, const struct task_reading *reading)
{
    remote_cache_begin_journal(&all->live_memory, reading->tid);
    all->live = all->settled = greenlet_cached_reader(reading);
    all->live.cache = &all->live_memory;
    all->live.bytes_left = READ_BUDGET_BYTES;
    all->frames.count = 0;
}

/* A hub is the event loop. Without gevent, a main greenlet that runs is no more than its thread. */
static bool is_task(const struct greenlets *all, const struct task_reading *reading, const struct greenlet *greenlet)
{
    if (greenlet->state == GREENLET_ABSENT || gevent_is_hub(&all->gevent, greenlet))
        return false;
    return !greenlet_is_main(greenlet) || greenlet->state != GREENLET_RUNNING ||
           (all->gevent.hub_code && has_started_any(&greenlet->thread, reading));
}

enum lineage {
    LINEAGE_READ,
    LINEAGE_CIRCULAR, /* It joins itself through others, so no last child stands for their time. It gets no parents. */
    LINEAGE_TORN,
};

/* Appends the frames of its parents. */
static enum lineage read_parents(struct greenlets *all, struct greenlet child, struct task *task)
{
    size_t own_count = all->frames.count, count = 0;
    uint64_t line[MAX_GENERATIONS] = {child.body};
    while (!task->is_truncated) {
        child = gevent_find_parent(&all->gevent, &child);
        if (child.state == GREENLET_ABSENT)
            break;
        if (child.body == line[0]) {
            all->frames.count = own_count;
            return LINEAGE_CIRCULAR;
        }
        for (size_t i = 1; i <= count; i++)
            if (line[i] == child.body)
                return LINEAGE_READ;
        enum greenlet_walk walk = greenlet_read_frames(&all->live, &child, &all->frames);
        if (walk == GREENLET_WALK_FAILED)
            return LINEAGE_TORN;
        line[++count] = child.body;
        task->is_truncated = walk == GREENLET_WALK_CUT || count + 1 == MAX_GENERATIONS;
    }
    return LINEAGE_READ;
}

/* Makes the items of the frames, if nothing that led to them has changed. */
static bool confirm(struct greenlets *all, const struct task_reading *reading, struct task *task)
{
    if (!remote_cache_confirm(&all->live_memory))
        return false;
    ARRAY_RESERVE(&task->items, all->frames.count);
    ARRAY_EACH(frame, &all->frames) {
        if (!python_frame_item(reading, frame->code, frame->instruction, frame->bytecode_copy,
                               &task->items.items[task->items.count++]))
            return false;
    }
    return true;
}

static void identify(struct greenlets *all, const struct task_reading *reading, const struct greenlet *greenlet,
                     struct task *task)
{
    size_t noted_count = all->live_memory.journal.count;
    task->id = greenlet->body;
    task->pthread = greenlet->thread.pthread;
    task->name = reading->wants_names ? greenlet_name(&all->live, greenlet) : NULL;
    all->live_memory.journal.count = noted_count;
}

static enum task_state read_started(struct greenlets *all, const struct task_reading *reading,
                                    const struct greenlet *greenlet, struct task *task)
{
    if (greenlet->state == GREENLET_SWITCHING)
        return TASK_TORN;
    if (greenlet->state == GREENLET_RUNNING && !reading->is_only_look)
        return TASK_RUNNING;
    enum greenlet_walk walk = greenlet->state == GREENLET_RUNNING
                                  ? GREENLET_WALK_WHOLE
                                  : greenlet_read_frames(&all->live, greenlet, &all->frames);
    if (walk == GREENLET_WALK_FAILED)
        return TASK_TORN;
    task->own_count = (uint32_t)all->frames.count;
    task->is_truncated = walk == GREENLET_WALK_CUT;
    identify(all, reading, greenlet, task);
    task->awaits = reading->is_only_look ? gevent_describe_wait(&all->gevent, greenlet) : NULL;
    bool is_joining = gevent_is_joining(&all->gevent, greenlet);
    enum lineage lineage = read_parents(all, *greenlet, task);
    if (lineage == LINEAGE_TORN || !confirm(all, reading, task))
        return TASK_TORN;
    if (task->own_count && !task->is_truncated)
        origins_add(&all->origins, &task->items.items[task->own_count - 1], task->items.count - task->own_count);
    if (greenlet->state == GREENLET_RUNNING)
        return TASK_RUNNING;
    return is_joining && lineage != LINEAGE_CIRCULAR ? TASK_JOINING : TASK_WAITING;
}

static void read_task(void *self, const struct task_reading *reading, struct task *task)
{
    struct greenlets *all = self;
    begin_greenlet(all, reading);
    struct greenlet greenlet = greenlet_at(&all->library, &all->live, task->id);
    task->state = is_task(all, reading, &greenlet) ? read_started(all, reading, &greenlet, task) : TASK_ENDED;
}

/* 0 if that is no code. */
static uint64_t fingerprint_of(const struct task_reading *reading, uint64_t code)
{
    struct runtime_item item;
    return code && python_frame_item(reading, code, 0, 0, &item) ? item.value : 0;
}

/* The fingerprint of the capture's outermost code, or 0 if its frames do not reach that far. */
static uint64_t root_of(const struct capture *capture)
{
    uint64_t root = 0;
    ARRAY_EACH(item, &capture->runtime_items) {
        root = item->kind == ITEM_FRAME ? item->value : root;
    }
    return capture->runtime.is_complete ? root : 0;
}

/* The thread may have switched since its capture. This finds the greenlet that started in the capture's outermost
 * code, if that is the current one or the main one. */
static struct greenlet find_captured(struct greenlets *all, const struct task_reading *reading,
                                     const struct greenlet_thread *thread, uint64_t root)
{
    const uint64_t candidates[] = {python_read_word(&all->live, thread->current_pointer), thread->main_object};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        struct greenlet greenlet = greenlet_of(&all->library, &all->live, candidates[i]);
        bool is_captured = fingerprint_of(reading, greenlet_root_code(&all->live, &greenlet)) == root;
        all->live_memory.journal.count = 0;
        if (is_captured) {
            greenlet.state = GREENLET_RUNNING;
            return greenlet;
        }
    }
    return (struct greenlet){.state = GREENLET_ABSENT};
}

/* A greenlet that never switches away is only ever seen running. */
static void remember_origin(struct greenlets *all, uint64_t root, const struct task *running)
{
    AUTO_FREE runtime_item_list items = {0};
    ARRAY_PUSH(&items, (struct runtime_item){.value = root, .kind = ITEM_FRAME});
    ARRAY_APPEND(&items, &running->items);
    if (!running->is_truncated)
        origins_add(&all->origins, items.items, running->items.count);
}

static bool find_running(void *self, const struct task_reading *reading, const struct capture *capture,
                         struct task *task)
{
    struct greenlets *all = self;
    struct greenlet_thread thread;
    uint64_t root = root_of(capture);
    if (!root || !greenlet_library_find_thread(&all->library, reading, capture->pthread, &thread))
        return false;
    gevent_update(&all->gevent, reading);
    if (root == fingerprint_of(reading, all->gevent.hub_code))
        return false;
    for (int attempt = 0; attempt < RUNNING_ATTEMPTS; attempt++) {
        begin_greenlet(all, reading);
        struct greenlet greenlet = find_captured(all, reading, &thread, root);
        if (greenlet.state == GREENLET_ABSENT)
            continue;
        if (!is_task(all, reading, &greenlet))
            return false;
        identify(all, reading, &greenlet, task);
        task->state = TASK_RUNNING;
        if (read_parents(all, greenlet, task) != LINEAGE_TORN && confirm(all, reading, task)) {
            remember_origin(all, root, task);
            return true;
        }
        task_deinit(task);
    }
    /* The capture is of neither the hub nor the main greenlet, but it is too late to tell of which other. */
    *task = (struct task){.kind = task->kind, .pthread = capture->pthread};
    origins_recall_root(&all->origins, root, task);
    return has_started_any(&thread, reading);
}

const struct task_kind greenlet_task_kind = {
    .name = "greenlet",
    .plural = "greenlets",
    .marker = "[greenlet]",
    .open = open_greenlets,
    .close = close_greenlets,
    .is_in_use = is_in_use,
    .list = list,
    .count_unlisted = count_unlisted,
    .read = read_task,
    .find_running = find_running,
};
