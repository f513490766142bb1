#include "sampler/capture/locks/file_owners.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "sampler/capture/followed.h"

#define FORGET_NS (5 * NS_PER_S)
#define MIN_LISTING_INTERVAL_NS (500 * NS_PER_MS)

enum {
    MAX_FILES = 256,
    MAX_DESCRIPTORS = 1024,     /* For each file. */
    MAX_SEARCHED_FDS = 1 << 12, /* In each process. */
    MAX_LISTED_HOLDERS = 8,
    TIME_PER_LISTING = 50,
};

struct file_waiter {
    struct file_request request;
    char *path;     /* As /proc shows it. stat() would hang us on a network mount that hangs. */
    uint64_t inode; /* 0 before Linux 5.14. */
    uint64_t captured_ns, seen_ns;
    unsigned miss_count; /* The sweeps in a row that found no holder. */
};

struct descriptor {
    pid_t pid;
    int fd;
};

/* A line of /proc/locks, or of a descriptor's fdinfo. Both give pids in the PID namespace of our /proc. */
struct listed_lock {
    struct file_request lock;
    pid_t pid; /* Of the process that took it, which may have gone. -1 for FILE_LOCK_OPEN_FILE. */
    uint64_t inode;
    struct descriptor source;
};

struct locked_file {
    char *path;
    ARRAY(struct descriptor) descriptors;
    ARRAY(struct listed_lock) locks; /* As the descriptors last gave them. */
    uint64_t read_ns, used_ns;
};

static char *path_of(struct descriptor descriptor)
{
    char link[64], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", descriptor.pid, descriptor.fd);
    ssize_t length = readlink(link, path, sizeof path);
    return length > 0 ? must_strndup(path, (size_t)length) : NULL;
}

static bool is_open_on(struct descriptor descriptor, const struct locked_file *file)
{
    AUTO_FREE char *path = path_of(descriptor);
    return path && strcmp(path, file->path) == 0;
}

static void free_waiter(struct file_waiter *waiter)
{
    free(waiter->path);
    free(waiter);
}

void file_waiters_forget(struct file_waiters *waiters, pid_t tid)
{
    struct file_waiter *waiter = map_get_pointer(&waiters->by_tid, (uint64_t)tid);
    if (waiter)
        free_waiter(waiter);
    map_remove(&waiters->by_tid, (uint64_t)tid);
}

void file_waiters_add(struct file_waiters *waiters, pid_t tid, struct file_request request)
{
    struct file_waiter *waiter = map_get_or_zalloc(&waiters->by_tid, (uint64_t)tid, sizeof *waiter);
    waiter->request = request;
    waiter->captured_ns = waiter->seen_ns = clock_now_ns();
}

void file_waiters_deinit(struct file_waiters *waiters)
{
    MAP_FREE(&waiters->by_tid, free_waiter);
}

static void forget_gone_waiters(struct file_waiters *waiters, uint64_t now_ns)
{
    MAP_KEEP(entry, &waiters->by_tid, ((const struct file_waiter *)entry->pointer)->seen_ns + FORGET_NS >= now_ns,
             free_waiter);
}

/* As in "1: POSIX  ADVISORY  WRITE 812 fe:00:1234 0 EOF". A waiter's line has "->" after its number, and fails. */
static bool parse_lock(const char *line, struct listed_lock *listed)
{
    enum {
        NUMBER,
        FAMILY,
        ADVICE,
        ACCESS,
        PID,
        FILE_ID,
        FIRST_BYTE,
        LAST_BYTE,
        FIELD_COUNT
    };
    AUTO_FREE char *copy = must_strndup(line, strcspn(line, "\n"));
    char *fields[FIELD_COUNT], *rest = NULL;
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!(fields[i] = strtok_r(i ? NULL : copy, " \t", &rest)))
            return false;
    const char *inode = strrchr(fields[FILE_ID], ':');
    *listed = (struct listed_lock){
        .lock = {.is_exclusive = strcmp(fields[ACCESS], "WRITE") == 0,
                 .first_byte = strtoull(fields[FIRST_BYTE], NULL, 10),
                 .last_byte = *fields[LAST_BYTE] == 'E' ? UINT64_MAX : strtoull(fields[LAST_BYTE], NULL, 10)},
        .pid = (pid_t)strtol(fields[PID], NULL, 10),
        .inode = inode ? strtoull(inode + 1, NULL, 10) : 0,
    };
    static const char *const families[] = {
        [FILE_LOCK_FLOCK] = "FLOCK", [FILE_LOCK_POSIX] = "POSIX", [FILE_LOCK_OPEN_FILE] = "OFDLCK"};
    while (listed->lock.family < COUNT_OF(families) && strcmp(fields[FAMILY], families[listed->lock.family]) != 0)
        listed->lock.family++;
    return listed->lock.family < COUNT_OF(families);
}

