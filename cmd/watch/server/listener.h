/* The socket that --listen names. */
#pragma once

#include <sys/socket.h>

#include "base/output/path_walk.h"

struct listener {
    struct sockaddr_storage address;
    socklen_t address_size;
    char *host;         /* As it was given, without brackets; NULL for a Unix socket. */
    const char *path;   /* Of a Unix socket, or NULL. */
    struct place place; /* Where that leads. */
    bool is_local;      /* Only this machine can reach it. */
    int fd;             /* Or -1. It does not block. */
    int file_fd;        /* The Unix socket's file, so that no other is removed in its place; or -1. */
};

/* Takes PORT, :PORT, HOST:PORT, [IPV6]:PORT, unix:PATH or a path with a slash, which must outlive it. Binds nothing.
 * Call listener_deinit() even if this fails. */
MUST_CHECK struct error *listener_init(struct listener *listener, const char *text);
void listener_deinit(struct listener *listener);

MUST_CHECK struct error *listener_open(struct listener *listener);

/* Its URL, with the port that it really has, or "unix:PATH". The caller frees it. */
char *listener_describe(const struct listener *listener);
