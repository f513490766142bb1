#include "base/output/path_walk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/files.h"
#include "base/memory.h"

#define LOOK_FLAGS (O_PATH | O_NOFOLLOW | O_CLOEXEC)

enum {
    MAX_LINKS = 40 /* The kernel's own limit. */
};

struct walk {
    enum walk_flags flags;
    struct place *place; /* The folder that the walk has reached. */
    char *rest;          /* What is left of the path, or NULL at its end. */
    int root_fd;         /* Where an absolute link leads. */
    int link_count;
};

/* Root owns "/", but goes by another id where a user namespace does not map it. */
static bool is_trusted(uid_t owner)
{
    struct caller caller;
    struct stat root;
    return owner == 0 || owner == geteuid() || (caller_find(&caller) && owner == caller.uid) ||
           (stat("/", &root) == 0 && owner == root.st_uid);
}

/* The rule of the kernel's fs.protected_regular, which does not cover a rename, or an open without O_CREAT. */
bool place_is_planted(const struct place *place, const struct stat *file)
{
    struct stat folder;
    return !is_trusted(file->st_uid) && fstat(place->folder_fd, &folder) == 0 && (folder.st_mode & S_ISVTX) &&
           folder.st_uid != file->st_uid;
}

/* Takes `fd`, which is -1 if it could not be opened. */
static struct error *enter(struct walk *walk, int fd)
{
    if (fd < 0)
        return error_of_errno(errno);
    close_pointee(&walk->place->folder_fd);
    walk->place->folder_fd = fd;
    return NULL;
}

/* Inserts `path`, such as a link's target, before the rest of the path. */
static struct error *turn_to(struct walk *walk, const char *path)
{
    AUTO_FREE char *after = walk->rest;
    walk->rest = after ? must_format("%s/%s", path, after) : must_strdup(path);
    return *path == '/' ? enter(walk, fcntl(walk->root_fd, F_DUPFD_CLOEXEC, 0)) : NULL;
}

static void take_name(struct walk *walk)
{
    AUTO_FREE char *path = walk->rest;
    const char *name = path + strspn(path, "/"), *end = strchrnul(name, '/');
    free(walk->place->name);
    walk->place->name = *name ? must_strndup(name, (size_t)(end - name)) : must_strdup(".");
    walk->rest = *end ? must_strdup(end) : NULL;
}

static int make_folder(struct place *place)
{
    bool is_made = mkdirat(place->folder_fd, place->name, S_IRWXU) == 0;
    if (!is_made && errno != EEXIST)
        return -1;
    int fd = openat(place->folder_fd, place->name, LOOK_FLAGS | (is_made ? O_DIRECTORY : 0));
    if (fd >= 0 && is_made)
        caller_give_file(fd);
    place->is_new |= is_made;
    return fd;
}

static struct error *check_link(const struct walk *walk, const struct stat *link)
{
    bool is_wary = geteuid() == 0 || (walk->flags & WALK_TRUSTS_NO_STRANGER);
    bool is_guarded = geteuid() == 0 && !walk->rest && (walk->flags & WALK_GUARDS_NAME) && link->st_uid != 0;
    if (!is_guarded && (is_wary ? is_trusted(link->st_uid) : !place_is_planted(walk->place, link)))
        return NULL;
    return error_hint(
        error_new("'%s' is a symbolic link that another user (uid %u) made", walk->place->name, link->st_uid),
        "Give the path that it points to, if that is what you mean.");
}

/* /proc/PID/root is the way into a container, whoever runs it. From there on, its links are about its own files. */
static struct error *enter_process_root(struct walk *walk)
{
    TRY(enter(walk, openat(walk->place->folder_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC)));
    close(walk->root_fd);
    walk->root_fd = fcntl(walk->place->folder_fd, F_DUPFD_CLOEXEC, 0);
    return NULL;
}

static struct error *follow(struct walk *walk, int link_fd, const struct stat *link)
{
    const struct place *place = walk->place;
    struct statfs filesystem;
    bool is_in_proc = fstatfs(link_fd, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
    if (++walk->link_count > MAX_LINKS)
        return error_of_errno(ELOOP);
    if (is_in_proc && walk->rest && strcmp(place->name, "root") == 0)
        return enter_process_root(walk);
    TRY(check_link(walk, link));
    walk->place->is_proc_link = is_in_proc && !walk->rest;
    if (is_in_proc)
        return walk->rest ? enter(walk, openat(place->folder_fd, place->name, O_PATH | O_DIRECTORY | O_CLOEXEC)) : NULL;
    char target[PATH_MAX] = {0};
    return readlinkat(link_fd, "", target, sizeof target - 1) < 0 ? error_of_errno(errno) : turn_to(walk, target);
}

static bool is_at_root(const struct walk *walk)
{
    struct stat here, root;
    return fstat(walk->place->folder_fd, &here) == 0 && fstat(walk->root_fd, &root) == 0 &&
           file_is_same_inode(&here, &root);
}

static struct error *step(struct walk *walk)
{
    take_name(walk);
    const struct place *place = walk->place;
    /* The kernel stops ".." only at our own root, not at another process's. */
    if (strcmp(place->name, "..") == 0 && is_at_root(walk))
        place->name[1] = '\0';
    if (!walk->rest && (walk->flags & WALK_KEEPS_NAME))
        return NULL;
    /* O_DIRECTORY is what mounts an automounted folder. */
    AUTO_CLOSE int fd = walk->rest ? openat(place->folder_fd, place->name, LOOK_FLAGS | O_DIRECTORY) : -1;
    if (fd >= 0)
        return enter(walk, TAKE_FD(fd));
    fd = openat(place->folder_fd, place->name, LOOK_FLAGS);
    if (fd < 0 && errno == ENOENT && (walk->flags & WALK_MAKES_FOLDER))
        fd = make_folder(walk->place);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno == ENOENT && !walk->rest ? NULL : error_of_errno(errno);
    if (S_ISLNK(status.st_mode))
        return follow(walk, fd, &status);
    if (!walk->rest)
        return NULL;
    return S_ISDIR(status.st_mode) ? enter(walk, TAKE_FD(fd)) : error_of_errno(ENOTDIR);
}

static void walk_deinit(struct walk *walk)
{
    free(walk->rest);
    close_pointee(&walk->root_fd);
}

struct error *path_walk(const char *path, enum walk_flags flags, struct place *place)
{
    *place = (struct place){.folder_fd = -1};
    if (strlen(path) >= PATH_MAX)
        return error_of_errno(ENAMETOOLONG);
    CLEANUP(walk_deinit)
    struct walk walk = {.flags = flags,
                        .place = place,
                        .rest = flags & WALK_MAKES_FOLDER ? must_strdup(".") : NULL,
                        .root_fd = open("/", O_PATH | O_CLOEXEC)};
    if (walk.root_fd < 0)
        return error_of_errno(errno);
    if (*path != '/')
        TRY(enter(&walk, open(".", O_PATH | O_CLOEXEC)));
    TRY(turn_to(&walk, path));
    while (walk.rest)
        TRY(step(&walk));
    return NULL;
}

struct error *path_check_links(const char *path)
{
    CLEANUP(place_deinit) struct place place;
    struct error *error = path_walk(path, 0, &place);
    if (error && !error->code)
        return error_context(error, "cannot write to %s", path);
    error_free(error);
    return NULL;
}

void place_deinit(struct place *place)
{
    close_pointee(&place->folder_fd);
    free(place->name);
    *place = (struct place){.folder_fd = -1};
}

char *place_path(const struct place *place)
{
    return must_format("/proc/self/fd/%d/%s", place->folder_fd, place->name);
}
