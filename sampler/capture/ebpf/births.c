#include "sampler/capture/ebpf/births.h"

#include "base/memory.h"
#include "sampler/capture/mapped_file.h"

/* A process is still sampled as it gives its memory back, and a child of it may have its first sample later. */
#define AFTERLIFE_NS NS_PER_S

enum {
    MAX_MAPPINGS = 256, /* A process that maps more lives long enough for /proc. */
    MAX_GENERATIONS = 8,
};

struct birth {
    uint64_t ts_ns; /* Of its fork, or of its last exec. */
    pid_t parent;   /* Or 0. */
    bool has_exec, has_too_many, has_ended;
    char name[PROC_NAME_SIZE];         /* That of its exec. */
    ARRAY(struct maps_entry) mappings; /* Those that it has made since. It owns their paths. */
};

struct birth_end {
    uint64_t ts_ns;
    pid_t pid;
};

static void clear_mappings(struct birth *birth)
{
    ARRAY_FREE(entry, &birth->mappings, free((char *)entry->path));
}

static void free_birth(struct birth *birth)
{
    clear_mappings(birth);
    free(birth);
}

void births_deinit(struct births *births)
{
    MAP_FREE(&births->by_pid, free_birth);
    free(births->ends.items);
    *births = (struct births){0};
}

static struct birth *find(const struct births *births, pid_t pid)
{
    return map_get_pointer(&births->by_pid, (uint64_t)pid);
}

static void begin(struct births *births, const struct event *event)
{
    struct birth *birth = map_get_or_zalloc(&births->by_pid, (uint64_t)event->pid, sizeof *birth);
    bool is_exec = event->type == EVENT_PROGRAM;
    clear_mappings(birth);
    *birth = (struct birth){event->ts_ns, is_exec ? birth->parent : event->parent, .has_exec = is_exec};
    memcpy(birth->name, event->name, sizeof birth->name);
}

static void add_mapping(struct birth *birth, const struct mapped_code *code)
{
    birth->has_too_many |= birth->mappings.count == MAX_MAPPINGS;
    if (birth->has_too_many)
        clear_mappings(birth);
    else
        ARRAY_PUSH(&birth->mappings, (struct maps_entry){.start = code->start,
                                                         .end = code->end,
                                                         .file_offset = code->file_offset,
                                                         .inode = code->inode,
                                                         .path = must_strdup(code->path ?: "")});
}

void births_note(struct births *births, const struct event *event)
{
    struct birth *birth = find(births, event->pid);
    if (event->type == EVENT_FORK || event->type == EVENT_PROGRAM)
        begin(births, event);
    else if (birth && event->type == EVENT_MAPPING)
        add_mapping(birth, &event->mapping);
    else if (birth && !TAKE_VALUE(birth->has_ended, true))
        ARRAY_PUSH(&births->ends, (struct birth_end){event->ts_ns, event->pid});
}

static void forget(struct births *births, const struct birth_end *end)
{
    struct birth *birth = find(births, end->pid);
    if (!birth || birth->ts_ns > end->ts_ns)
        return;
    map_remove(&births->by_pid, (uint64_t)end->pid);
    free_birth(birth);
}

void births_forget_ended(struct births *births, uint64_t settled_ns)
{
    ARRAY_SIFT(end, &births->ends, end->ts_ns + AFTERLIFE_NS > settled_ns, forget(births, end));
}

/* False if the process has gone. */
static bool list_from_proc(pid_t source, pid_t pid, event_list *events)
{
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!maps_read(proc_live_thread(source), &maps))
        return false;
    ARRAY_EACH(entry, &maps.entries) {
        if (entry->is_executable)
            ARRAY_PUSH(events, mapped_file_event(0, pid, pid, entry));
    }
    return maps.entries.count > 0;
}

/* Lists the code of `source` as that of `pid`, which is the same process or a copy of it. */
static void list_code(const struct births *births, pid_t source, pid_t pid, int generation, event_list *events)
{
    const struct birth *birth = find(births, source);
    struct proc_stat stat;
    if (!birth || birth->has_too_many) {
        list_from_proc(source, pid, events);
        return;
    }
    if (!birth->has_exec) {
        /* /proc is ahead of the events, and may show its next program already. */
        size_t count = events->count;
        if (list_from_proc(source, pid, events) && proc_read_stat(source, &stat) && stat.flags & PF_FORKNOEXEC)
            return;
        while (events->count > count)
            event_free(events->items[--events->count]);
        const struct birth *parent = find(births, birth->parent);
        if (generation < MAX_GENERATIONS && (!parent || parent->ts_ns <= birth->ts_ns))
            list_code(births, birth->parent, pid, generation + 1, events);
    }
    ARRAY_EACH(entry, &birth->mappings) {
        ARRAY_PUSH(events, mapped_file_event(0, pid, pid, entry));
    }
}

/* The nearest ancestor that began before we did, or that still lives. */
static pid_t find_relative(const struct births *births, const struct birth *birth)
{
    for (int generation = 0; birth && generation < MAX_GENERATIONS; generation++) {
        pid_t parent = birth->parent;
        birth = find(births, parent);
        if (!birth || !birth->has_ended)
            return parent;
    }
    return 0;
}

void births_describe(const struct births *births, pid_t pid, const char *name, event_list *events)
{
    const struct birth *birth = find(births, pid);
    struct event *program = event_new(EVENT_PROGRAM, birth ? birth->ts_ns : 0, pid, pid);
    event_set_name(program, birth && birth->has_exec ? birth->name : name);
    ARRAY_PUSH(events, program);
    size_t first = events->count;
    list_code(births, pid, pid, 0, events);
    for (size_t i = first; i < events->count; i++)
        events->items[i]->mapping.relative = find_relative(births, birth);
}
