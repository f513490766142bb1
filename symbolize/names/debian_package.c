#include "symbolize/names/debian_package.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

enum {
    MAX_FILE_SIZE = 32 << 20,
    MAX_TOTAL_SIZE = 512 << 20,
    MAX_PACKAGES = 50000,
};

struct database {
    int root_fd;
    size_t bytes_left;
};

/* The text has a newline put before it, so that every line can be matched whole. */
static char *read_lines(struct database *database, const char *path)
{
    AUTO_CLOSE int fd = file_open_in_root(database->root_fd, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size > MAX_FILE_SIZE ||
        (size_t)status.st_size > database->bytes_left)
        return NULL;
    database->bytes_left -= (size_t)status.st_size;
    AUTO_FREE char *text = must_zalloc((size_t)status.st_size + 2);
    text[0] = '\n';
    return read(fd, text + 1, (size_t)status.st_size) < 0 ? NULL : TAKE_POINTER(text);
}

/* Only the characters of a package's name are taken, since the user may paste the result into a shell. */
static char *field_value(const char *line, const char *field)
{
    if (strncmp(line, field, strlen(field)) != 0)
        return NULL;
    const char *value = line + strlen(field);
    size_t length = strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789+-.");
    return length && !value[length] ? must_strdup(value) : NULL;
}

static bool package_has(struct database *database, const char *package, const char *architecture, const char *path)
{
    AUTO_FREE char *plain = must_format("/var/lib/dpkg/info/%s.list", package);
    AUTO_FREE char *qualified = must_format("/var/lib/dpkg/info/%s:%s.list", package, architecture);
    AUTO_FREE char *list = read_lines(database, plain);
    if (!list)
        list = read_lines(database, qualified);
    /* Packages still list /lib and /bin, which are now links into /usr. */
    AUTO_FREE char *line = must_format("\n%s\n", path);
    AUTO_FREE char *old_line = must_format("\n%s\n", strncmp(path, "/usr/", 5) == 0 ? path + strlen("/usr") : path);
    return list && (strstr(list, line) || strstr(list, old_line));
}

static char *owning_package(const struct elf_file *file)
{
    struct database database = {.root_fd = file->root_fd, .bytes_left = MAX_TOTAL_SIZE};
    AUTO_FREE char *status = read_lines(&database, "/var/lib/dpkg/status");
    AUTO_FREE char *package = NULL;
    char *rest = status;
    for (size_t tried = 0; rest && tried < MAX_PACKAGES;) {
        const char *line = strsep(&rest, "\n");
        char *name = field_value(line, "Package: ");
        if (name) {
            free(package);
            package = name;
        }
        AUTO_FREE char *architecture = field_value(line, "Architecture: ");
        if (!package || !architecture)
            continue;
        if (package_has(&database, package, architecture, file->path))
            return TAKE_POINTER(package);
        tried++;
    }
    return NULL;
}

char *debian_debug_package(const struct elf_file *file)
{
    AUTO_FREE char *package = file->root_fd < 0 ? NULL : owning_package(file);
    if (!package)
        return NULL;
    if (strcmp(package, "libc6") == 0)
        return must_strdup("libc6-dbg");
    /* One package, such as python3.11-dbg, serves python3.11-minimal, libpython3.11 and libpython3.11-stdlib. */
    const char *python = package + (strncmp(package, "lib", 3) == 0 ? 3 : 0);
    if (strncmp(python, "python3.", strlen("python3.")) == 0)
        return must_format("%.*s-dbg", (int)strcspn(python, "-"), python);
    return must_format("%s-dbgsym", package);
}
