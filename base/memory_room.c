#include "base/memory_room.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/memory.h"

struct cgroup_files {
    const char *line_mark; /* What comes before our cgroup's path in /proc/self/cgroup. */
    const char *mount, *limit, *usage;
    const char *active_cache, *inactive_cache; /* Keys in memory.stat. */
};

static const struct cgroup_files cgroup_versions[] = {
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "\ntotal_active_file ",
     "\ntotal_inactive_file "},
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\nactive_file ", "\ninactive_file "},
};

/* `text` may be NULL. */
static uint64_t number_after(const char *text, const char *key, uint64_t otherwise)
{
    const char *found = text ? strstr(text, key) : NULL;
    if (!found)
        return otherwise;
    char *end;
    uint64_t number = strtoull(found + strlen(key), &end, 10);
    return end > found + strlen(key) ? number : otherwise;
}

static void narrow(struct memory_room *room, uint64_t limit, uint64_t used, const char *name)
{
    uint64_t bytes = limit - MIN(used, limit);
    if (limit != UINT64_MAX && bytes < room->bytes)
        *room = (struct memory_room){bytes, name};
}

static void narrow_by_ulimits(struct memory_room *room)
{
    AUTO_FREE char *status = file_read(NULL, "/proc/self/status");
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        narrow(room, limit.rlim_cur, number_after(status, "\nVmSize:", 0) << 10, "the limit of ulimit -v");
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        narrow(room, limit.rlim_cur, number_after(status, "\nVmData:", 0) << 10, "the limit of ulimit -d");
}

static void narrow_by_cgroup(struct memory_room *room, const struct cgroup_files *files, const char *path)
{
    AUTO_FREE char *limit = file_read(NULL, "%s%s/%s", files->mount, path, files->limit);
    if (!limit)
        return;
    AUTO_FREE char *usage = file_read(NULL, "%s%s/%s", files->mount, path, files->usage);
    AUTO_FREE char *statistics = file_read(NULL, "%s%s/memory.stat", files->mount, path);
    uint64_t used = number_after(usage, "", 0);
    uint64_t cached =
        number_after(statistics, files->active_cache, 0) + number_after(statistics, files->inactive_cache, 0);
    narrow(room, number_after(limit, "", UINT64_MAX), used - MIN(cached, used), "the memory limit of its cgroup");
}

/* Each ancestor's limit applies too. In a container, the mount's root may be our own cgroup, whatever the path says. */
static void narrow_by_cgroups(struct memory_room *room)
{
    AUTO_FREE char *lines = file_read(NULL, "/proc/self/cgroup");
    for (size_t i = 0; lines && i < COUNT_OF(cgroup_versions); i++) {
        const char *start = strstr(lines, cgroup_versions[i].line_mark);
        if (!start)
            continue;
        start += strlen(cgroup_versions[i].line_mark);
        AUTO_FREE char *path = must_strndup(start, strcspn(start, "\n"));
        for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
            *end = '\0';
            narrow_by_cgroup(room, &cgroup_versions[i], path);
        }
    }
}

struct memory_room memory_room_find(void)
{
    struct memory_room room = {UINT64_MAX, "the end of the machine's memory"};
    AUTO_FREE char *machine = file_read(NULL, "/proc/meminfo");
    uint64_t available_kb = number_after(machine, "\nMemAvailable:", UINT64_MAX);
    if (available_kb != UINT64_MAX)
        room.bytes = available_kb << 10;
    narrow_by_ulimits(&room);
    narrow_by_cgroups(&room);
    return room;
}
