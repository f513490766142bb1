#include "cmd/watch/server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/caller.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

#define UNIX_PREFIX "unix:"

enum {
    BACKLOG = 128,
    OWNER_ONLY = 0600
};

static struct error *parse_path(struct listener *listener, const char *path)
{
    struct sockaddr_un *address = (struct sockaddr_un *)&listener->address;
    if (!*path || strlen(path) >= sizeof address->sun_path)
        return error_usage("--listen: a socket's path must have 1 to %zu bytes", sizeof address->sun_path - 1);
    address->sun_family = AF_UNIX;
    memcpy(address->sun_path, path, strlen(path) + 1);
    listener->address_size = sizeof *address;
    listener->path = path;
    listener->is_local = true;
    return NULL;
}

static bool is_loopback(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static struct error *resolve(struct listener *listener, const char *port)
{
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int code = getaddrinfo(listener->host, port, &hints, &found);
    if (code)
        return error_usage("--listen: cannot find the address of '%s': %s", listener->host, gai_strerror(code));
    /* Of a name's addresses, every client tries the IPv4 one. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    memcpy(&listener->address, chosen->ai_addr, chosen->ai_addrlen);
    listener->address_size = chosen->ai_addrlen;
    listener->is_local = is_loopback(&listener->address);
    freeaddrinfo(found);
    return NULL;
}

static bool is_port(const char *text)
{
    return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

struct error *listener_init(struct listener *listener, const char *text)
{
    *listener = (struct listener){.fd = -1, .file_fd = -1, .place.folder_fd = -1};
    if (text_starts_with(text, UNIX_PREFIX))
        return parse_path(listener, text + strlen(UNIX_PREFIX));
    if (strchr(text, '/') && !strstr(text, "://"))
        return parse_path(listener, text);

    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool has_brackets = length > 2 && text[0] == '[' && text[length - 1] == ']';
    if (!is_port(port) || (!has_brackets && memchr(text, ':', length)))
        return error_hint(error_usage("--listen: '%s' is not an address", text),
                          "Give PORT, HOST:PORT, [::1]:PORT or unix:PATH. A port is 0 to 65535.");
    if (has_brackets)
        listener->host = must_strndup(text + 1, length - 2);
    else
        listener->host = length ? must_strndup(text, length) : must_strdup("127.0.0.1");
    return resolve(listener, port);
}

static struct error *failure(const struct listener *listener, int code)
{
    AUTO_FREE char *place = listener_describe(listener);
    struct error *error = error_from_errno(code, "cannot listen on %s", place);
    if (code != EADDRINUSE)
        return error;
    return error_hint(error, "Stop what is listening there, or choose another %s.",
                      listener->path ? "path" : "port: 0 takes a free one");
}

/* bind() and connect() take only a path, so they get one through the folder that was checked. */
static struct error *find_place(struct listener *listener)
{
    struct error *error = path_walk(listener->path, WALK_KEEPS_NAME, &listener->place);
    if (error)
        return error_context(error, "cannot listen on " UNIX_PREFIX "%s", listener->path);
    struct sockaddr_un *address = (struct sockaddr_un *)&listener->address;
    AUTO_FREE char *path = place_path(&listener->place);
    if (strlen(path) >= sizeof address->sun_path)
        return error_hint(failure(listener, ENAMETOOLONG), "Give the socket a name of at most 80 bytes.");
    memcpy(address->sun_path, path, strlen(path) + 1);
    return NULL;
}

static struct error *remove_stale_socket(const struct listener *listener)
{
    const struct place *place = &listener->place;
    struct stat status;
    if (fstatat(place->folder_fd, place->name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return NULL;
    if (!S_ISSOCK(status.st_mode))
        return error_hint(error_new("cannot listen on %s: it exists, and is not a socket", listener->path),
                          "Choose another path.");
    AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(probe, (const struct sockaddr *)&listener->address, listener->address_size) == 0 ||
        errno != ECONNREFUSED)
        return failure(listener, errno == EACCES ? EACCES : EADDRINUSE);
    return unlinkat(place->folder_fd, place->name, 0) == 0 ? NULL : failure(listener, errno);
}

/* The folder may be the caller's, who could by now have put a link to one of root's files in the socket's place. */
static struct error *hand_over_socket(struct listener *listener)
{
    AUTO_CLOSE int fd = openat(listener->place.folder_fd, listener->place.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return failure(listener, errno);
    if (!S_ISSOCK(status.st_mode) || status.st_nlink != 1)
        return error_new("cannot listen on %s: something replaced the socket", listener->path);
    listener->file_fd = TAKE_FD(fd);
    struct caller caller;
    if (caller_find(&caller) && fchownat(listener->file_fd, "", caller.uid, caller.gid, AT_EMPTY_PATH) != 0)
        return error_from_errno(errno, "cannot give %s to the user who ran sudo", listener->path);
    return NULL;
}

struct error *listener_open(struct listener *listener)
{
    if (listener->path)
        TRY(find_place(listener) ?: remove_stale_socket(listener));
    struct sockaddr *address = (struct sockaddr *)&listener->address;
    int fd = listener->fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return failure(listener, errno);
    /* bind() gives the file the socket's mode, so it is never open to others. */
    int failed =
        listener->path ? fchmod(fd, OWNER_ONLY) : setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (failed || bind(fd, address, listener->address_size) != 0)
        return failure(listener, errno);
    if (listener->path)
        TRY(hand_over_socket(listener));
    if (listen(fd, BACKLOG) != 0 || getsockname(fd, address, &listener->address_size) != 0)
        return failure(listener, errno);
    return NULL;
}

char *listener_describe(const struct listener *listener)
{
    if (listener->path)
        return must_format(UNIX_PREFIX "%s", listener->path);
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo((const struct sockaddr *)&listener->address, listener->address_size, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    return strchr(host, ':') ? must_format("http://[%s]:%s/", host, port) : must_format("http://%s:%s/", host, port);
}

void listener_deinit(struct listener *listener)
{
    struct place *place = &listener->place;
    struct stat ours, present;
    if (listener->file_fd >= 0 && fstat(listener->file_fd, &ours) == 0 &&
        fstatat(place->folder_fd, place->name, &present, AT_SYMLINK_NOFOLLOW) == 0 &&
        file_is_same_inode(&ours, &present))
        unlinkat(place->folder_fd, place->name, 0);
    place_deinit(place);
    close_pointee(&listener->file_fd);
    close_pointee(&listener->fd);
    free(listener->host);
}
