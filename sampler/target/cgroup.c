#include "sampler/target/cgroup.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    CONTAINER_ID_LENGTH = 64,
    MIN_ID_LENGTH = 4,
    MAX_LISTED_MATCHES = 10,
};

typedef ARRAY(char *) folder_list;

static void folder_list_deinit(folder_list *list)
{
    ARRAY_FREE(folder, list, free(*folder));
}

char *cgroup_find_mount(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *found = NULL, buffer[4096];
    for (struct mntent entry; mounts && !found && getmntent_r(mounts, &entry, buffer, sizeof buffer);)
        found = strcmp(entry.mnt_type, "cgroup2") == 0 ? must_strdup(entry.mnt_dir) : NULL;
    if (mounts)
        endmntent(mounts);
    return found;
}

/* The folder itself, and all under it. */
static folder_list list_tree(const char *folder)
{
    folder_list list = {0};
    FTS *tree =
        fts_open((char *const[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    for (const FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_D)
            ARRAY_PUSH(&list, must_strdup(entry->fts_path));
    if (tree)
        fts_close(tree);
    return list;
}

const char *cgroup_path(const char *mount, const char *folder)
{
    const char *path = text_starts_with(folder, mount) ? folder + strlen(mount) : folder;
    return *path ? path : "/";
}

static long file_system_of(const char *folder)
{
    AUTO_CLOSE int fd = file_open(O_PATH | O_DIRECTORY, "%s", folder);
    struct statfs status;
    return fd >= 0 && fstatfs(fd, &status) == 0 ? status.f_type : 0;
}

/* Container runtimes call a cgroup ID, docker-ID.scope, cri-containerd-ID.scope and so on. A container's monitor has
 * the same id. */
static bool is_container(const char *base, const char *id)
{
    const char *dash = strrchr(base, '-'), *start = dash ? dash + 1 : base;
    return strlen(id) >= MIN_ID_LENGTH && strspn(start, "0123456789abcdef") == CONTAINER_ID_LENGTH &&
           text_starts_with(start, id) && !strstr(base, "conmon");
}

static bool is_called(const char *folder, const char *name)
{
    const char *base = path_basename(folder);
    return (text_starts_with(base, name) && (!base[strlen(name)] || strcmp(base + strlen(name), ".service") == 0)) ||
           is_container(base, name);
}

static struct error *find_by_name(const char *mount, const char *name, char **folder)
{
    CLEANUP(folder_list_deinit) folder_list matches = list_tree(mount);
    ARRAY_SIFT(match, &matches, strcmp(*match, mount) != 0 && is_called(*match, name), free(*match));
    if (!matches.count)
        return error_hint(error_new("no cgroup, running unit or container is called '%s'", name),
                          "Give a path as /proc/PID/cgroup has it, a unit such as nginx.service, or a container's id "
                          "(not its name).");
    if (matches.count == 1) {
        *folder = must_strdup(matches.items[0]);
        return NULL;
    }
    struct error *error = error_hint(error_new("%zu cgroups are called '%s'", matches.count, name), "Give one's path:");
    for (size_t i = 0; i < matches.count && i < MAX_LISTED_MATCHES; i++) {
        AUTO_FREE char *path = text_printable(cgroup_path(mount, matches.items[i]));
        error = error_hint(error, "%s\n  %s", error->hint, path);
    }
    return error;
}

struct error *cgroup_resolve(const char *mount, const char *name, char **folder)
{
    if (!strchr(name, '/'))
        return find_by_name(mount, name, folder);
    const char *path = text_starts_with(name, "0::") ? name + strlen("0::") : name;
    AUTO_FREE char *inside = must_format("%s/%s", mount, path);
    const char *found = file_system_of(path) == CGROUP2_SUPER_MAGIC ? path : inside;
    *folder = file_system_of(found) == CGROUP2_SUPER_MAGIC ? realpath(found, NULL) : NULL;
    if (*folder)
        return NULL;
    return error_hint(
        error_new(file_system_of(path) == CGROUP_SUPER_MAGIC ? "%s is a cgroup of version 1" : "there is no cgroup %s",
                  name),
        "Give a folder under %s, or what follows 0:: in /proc/PID/cgroup.", mount);
}

bool cgroup_read_cpu_ns(int folder_fd, uint64_t *cpu_ns)
{
    static const char key[] = "usage_usec ";
    AUTO_CLOSE int fd = openat(folder_fd, "cpu.stat", O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *text = fd < 0 ? NULL : file_read_fd(fd, NULL);
    const char *line = text ? strstr(text, key) : NULL;
    if (line)
        *cpu_ns = strtoull(line + strlen(key), NULL, 10) * NS_PER_US;
    return line;
}

void cgroup_list_processes(const char *folder, pid_list *list)
{
    CLEANUP(folder_list_deinit) folder_list tree = list_tree(folder);
    ARRAY_EACH(member, &tree) {
        AUTO_FREE char *text = file_read(NULL, "%s/cgroup.procs", *member);
        char *rest;
        for (const char *line = text ? strtok_r(text, "\n", &rest) : NULL; line; line = strtok_r(NULL, "\n", &rest)) {
            pid_t pid = (pid_t)strtol(line, NULL, 10);
            if (pid > 0) /* Otherwise it is of another PID namespace. */
                ARRAY_PUSH(list, pid);
        }
    }
}

void cgroup_list_paths(const char *mount, const char *folder, struct map *paths)
{
    CLEANUP(folder_list_deinit) folder_list tree = list_tree(folder);
    ARRAY_EACH(member, &tree) {
        struct stat status;
        if (stat(*member, &status) == 0 && !map_get(paths, status.st_ino))
            map_put_pointer(paths, status.st_ino, must_strdup(cgroup_path(mount, *member)));
    }
}