static bool blocks(const struct listed_lock *listed, const struct file_waiter *waiter, pid_t pid)
{
    const struct file_request *held = &listed->lock, *wanted = &waiter->request;
    bool is_own = held->family == wanted->family &&
                  (held->family == FILE_LOCK_POSIX ? listed->pid == pid
                                                   : listed->source.pid == pid && listed->source.fd == wanted->fd);
    return !is_own && (held->family == FILE_LOCK_FLOCK) == (wanted->family == FILE_LOCK_FLOCK) &&
           (held->is_exclusive || wanted->is_exclusive) && held->first_byte <= wanted->last_byte &&
           wanted->first_byte <= held->last_byte && (!waiter->inode || listed->inode == waiter->inode);
}

static void read_locks(struct locked_file *file)
{
    static const char key[] = "\nlock:";
    file->locks.count = 0;
    ARRAY_EACH(descriptor, &file->descriptors) {
        AUTO_FREE char *text = file_read(NULL, "/proc/%d/fdinfo/%d", descriptor->pid, descriptor->fd);
        const char *line = text ? strstr(text, key) : NULL;
        /* The number may have been reused for another file. */
        if (line && !is_open_on(*descriptor, file))
            continue;
        for (struct listed_lock listed; line; line = strstr(line + 1, key)) {
            if (!parse_lock(line + strlen(key), &listed))
                continue;
            listed.source = *descriptor;
            ARRAY_PUSH(&file->locks, listed);
        }
    }
    file->read_ns = clock_now_ns();
}

/* A descriptor that has been closed stays while its process lives, as the file often gets the same number again. */
static void search_process(struct locked_file *file, pid_t pid)
{
    AUTO_FREE char *folder_path = must_format("/proc/%d/fd", pid);
    DIR *folder = opendir(folder_path);
    struct dirent *entry;
    for (int count = 0; folder && count < MAX_SEARCHED_FDS && (entry = readdir(folder)); count++) {
        struct descriptor found = {pid, (int)strtol(entry->d_name, NULL, 10)};
        bool is_new = *entry->d_name != '.' && file->descriptors.count < MAX_DESCRIPTORS && is_open_on(found, file);
        for (size_t i = 0; is_new && i < file->descriptors.count; i++)
            is_new = file->descriptors.items[i].pid != pid || file->descriptors.items[i].fd != found.fd;
        if (is_new)
            ARRAY_PUSH(&file->descriptors, found);
    }
    if (folder)
        closedir(folder);
}

/* A forked child has its parent's open files, and so shows their locks too. The process that took one comes first. */
static pid_t find_in_descriptors(const struct locked_file *file, const struct file_waiter *waiter, pid_t pid)
{
    pid_t holder = 0;
    ARRAY_EACH(listed, &file->locks) {
        if (blocks(listed, waiter, pid) && (!holder || listed->pid == listed->source.pid))
            holder = listed->source.pid;
    }
    return holder;
}

/* Appends the processes that /proc/locks names. It has no paths, and our waiter no device, so the inode must do. */
static void find_in_listing(const char *listing, const struct file_waiter *waiter, pid_t pid, pid_list *holders)
{
    struct listed_lock listed;
    for (const char *line = listing; line && *line && holders->count < MAX_LISTED_HOLDERS;
         line = strchrnul(line, '\n'), line += *line != 0)
        if (parse_lock(line, &listed) && listed.pid > 0 && blocks(&listed, waiter, pid))
            ARRAY_PUSH(holders, listed.pid);
}

static void free_file(struct locked_file *file)
{
    free(file->path);
    free(file->descriptors.items);
    free(file->locks.items);
    free(file);
}

static struct locked_file *file_of(struct file_owners *owners, const char *path, uint64_t now_ns)
{
    struct locked_file *found = NULL;
    size_t kept = 0;
    ARRAY_EACH(file, &owners->files) {
        if (strcmp((*file)->path, path) == 0)
            found = *file;
        if (found == *file || (*file)->used_ns + FORGET_NS > now_ns)
            owners->files.items[kept++] = *file;
        else
            free_file(*file);
    }
    owners->files.count = kept;
    if (!found && kept < MAX_FILES) {
        found = must_zalloc(sizeof *found);
        found->path = must_strdup(path);
        ARRAY_PUSH(&owners->files, found);
    }
    if (found)
        found->used_ns = now_ns;
    return found;
}

struct search {
    struct file_owners *owners;
    const struct followed *followed;
    pid_t pid; /* The waiters'. */
    uint64_t started_ns;
};

static void search_target(const struct search *search, struct locked_file *file)
{
    pacer_begin(&search->owners->searching, &real_host);
    ARRAY_KEEP(descriptor, &file->descriptors,
               followed_find(search->followed, descriptor->pid) || is_open_on(*descriptor, file));
    ARRAY_EACH(process, &search->followed->processes) {
        search_process(file, (*process)->pid);
    }
    read_locks(file);
    pacer_end(&search->owners->searching, &real_host);
}

