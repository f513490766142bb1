/* The two ways to a program's buffers: it announces them, or we search its mappings. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"
#include "sampler/target/maps.h"

MUST_CHECK struct error *announcements_open(const char *address, int *socket_fd);

/* Does not wait. `fd` is the caller's to close, or -1 if the datagram had none. */
bool announcements_next(int socket_fd, struct ucred *sender, int *fd);

/* The size of its address space, which a new buffer changes, and which costs little to read; or 0. */
uint64_t discovery_mapped_pages(pid_t pid);

bool discovery_is_buffer(const struct maps_entry *entry);

/* An O_PATH descriptor of what is mapped there, or -1. Without root, this goes through the process's descriptors. */
int discovery_open(pid_t tid, const struct maps_entry *entry);

/* Tells whether a process still runs the program that has a buffer mapped. */
struct liveness {
    pid_t pid;
    int pagemap_fd; /* It stays with that program's memory. Or -1, and then an exec goes unseen. */
    bool has_ended;
};

void liveness_init(struct liveness *liveness, pid_t pid, uint64_t inode);
bool liveness_check(struct liveness *liveness);
void liveness_deinit(struct liveness *liveness);
