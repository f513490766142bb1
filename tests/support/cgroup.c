#include "support/cgroup.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/command.h"
#include "support/process.h"
#include "support/scratch.h"

static char own_folder[256];
static size_t mount_length;

static int remove_folder(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)place;
    for (int tries = 0; type == FTW_DP && rmdir(path) != 0 && tries < 5000; tries++)
        usleep(1000);
    return 0;
}

static void remove_tree(const char *folder)
{
    char path[sizeof own_folder * 2];
    snprintf(path, sizeof path, "%s/cgroup.kill", folder);
    FILE *file = fopen(path, "we");
    if (file && fputs("1", file) >= 0)
        fclose(file);
    nftw(folder, remove_folder, 8, FTW_DEPTH | FTW_PHYS);
}

static void remove_own(void)
{
    remove_tree(own_folder);
}

static void make_own(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *entry; !*own_folder && (entry = getmntent(mounts));) {
        mount_length = strlen(entry->mnt_dir);
        if (strcmp(entry->mnt_type, "cgroup2") == 0)
            snprintf(own_folder, sizeof own_folder, "%s/perfspy-test-%d", entry->mnt_dir, getpid());
    }
    endmntent(mounts);
    if (!*own_folder || mkdir(own_folder, 0755) != 0)
        cr_skip_test("it needs root, and version 2 of cgroups");
    atexit(remove_own);
}

const char *cgroup_folder(const char *name)
{
    if (!*own_folder)
        make_own();
    const char *folder = scratch_format("%s%s%s", own_folder, *name ? "/" : "", name);
    command_run(ARGV("mkdir", "-p", folder));
    return folder;
}

const char *cgroup_proc_path(const char *name)
{
    const char *folder = cgroup_folder(name);
    return folder + mount_length;
}

const char *const *cgroup_command(const char *name, const char *const *argv)
{
    return command_join(ARGV("sh", "-c", "echo 0 > \"$0/cgroup.procs\" && exec \"$@\"", cgroup_folder(name)), argv);
}

void cgroup_remove(const char *name)
{
    remove_tree(cgroup_folder(name));
}

double cgroup_cpu_ms(const char *name)
{
    const char *text = command_run(ARGV("cat", scratch_format("%s/cpu.stat", cgroup_folder(name))));
    return strtod(strstr(text, "usage_usec ") + strlen("usage_usec "), NULL) / 1000;
}
