/* Finds out which user of this machine is at the other end of a connection. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define PEER_UNKNOWN ((uid_t)-1)

/* For a Unix socket, or TCP over loopback. PEER_UNKNOWN if the other end is elsewhere, or has been closed. */
uid_t peer_find_user(int fd);

/* Fails if the kernel will not say that of the clients of this listening TCP socket. */
MUST_CHECK struct error *peer_check_support(int listening_fd);
