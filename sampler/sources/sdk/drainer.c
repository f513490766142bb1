#include "sampler/sources/sdk/drainer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/mutex.h"

#define DRAIN_INTERVAL_NS (10 * NS_PER_MS)
#define SEARCH_INTERVAL_NS (100 * NS_PER_MS)
#define FULL_SEARCH_INTERVAL_NS (2 * NS_PER_S)

struct drainer {
    const struct scope *scope;
    uid_t target_uid;
    int socket_fd, stop_fd;
    pthread_t thread;
    bool is_running;
    uint64_t opened_ns;

    pthread_mutex_t lock; /* Guards the members below. */
    struct attachments attachments;
    pid_list pids;           /* In rising order, which mostly has a parent before the child that shares its buffer. */
    struct map mapped_pages; /* From a pid to its mapped pages plus one, as of the last search. */
    struct map hopeless;     /* Inodes. */
    uint64_t search_ns, full_search_ns;
};

struct error *drainer_open(const struct scope *scope, const char *address, struct drainer **result)
{
    AUTO_CLOSE int stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (stop_fd < 0)
        return error_from_errno(errno, "cannot make an eventfd");
    int socket_fd = -1;
    TRY(announcements_open(address, &socket_fd));
    struct proc_status target = {.real_uid = getuid()};
    proc_read_status(scope->pids[0], &target);
    *result = MUST_COPY((struct drainer){.scope = scope,
                                         .target_uid = target.real_uid,
                                         .socket_fd = socket_fd,
                                         .stop_fd = TAKE_FD(stop_fd),
                                         .opened_ns = clock_now_ns(),
                                         .lock = PTHREAD_MUTEX_INITIALIZER,
                                         .attachments.address = address});
    return NULL;
}

static bool descends_from_followed(const struct drainer *drainer, pid_t pid)
{
    struct proc_stat stat;
    for (int depth = 0; depth < 1000 && pid > 1 && proc_read_stat(pid, &stat); depth++, pid = stat.parent)
        if (ARRAY_HAS(&drainer->pids, stat.parent))
            return true;
    return false;
}

/* Anyone can send to the socket. A descendant that has gone or was orphaned can be told only by its user. */
static bool is_welcome(const struct drainer *drainer, const struct ucred *sender, bool *is_known_target)
{
    *is_known_target = ARRAY_HAS(&drainer->pids, sender->pid);
    if (*is_known_target || !scope_follows_children(drainer->scope) || sender->pid <= 0)
        return *is_known_target;
    bool is_same_user = sender->uid == drainer->target_uid;
    struct proc_stat stat;
    *is_known_target =
        descends_from_followed(drainer, sender->pid) || (is_same_user && !proc_read_stat(sender->pid, &stat));
    return *is_known_target || is_same_user;
}

static void refuse(struct drainer *drainer, pid_t pid, enum wire_refusal refusal)
{
    if (refusal == WIRE_TAKEN)
        attachments_add_note(&drainer->attachments,
                             "Another perfspy had the spans of process %d, and only one at a time can.", pid);
    else if (refusal == WIRE_UNSUPPORTED)
        attachments_add_note(
            &drainer->attachments,
            "The spans of process %d were not read: its buffer is not of a kind that this perfspy knows.", pid);
}

static void take_announcement(struct drainer *drainer, const struct ucred *sender, int fd, bool is_leaving)
{
    struct origin origin = {.pid = sender->pid, .announced_ns = clock_now_ns()};
    struct stat file;
    struct wire_buffer *buffer;
    if (fd < 0 || fstat(fd, &file) != 0 || attachments_has(&drainer->attachments, file.st_ino))
        return;
    bool is_wanted = !is_leaving && is_welcome(drainer, sender, &origin.is_known_target);
    enum wire_refusal refusal = wire_buffer_open(fd, &buffer);
    if (refusal && origin.is_known_target)
        refuse(drainer, sender->pid, refusal);
    if (refusal)
        return;
    if (is_wanted) {
        attachments_add(&drainer->attachments, buffer, origin, drainer->opened_ns);
        return;
    }
    if (wire_buffer_is_addressed_to(buffer, drainer->attachments.address))
        wire_buffer_switch_off(buffer);
    wire_buffer_close(buffer);
}

/* No more than the socket can hold, so that a flood does not keep us from the buffers. */
static void take_announcements(struct drainer *drainer, bool is_leaving)
{
    struct ucred sender;
    for (int i = 0, fd; i < 1024 && announcements_next(drainer->socket_fd, &sender, &fd); i++) {
        take_announcement(drainer, &sender, fd, is_leaving);
        close_pointee(&fd);
    }
}

/* Returns whether to try again soon. */
static bool try_mapping(struct drainer *drainer, pid_t pid, pid_t tid, const struct maps_entry *entry)
{
    AUTO_CLOSE int fd = discovery_open(tid, entry);
    struct wire_buffer *buffer;
    enum wire_refusal refusal = fd < 0 ? WIRE_UNSUPPORTED : wire_buffer_open(fd, &buffer);
    struct proc_status status;
    if (refusal == WIRE_UNSUPPORTED)
        map_put(&drainer->hopeless, entry->inode, true);
    if (fd < 0 && discovery_mapped_pages(tid))
        attachments_add_note(
            &drainer->attachments,
            "The spans of process %d were not read: it has closed the SDK's descriptor, and only root can do "
            "without that.",
            pid);
    else if (fd >= 0 && refusal)
        refuse(drainer, pid, refusal);
    if (refusal)
        return refusal != WIRE_UNSUPPORTED;
    uint64_t owner = buffer->header->owner;
    if (owner && (!proc_read_status(pid, &status) || owner != (uint64_t)status.inner_id))
        wire_buffer_close(buffer);
    else
        attachments_add(&drainer->attachments, buffer, (struct origin){.pid = pid, .is_known_target = true},
                        drainer->opened_ns);
    return false;
}

