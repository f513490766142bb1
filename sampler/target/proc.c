#include "sampler/target/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"

/* Numbered as in proc(5). */
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TICKS = 14,
    STAT_CHILDREN_USER_TICKS = 16,
    STAT_THREAD_COUNT = 20,
    STAT_START_TICKS = 22,
    STAT_RESIDENT_PAGES = 24,
    STAT_STACK_START = 28,
    STAT_CPU = 39,
};

uint64_t proc_tick_ns(void)
{
    return NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

/* The sum of a field of user time and the field of system time after it. */
static uint64_t parse_cpu_ns(const char *const *fields)
{
    return (strtoull(fields[0], NULL, 10) + strtoull(fields[1], NULL, 10)) * proc_tick_ns();
}

static bool parse_stat(const char *text, struct proc_stat *stat)
{
    /* The name can hold anything, parentheses included. */
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name)
        return false;
    const char *fields[STAT_CPU + 1], *next = name_end;
    for (int i = STAT_STATE; i <= STAT_CPU; i++) {
        if (!(next = strchr(next, ' ')))
            return false;
        fields[i] = ++next;
    }
    *stat = (struct proc_stat){
        .state = *fields[STAT_STATE],
        .parent = (pid_t)strtol(fields[STAT_PARENT], NULL, 10),
        .flags = (unsigned)strtoul(fields[STAT_FLAGS], NULL, 10),
        .fault_count = strtoull(fields[STAT_MINOR_FAULTS], NULL, 10) + strtoull(fields[STAT_MAJOR_FAULTS], NULL, 10),
        .resident_bytes = strtoull(fields[STAT_RESIDENT_PAGES], NULL, 10) * (uint64_t)getpagesize(),
        .thread_count = (unsigned)strtoul(fields[STAT_THREAD_COUNT], NULL, 10),
        .cpu_ns = parse_cpu_ns(&fields[STAT_USER_TICKS]),
        .children_cpu_ns = parse_cpu_ns(&fields[STAT_CHILDREN_USER_TICKS]),
        .start_ticks = strtoull(fields[STAT_START_TICKS], NULL, 10),
        .stack_start = strtoull(fields[STAT_STACK_START], NULL, 10),
        .cpu = (int)strtol(fields[STAT_CPU], NULL, 10),
    };
    size_t length = (size_t)(name_end - name - 1);
    memcpy(stat->name, name + 1, length < PROC_NAME_SIZE ? length : PROC_NAME_SIZE - 1);
    return true;
}

int proc_open_stat(pid_t id)
{
    return file_open(O_RDONLY, "/proc/%d/task/%d/stat", id, id);
}

int proc_keep_if_plenty(int fd)
{
    struct rlimit limit;
    if (fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd >= limit.rlim_cur / 2)
        close(TAKE_FD(fd));
    return fd;
}

int proc_open_exit(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

bool proc_reread_stat(int stat_fd, struct proc_stat *stat)
{
    char text[1024];
    ssize_t size = pread(stat_fd, text, sizeof text - 1, 0);
    if (size <= 0)
        return false;
    text[size] = '\0';
    return parse_stat(text, stat);
}

bool proc_read_stat(pid_t id, struct proc_stat *stat)
{
    AUTO_CLOSE int fd = proc_open_stat(id);
    return fd >= 0 && proc_reread_stat(fd, stat);
}

/* The number in that column of the line that starts with `label`, or in its last column if it has fewer. */
static long status_number(const char *text, const char *label, int column)
{
    const char *next = strstr(text, label);
    long number = 0;
    for (next = next ? next + strlen(label) : ""; *next == '\t' && column >= 0; column--) {
        char *end;
        number = strtol(next, &end, 10);
        next = end;
    }
    return number;
}

static uint64_t status_mask(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 16) : 0;
}

