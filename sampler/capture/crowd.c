#include "sampler/capture/crowd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"

enum {
    MAX_PATHS = 65536 /* Cgroups can come and go for ever. */
};

struct error *crowd_open(struct crowd *crowd, const struct scope *scope)
{
    *crowd = (struct crowd){.scope = scope, .mount = cgroup_find_mount(), .folder_fd = -1};
    if (scope->kind == SCOPE_CGROUP && (crowd->folder_fd = file_open(O_RDONLY | O_DIRECTORY, "%s", scope->cgroup)) < 0)
        return error_from_errno(errno, "cannot open %s", scope->cgroup);
    return NULL;
}

void crowd_close(struct crowd *crowd)
{
    close_pointee(&crowd->folder_fd);
    MAP_FREE(&crowd->paths, free);
    free(crowd->mount);
}

/* The first line of /proc/stat begins with the ticks in user code, in nice user code, and in the kernel. */
static uint64_t system_cpu_ns(void)
{
    AUTO_CLOSE int fd = file_open(O_RDONLY, "/proc/stat");
    char line[128] = {0}, *next = line + strlen("cpu");
    if (read(fd, line, sizeof line - 1) <= 0)
        return 0;
    uint64_t ticks = 0;
    for (int i = 0; i < 3; i++)
        ticks += strtoull(next, &next, 10);
    return ticks * proc_tick_ns();
}

uint64_t crowd_cpu_ns(struct crowd *crowd)
{
    uint64_t cpu_ns = 0;
    errno = 0;
    if (crowd->folder_fd < 0)
        cpu_ns = system_cpu_ns();
    else
        crowd->has_gone = !cgroup_read_cpu_ns(crowd->folder_fd, &cpu_ns) && (errno == ENOENT || errno == ENODEV);
    crowd->cpu_ns = MAX(crowd->cpu_ns, cpu_ns);
    return crowd->past_ns + crowd->cpu_ns;
}

bool crowd_reopen(struct crowd *crowd)
{
    int fd = crowd->has_gone ? file_open(O_RDONLY | O_DIRECTORY, "%s", crowd->scope->cgroup) : -1;
    if (fd < 0)
        return false;
    close(TAKE_VALUE(crowd->folder_fd, fd));
    crowd->past_ns += TAKE_VALUE(crowd->cpu_ns, 0);
    crowd->has_gone = false;
    return true;
}

void crowd_list(const struct crowd *crowd, pid_list *list)
{
    if (crowd->folder_fd < 0)
        proc_list_processes(list);
    else
        cgroup_list_processes(crowd->scope->cgroup, list);
}

const char *crowd_cgroup_path(struct crowd *crowd, uint64_t id, uint64_t ts_ns)
{
    if (!crowd->mount)
        return "";
    if (!map_get(&crowd->paths, id) && crowd->listed_ns < ts_ns) {
        if (crowd->paths.count > MAX_PATHS)
            MAP_FREE(&crowd->paths, free);
        crowd->listed_ns = clock_now_ns();
        cgroup_list_paths(crowd->mount, crowd->scope->cgroup ?: crowd->mount, &crowd->paths);
    }
    return map_get_pointer(&crowd->paths, id);
}
