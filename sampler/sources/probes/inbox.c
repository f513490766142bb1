#include "sampler/sources/probes/inbox.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/mutex.h"
#include "sampler/kernel_clock.h"

static void on_record(void *context, const void *record, size_t size)
{
    struct inbox *inbox = context;
    struct hit hit = {0};
    memcpy(&hit.probe, record, sizeof hit.probe);
    memcpy(&hit.qt, (const char *)record + sizeof hit.probe, MIN(size - sizeof hit.probe, sizeof hit.qt));
    hit.probe.ts_ns = kernel_clock_to_ours(hit.probe.ts_ns);
    uint32_t roles = hit.probe.roles;
    if (!(roles & ROLE_THREAD_EXIT))
        hit.function = inbox->functions.items[hit.probe.group / GROUP_KIND_COUNT];
    ARRAY_PUSH(&inbox->hits, hit);
    if (hit.function && ((roles & ROLE_OVER_BUDGET) || ((roles & ROLE_ENTRY) && hit.function->exits.has_tail_calls)))
        ARRAY_PUSH(&inbox->requests, hit);
}

struct error *inbox_open(struct inbox *inbox, int ring_fd)
{
    *inbox = (struct inbox){.lock = PTHREAD_MUTEX_INITIALIZER};
    return ring_map_open(&inbox->ring, ring_fd);
}

void inbox_close(struct inbox *inbox)
{
    ring_map_close(&inbox->ring);
    free(inbox->functions.items);
    free(inbox->hits.items);
    free(inbox->requests.items);
    ARRAY_FREE(note, &inbox->notes, free(*note));
    map_deinit(&inbox->program_times);
}

void inbox_add_function(struct inbox *inbox, struct traced_function *function)
{
    HOLD_MUTEX(&inbox->lock);
    function->id = (uint32_t)inbox->functions.count;
    ARRAY_PUSH(&inbox->functions, function);
}

void inbox_add_note(struct inbox *inbox, const char *format, ...)
{
    char *note = FORMAT_ARGUMENTS(format);
    HOLD_MUTEX(&inbox->lock);
    ARRAY_PUSH(&inbox->notes, note);
}

void inbox_set_program_time(struct inbox *inbox, pid_t pid, uint64_t ts_ns)
{
    HOLD_MUTEX(&inbox->lock);
    map_put(&inbox->program_times, (uint64_t)pid, ts_ns);
}

uint64_t inbox_program_time(struct inbox *inbox, pid_t pid)
{
    HOLD_MUTEX(&inbox->lock);
    return map_get(&inbox->program_times, (uint64_t)pid);
}

void inbox_forget_program_time(struct inbox *inbox, pid_t pid, uint64_t ended_ns)
{
    HOLD_MUTEX(&inbox->lock);
    if (map_get(&inbox->program_times, (uint64_t)pid) <= ended_ns)
        map_remove(&inbox->program_times, (uint64_t)pid);
}

hit_list inbox_take_hits(struct inbox *inbox)
{
    HOLD_MUTEX(&inbox->lock);
    ring_map_consume(&inbox->ring, SIZE_MAX, on_record, inbox);
    return TAKE_VALUE(inbox->hits, (hit_list){0});
}

hit_list inbox_take_requests(struct inbox *inbox)
{
    HOLD_MUTEX(&inbox->lock);
    ring_map_consume(&inbox->ring, SIZE_MAX, on_record, inbox);
    return TAKE_VALUE(inbox->requests, (hit_list){0});
}

note_list inbox_take_notes(struct inbox *inbox)
{
    HOLD_MUTEX(&inbox->lock);
    return TAKE_VALUE(inbox->notes, (note_list){0});
}