bool proc_read_status(pid_t id, struct proc_status *status)
{
    enum {
        MAX_NAMESPACE_DEPTH = 32
    };
    AUTO_FREE char *text = file_read(NULL, "/proc/%d/status", id);
    if (!text)
        return false;
    pid_t inner_id = (pid_t)status_number(text, "\nNSpid:", MAX_NAMESPACE_DEPTH);
    *status = (struct proc_status){
        .pid = (pid_t)status_number(text, "\nTgid:", 0),
        .inner_id = inner_id ? inner_id : id,
        .tracer = (pid_t)status_number(text, "\nTracerPid:", 0),
        .switch_count = (uint64_t)(status_number(text, "\nvoluntary_ctxt_switches:", 0) +
                                   status_number(text, "\nnonvoluntary_ctxt_switches:", 0)),
        .real_uid = (uid_t)status_number(text, "\nUid:", 0),
        .effective_uid = (uid_t)status_number(text, "\nUid:", 1),
        .caught_signals = status_mask(text, "\nSigCgt:"),
        .deliverable_signals =
            (status_mask(text, "\nSigPnd:") | status_mask(text, "\nShdPnd:")) & ~status_mask(text, "\nSigBlk:"),
    };
    return true;
}

char *proc_read_command(pid_t pid)
{
    size_t size = 0;
    AUTO_FREE char *text = file_read(&size, "/proc/%d/cmdline", pid);
    while (size && (!text[size - 1] || text[size - 1] == ' '))
        text[--size] = '\0';
    for (size_t i = 0; i < size; i++)
        if (!text[i])
            text[i] = ' ';
    if (size)
        return TAKE_POINTER(text);
    struct proc_stat stat;
    return proc_read_stat(pid, &stat) ? must_strdup(stat.name) : NULL;
}

char *proc_read_binary_path(pid_t tid)
{
    AUTO_FREE char *link = must_format("/proc/%d/exe", tid);
    char path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof path - 1);
    return length > 0 ? must_strndup(path, (size_t)length) : NULL;
}

int proc_open_root(pid_t tid)
{
    return file_open(O_PATH | O_DIRECTORY, "/proc/%d/root", tid);
}

static void list_numbers_in(const char *path, pid_list *list)
{
    DIR *dir = opendir(path);
    if (!dir)
        return;
    for (struct dirent *entry; (entry = readdir(dir));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            ARRAY_PUSH(list, id);
    }
    closedir(dir);
}

void proc_list_processes(pid_list *list)
{
    list_numbers_in("/proc", list);
}

void proc_list_threads(pid_t pid, pid_list *list)
{
    AUTO_FREE char *path = must_format("/proc/%d/task", pid);
    list_numbers_in(path, list);
}

pid_t proc_live_thread(pid_t pid)
{
    struct proc_stat stat;
    if (!proc_read_stat(pid, &stat) || stat.state != 'Z')
        return pid;
    AUTO_FREE pid_list threads = {0};
    proc_list_threads(pid, &threads);
    return threads.count > 1 ? threads.items[1] : pid;
}

static void list_children_by_search(pid_t pid, pid_list *list)
{
    AUTO_FREE pid_list all = {0};
    proc_list_processes(&all);
    ARRAY_EACH(candidate, &all) {
        struct proc_stat stat;
        if (proc_read_stat(*candidate, &stat) && stat.parent == pid)
            ARRAY_PUSH(list, *candidate);
    }
}

void proc_list_children(pid_t pid, pid_list *list)
{
    if (access("/proc/thread-self/children", R_OK) != 0) {
        list_children_by_search(pid, list);
        return;
    }
    AUTO_FREE pid_list threads = {0};
    proc_list_threads(pid, &threads);
    ARRAY_EACH(tid, &threads) {
        AUTO_FREE char *text = file_read(NULL, "/proc/%d/task/%d/children", pid, *tid);
        char *next = text;
        for (pid_t child; next && (child = (pid_t)strtol(next, &next, 10)) > 0;)
            ARRAY_PUSH(list, child);
    }
}

uint64_t proc_cpu_time_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_ns(clock) : 0;
}