/* For a holder outside the target. If we may not see its descriptors, the listing is good until the waiter wakes. */
static pid_t search_system(const struct search *search, struct locked_file *file, const struct file_waiter *waiter)
{
    struct file_owners *owners = search->owners;
    uint64_t now_ns = clock_now_ns();
    bool is_due = now_ns >= owners->listing_due_ns;
    if (is_due) {
        free(owners->listing);
        owners->listing = file_read(NULL, "/proc/locks");
        owners->listed_ns = clock_now_ns();
        owners->listing_due_ns = now_ns + MAX(MIN_LISTING_INTERVAL_NS, (owners->listed_ns - now_ns) * TIME_PER_LISTING);
    }
    if (owners->listed_ns < waiter->captured_ns)
        return 0;
    AUTO_FREE pid_list holders = {0};
    find_in_listing(owners->listing, waiter, search->pid, &holders);
    for (size_t i = 0; is_due && i < holders.count; i++)
        search_process(file, holders.items[i]);
    if (is_due)
        read_locks(file);
    pid_t holder = find_in_descriptors(file, waiter, search->pid);
    if (holder || !holders.count)
        return holder;
    AUTO_FREE char *folder = must_format("/proc/%d/fd", holders.items[0]);
    return access(folder, R_OK) != 0 ? holders.items[0] : 0;
}

static bool identify_file(struct file_waiter *waiter, pid_t tid)
{
    static const char key[] = "\nino:";
    if (waiter->path)
        return true;
    waiter->path = path_of((struct descriptor){tid, waiter->request.fd});
    AUTO_FREE char *text = file_read(NULL, "/proc/%d/fdinfo/%d", tid, waiter->request.fd);
    const char *line = text ? strstr(text, key) : NULL;
    waiter->inode = line ? strtoull(line + strlen(key), NULL, 10) : 0;
    return waiter->path;
}

static pid_t find_holder(const struct search *search, struct file_waiter *waiter, pid_t tid)
{
    /* One reading serves all the waiters of a sweep, whichever processes they are in. */
    const uint64_t fresh_ns = 200 * NS_PER_US;
    struct locked_file *file =
        identify_file(waiter, tid) ? file_of(search->owners, waiter->path, search->started_ns) : NULL;
    if (!file)
        return 0;
    if (file->read_ns + fresh_ns < search->started_ns)
        read_locks(file);
    pid_t holder = find_in_descriptors(file, waiter, search->pid);
    if (!holder && pacer_is_due(&search->owners->searching, &real_host)) {
        search_target(search, file);
        holder = find_in_descriptors(file, waiter, search->pid);
    }
    /* Once, it may only be changing hands. */
    waiter->miss_count = holder ? 0 : waiter->miss_count + 1;
    return waiter->miss_count > 1 && waiter->inode ? search_system(search, file, waiter) : holder;
}

static void report(const struct search *search, struct file_waiters *waiters, pid_t tid, enum thread_state state,
                   event_list *events)
{
    struct file_waiter *waiter = map_get_pointer(&waiters->by_tid, (uint64_t)tid);
    if (!waiter)
        return;
    waiter->seen_ns = search->started_ns;
    bool is_asked = state == THREAD_SLEEPING && search->started_ns >= search->owners->rested_ns;
    pid_t holder = is_asked ? find_holder(search, waiter, tid) : 0;
    /* The kernel names no thread. In another process the main one stands for it, but in the waiter's that would lie. */
    struct proc_stat stat;
    if (!holder || holder == search->pid || !proc_read_stat(holder, &stat))
        return;
    struct event *event = event_new(EVENT_WAKE, clock_now_ns(), search->pid, tid);
    event->wake = (struct wake_report){holder, holder, .source = WAKE_OWNER_SEEN, .via = WAIT_FILE_LOCK};
    memcpy(event->wake.waker_name, stat.name, sizeof stat.name);
    ARRAY_PUSH(events, event);
}

void file_owners_report(struct file_owners *owners, const struct followed *followed, struct followed_process *process,
                        event_list *events, size_t first)
{
    const uint64_t time_per_work = 10, max_burst_ns = 50 * NS_PER_MS;
    struct file_waiters *waiters = &process->locks.file_waiters;
    if (!waiters->by_tid.count)
        return;
    struct search search = {owners, followed, process->pid, clock_now_ns()};
    uint64_t started_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = first, end = events->count; i < end; i++) {
        const struct event *event = events->items[i];
        if (event->type == EVENT_CAPTURE)
            report(&search, waiters, event->tid, event->capture.state, events);
        for (size_t j = 0; event->type == EVENT_REPEATS && j < event->repeats.count; j++)
            report(&search, waiters, event->repeats.items[j].tid, event->repeats.items[j].state, events);
    }
    forget_gone_waiters(waiters, search.started_ns);
    owners->rested_ns = MAX(owners->rested_ns, search.started_ns - MIN(search.started_ns, max_burst_ns)) +
                        (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns) * time_per_work;
}

void file_owners_deinit(struct file_owners *owners)
{
    ARRAY_FREE(file, &owners->files, free_file(*file));
    free(owners->listing);
    *owners = (struct file_owners){0};
}
