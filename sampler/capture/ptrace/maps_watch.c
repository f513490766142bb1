#include "sampler/capture/ptrace/maps_watch.h"

#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "sampler/capture/mapped_file.h"

/* A new process is likely to exec, or to be gone just after its sample. */
#define UNSTABLE_WHEN_NEW_NS (200 * NS_PER_MS)
#define UNSTABLE_AFTER_UNLOAD_NS (5 * NS_PER_S)
#define MAX_AGE_NS (100 * NS_PER_MS)

void maps_watch_init(struct maps_watch *watch, struct backend_context *context, pid_t pid)
{
    *watch =
        (struct maps_watch){.context = context, .pid = pid, .unstable_until_ns = clock_now_ns() + UNSTABLE_WHEN_NEW_NS};
}

void maps_watch_deinit(struct maps_watch *watch)
{
    maps_deinit(&watch->known);
}

static const struct maps_entry *find_code(const struct maps *maps, uint64_t address)
{
    const struct maps_entry *entry = ARRAY_FLOOR(&maps->entries, address);
    return entry && entry->is_executable && address < entry->end ? entry : NULL;
}

static bool has_same(const struct maps *maps, const struct maps_entry *entry)
{
    const struct maps_entry *other = find_code(maps, entry->start);
    return other && other->start == entry->start && other->end == entry->end &&
           other->file_offset == entry->file_offset && other->inode == entry->inode &&
           strcmp(other->path, entry->path) == 0;
}

static void report_any_exec(struct maps_watch *watch, pid_t tid)
{
    AUTO_FREE char *path = must_format("/proc/%d/exe", tid);
    struct stat program = {.st_ino = watch->program_inode};
    struct proc_stat thread = {.stack_start = watch->stack_start}, leader = {0};
    stat(path, &program);
    proc_read_stat(tid, &thread);
    if (watch->known.text && program.st_ino == watch->program_inode && thread.stack_start == watch->stack_start)
        return;
    watch->program_inode = program.st_ino;
    watch->stack_start = thread.stack_start;
    watch->unstable_until_ns = clock_now_ns() + UNSTABLE_WHEN_NEW_NS;
    maps_deinit(&watch->known);

    struct event *event = event_new(EVENT_PROGRAM, clock_now_ns(), watch->pid, watch->pid);
    proc_read_stat(watch->pid, &leader);
    event_set_name(event, leader.name);
    backend_report_code(watch->context, event);
}

/* Takes over `maps`. Returns whether any code was unloaded. */
static bool report_changes(struct maps_watch *watch, pid_t tid, struct maps *maps)
{
    bool was_unloaded =
        ARRAY_ANY(entry, &watch->known.entries, entry->is_executable && entry->inode && !has_same(maps, entry));
    if (was_unloaded)
        watch->unstable_until_ns = clock_now_ns() + UNSTABLE_AFTER_UNLOAD_NS;
    if ((was_unloaded && !watch->is_of_one_program) || !watch->known.text)
        report_any_exec(watch, tid);
    if (was_unloaded && watch->context->sampling->is_endless && maps->entries.count)
        event_queue_push(&watch->context->queue, mapped_file_listing(clock_now_ns(), watch->pid, maps));
    ARRAY_EACH(entry, &maps->entries) {
        if (!entry->is_executable || has_same(&watch->known, entry))
            continue;
        backend_report_code(watch->context, mapped_file_event(clock_now_ns(), watch->pid, tid, entry));
    }
    maps_deinit(&watch->known);
    watch->known = *maps;
    watch->read_ns = clock_now_ns();
    return was_unloaded;
}

bool maps_watch_refresh(struct maps_watch *watch, pid_t tid)
{
    struct maps maps;
    return maps_read(tid, &maps) && report_changes(watch, tid, &maps);
}

bool maps_watch_if_unstable(struct maps_watch *watch, pid_t tid)
{
    bool is_unstable = !watch->known.text || clock_now_ns() < watch->unstable_until_ns;
    if (is_unstable)
        maps_watch_refresh(watch, tid);
    return is_unstable;
}

bool maps_watch_check(struct maps_watch *watch, struct watched_thread *thread, uint64_t pc)
{
    /* Loading code takes page faults. Another thread's are only found by age. */
    bool is_doubtful =
        thread->stat.fault_count != thread->checked_fault_count || clock_now_ns() > watch->read_ns + MAX_AGE_NS;
    if (!(is_doubtful && pacer_is_due(&watch->pacer, &real_host)) && find_code(&watch->known, pc))
        return true;
    pid_t tid = thread->tid;
    thread->checked_fault_count = thread->stat.fault_count;
    struct maps maps;
    pacer_begin(&watch->pacer, &real_host);
    bool was_read = maps_read(tid, &maps);
    pacer_end(&watch->pacer, &real_host);
    return !was_read || !report_changes(watch, tid, &maps);
}
