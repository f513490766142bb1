#include "sampler/sources/probes/watcher.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sampler/capture/mapped_file.h"
#include "sampler/sources/probes/expected_files.h"

#define TURN_MS 3
#define TIDYING_INTERVAL_NS (100 * NS_PER_MS)
#define TIME_TO_EXEC_NS (20 * NS_PER_MS) /* Most children run another program by then, which has no breakpoints. */

struct error *watcher_open(struct watcher *watcher, const struct scope *scope, const struct trace_options *trace,
                           const struct debug_search *debug_search)
{
    *watcher = (struct watcher){.scope = scope};
    watcher->catalog = (struct catalog){.trace = trace,
                                        .debug_search = debug_search,
                                        .inbox = &watcher->inbox,
                                        .has_matched = must_zalloc(trace->pattern_count)};
    TRY(uprobes_open(&watcher->uprobes));
    return inbox_open(&watcher->inbox, watcher->uprobes.ring_fd);
}

void watcher_close(struct watcher *watcher)
{
    watcher_detach(watcher);
    inbox_close(&watcher->inbox);
    uprobes_close(&watcher->uprobes);
    free(watcher->catalog.has_matched);
    catalog_deinit(&watcher->catalog);
    free(watcher->strays.items);
}

static struct probed_process *find_process(const struct watcher *watcher, pid_t pid)
{
    return map_get_pointer(&watcher->processes, (uint64_t)pid);
}

static struct probed_process *add_process(struct watcher *watcher, pid_t pid)
{
    struct probed_process *process =
        MUST_COPY((struct probed_process){.pid = pid, .uprobes = &watcher->uprobes, .inbox = &watcher->inbox});
    map_put_pointer(&watcher->processes, (uint64_t)pid, process);
    return process;
}

static void add_mapping(struct watcher *watcher, struct probed_process *process, struct event *event)
{
    struct mapped_code *code = &event->mapping;
    if (!code->inode)
        return;
    mapped_file_open(event);
    struct probed_file *file = catalog_add(&watcher->catalog, TAKE_FD(code->fd), code->root_fd, code->path);
    if (file)
        probed_process_map(process, file, code);
}

static void scan_process(struct watcher *watcher, pid_t pid)
{
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!maps_read(proc_live_thread(pid), &maps))
        return;
    struct probed_process *process = find_process(watcher, pid) ?: add_process(watcher, pid);
    ARRAY_EACH(entry, &maps.entries) {
        struct event *event = entry->is_executable ? mapped_file_event(0, pid, pid, entry) : NULL;
        if (event)
            add_mapping(watcher, process, event);
        event_free(event);
    }
}

static void scan_targets(struct watcher *watcher)
{
    AUTO_FREE pid_list pids = {0};
    ARRAY_EXTEND(&pids, watcher->scope->pids, watcher->scope->pid_count);
    for (size_t i = 0; i < pids.count; i++) {
        scan_process(watcher, pids.items[i]);
        if (scope_follows_children(watcher->scope))
            proc_list_children(pids.items[i], &pids);
    }
}

static void place_all(struct watcher *watcher)
{
    MAP_EACH(entry, &watcher->processes) {
        probed_process_place(entry->pointer);
    }
}

struct error *watcher_attach(struct watcher *watcher, const char *command_line)
{
    bool is_first = !watcher->catalog.files.count;
    watcher->is_attached = true;
    /* Records collect from before the scan, so nothing that is mapped meanwhile is missed. */
    TRY(sideband_open(&watcher->sideband));
    if (command_line)
        expected_files_add(&watcher->catalog, add_process(watcher, watcher->scope->pids[0]), command_line);
    else
        scan_targets(watcher);
    if (is_first)
        TRY(TAKE_POINTER(watcher->catalog.refusal));
    place_all(watcher);
    return NULL;
}

static void place_late(struct watcher *watcher, struct probed_process *process, uint64_t since_ns)
{
    if (probed_process_place(process))
        watcher->longest_delay_ns = MAX(watcher->longest_delay_ns, clock_now_ns() - since_ns);
}