static bool search_process(struct drainer *drainer, pid_t pid)
{
    pid_t tid = proc_live_thread(pid);
    CLEANUP(maps_deinit) struct maps maps = {0};
    bool is_unsettled = false;
    maps_read(tid, &maps);
    ARRAY_EACH(entry, &maps.entries) {
        if (discovery_is_buffer(entry) && !attachments_has(&drainer->attachments, entry->inode) &&
            !map_get(&drainer->hopeless, entry->inode))
            is_unsettled |= try_mapping(drainer, pid, tid, entry);
    }
    return is_unsettled;
}

/* Mappings are read only when their size has changed, or now and then in case two changes cancel out. However large
 * the processes are, this keeps to about 1% of a CPU. */
static void search(struct drainer *drainer)
{
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (clock_now_ns() >= drainer->full_search_ns) {
        map_deinit(&drainer->mapped_pages);
        drainer->full_search_ns = clock_now_ns() + FULL_SEARCH_INTERVAL_NS;
    }
    ARRAY_EACH(pid, &drainer->pids) {
        uint64_t pages = discovery_mapped_pages(*pid) + 1;
        if (map_get(&drainer->mapped_pages, (uint64_t)*pid) != pages && !search_process(drainer, *pid))
            map_put(&drainer->mapped_pages, (uint64_t)*pid, pages);
    }
    cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    drainer->search_ns = clock_now_ns() + MAX(SEARCH_INTERVAL_NS, MIN(100 * cpu_ns, 10 * NS_PER_S));
}

/* Returns how long to rest. A buffer holds more than a second of a million spans. */
static uint64_t do_due_work(struct drainer *drainer, uint64_t *drain_ns)
{
    HOLD_MUTEX(&drainer->lock);
    take_announcements(drainer, false);
    if (clock_now_ns() >= drainer->search_ns)
        search(drainer);
    size_t count = drainer->attachments.open.count;
    if (clock_now_ns() >= *drain_ns) {
        attachments_drain(&drainer->attachments, 0);
        *drain_ns = clock_now_ns() + MIN(DRAIN_INTERVAL_NS + count * 200 * NS_PER_US, 200 * NS_PER_MS);
    }
    uint64_t wake_ns = count ? *drain_ns : drainer->search_ns, now_ns = clock_now_ns();
    return wake_ns - MIN(wake_ns, now_ns);
}

static void *run(void *argument)
{
    struct drainer *drainer = argument;
    struct pollfd sources[] = {{.fd = drainer->stop_fd, .events = POLLIN},
                               {.fd = drainer->socket_fd, .events = POLLIN}};
    for (uint64_t drain_ns = 0; !sources[0].revents;) {
        struct timespec rest = timespec_from_ns(do_due_work(drainer, &drain_ns));
        ppoll(sources, COUNT_OF(sources), &rest, NULL);
    }
    return NULL;
}

void drainer_start(struct drainer *drainer)
{
    eventfd_t stops;
    eventfd_read(drainer->stop_fd, &stops);
    attachments_switch_on(&drainer->attachments);
    take_announcements(drainer, false);
    search(drainer);
    drainer->is_running = pthread_create(&drainer->thread, NULL, run, drainer) == 0;
    if (!drainer->is_running)
        attachments_add_note(&drainer->attachments,
                             "Spans are missing, as perfspy could not start the thread that reads them.");
}

void drainer_stop(struct drainer *drainer)
{
    eventfd_write(drainer->stop_fd, 1);
    if (TAKE_VALUE(drainer->is_running, false))
        pthread_join(drainer->thread, NULL);
    take_announcements(drainer, false);
    attachments_switch_off(&drainer->attachments);
}

void drainer_close(struct drainer *drainer)
{
    shutdown(drainer->socket_fd, SHUT_RD);
    take_announcements(drainer, true);
    close(drainer->socket_fd);
    close(drainer->stop_fd);
    attachments_deinit(&drainer->attachments);
    free(drainer->pids.items);
    map_deinit(&drainer->mapped_pages);
    map_deinit(&drainer->hopeless);
    free(drainer);
}

static int compare_pids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

void drainer_update(struct drainer *drainer, pid_list pids, char *request)
{
    ARRAY_SORT(&pids, compare_pids);
    HOLD_MUTEX(&drainer->lock);
    free(drainer->pids.items);
    drainer->pids = pids;
    attachments_set_request(&drainer->attachments, request);
}

void drainer_flush(struct drainer *drainer, pid_t pid)
{
    if (!drainer->is_running)
        return;
    HOLD_MUTEX(&drainer->lock);
    take_announcements(drainer, false);
    attachments_drain(&drainer->attachments, pid);
}

void drainer_reject(struct drainer *drainer, uint64_t id)
{
    HOLD_MUTEX(&drainer->lock);
    attachments_remove(&drainer->attachments, id);
}

void drainer_take(struct drainer *drainer, batch_list *batches, note_list *notes)
{
    HOLD_MUTEX(&drainer->lock);
    *batches = TAKE_VALUE(drainer->attachments.batches, (batch_list){0});
    *notes = TAKE_VALUE(drainer->attachments.notes, (note_list){0});
    drainer->attachments.backlog_size = 0;
}