static void handle_fork(struct watcher *watcher, const struct event *event)
{
    const struct probed_process *parent = find_process(watcher, event->parent);
    if (!parent)
        return;
    if (!scope_follows_children(watcher->scope)) {
        if (parent->function_count)
            ARRAY_PUSH(&watcher->strays, (struct stray){event->pid, event->parent, event->ts_ns});
        return;
    }
    inbox_set_program_time(&watcher->inbox, event->pid, event->ts_ns);
    /* The scan may have found it already. */
    if (find_process(watcher, event->pid))
        return;
    struct probed_process *child = add_process(watcher, event->pid);
    probed_process_inherit(child, parent);
    place_late(watcher, child, event->ts_ns);
}

static void handle_exec(struct watcher *watcher, const struct event *event)
{
    if (find_process(watcher, event->pid))
        inbox_set_program_time(&watcher->inbox, event->pid, event->ts_ns);
    ARRAY_EACH(stray, &watcher->strays) {
        if (stray->pid == event->pid)
            *stray = watcher->strays.items[--watcher->strays.count];
    }
}

static int compare_times(const void *a, const void *b)
{
    return array_compare_keys(*(struct event *const *)a, *(struct event *const *)b);
}

static void follow_changes(struct watcher *watcher)
{
    CLEANUP(event_list_deinit) event_list events = {0};
    sideband_read(&watcher->sideband, &events);
    ARRAY_SORT(&events, compare_times);
    ARRAY_EACH(entry, &events) {
        struct event *event = *entry;
        struct probed_process *process = find_process(watcher, event->pid);
        if (event->type == EVENT_FORK && event->pid == event->tid) {
            handle_fork(watcher, event);
        } else if (event->type == EVENT_PROGRAM) {
            handle_exec(watcher, event);
        } else if (event->type == EVENT_MAPPING && process) {
            add_mapping(watcher, process, event);
            place_late(watcher, process, event->ts_ns);
        }
    }
    if (TAKE_VALUE(watcher->sideband.has_lost_records, false)) {
        scan_targets(watcher);
        place_all(watcher);
    }
}

static void follow_requests(struct watcher *watcher)
{
    AUTO_FREE hit_list requests = inbox_take_requests(&watcher->inbox);
    ARRAY_EACH(request, &requests) {
        struct probed_process *process = find_process(watcher, (pid_t)request->probe.pid);
        if (process)
            probed_process_adapt(process, request);
    }
}

static bool is_gone(pid_t pid)
{
    return kill(pid, 0) != 0 && errno == ESRCH;
}

static void clear_strays(struct watcher *watcher, uint64_t now_ns)
{
    size_t kept = 0;
    pid_t cleared = 0;
    ARRAY_EACH(stray, &watcher->strays) {
        struct probed_process *parent = find_process(watcher, stray->parent);
        if (stray->born_ns + TIME_TO_EXEC_NS > now_ns) {
            watcher->strays.items[kept++] = *stray;
        } else if (parent && parent->pid != cleared && !is_gone(stray->pid)) {
            probed_process_clear_children(parent);
            cleared = parent->pid;
        }
    }
    watcher->strays.count = kept;
}

static void tidy_if_due(struct watcher *watcher)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns - watcher->tidied_ns < TIDYING_INTERVAL_NS)
        return;
    watcher->tidied_ns = now_ns;
    clear_strays(watcher, now_ns);
    MAP_KEEP(entry, &watcher->processes, !is_gone((pid_t)entry->key), probed_process_free);
}

static void *watch(void *argument)
{
    struct watcher *watcher = argument;
    struct pollfd overspent = {.fd = watcher->inbox.ring.wakeup_fd, .events = POLLIN};
    for (bool is_last = false; !is_last;) {
        poll(&overspent, 1, TURN_MS);
        is_last = watcher->should_stop;
        follow_changes(watcher);
        follow_requests(watcher);
        tidy_if_due(watcher);
        links_settle(&watcher->uprobes.links);
    }
    return NULL;
}

struct error *watcher_start(struct watcher *watcher)
{
    watcher->should_stop = false;
    int code = pthread_create(&watcher->thread, NULL, watch, watcher);
    watcher->is_running = code == 0;
    return code ? error_from_errno(code, "cannot start a thread") : NULL;
}

void watcher_detach(struct watcher *watcher)
{
    watcher->should_stop = true;
    if (TAKE_VALUE(watcher->is_running, false))
        pthread_join(watcher->thread, NULL);
    MAP_FREE(&watcher->processes, probed_process_free);
    links_await_closed(&watcher->uprobes.links);
    if (TAKE_VALUE(watcher->is_attached, false))
        sideband_close(&watcher->sideband);
}
