#include "sampler/capture/wait_kinds.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "sampler/arch/system_calls.h"
#include "sampler/arch/wait_calls.h"

enum {
    MAX_TABLE_LINES = 2048, /* A sweep waits while they are read. */
    MAX_KNOWN_SOCKETS = 1 << 16,
    WORD_DIGITS = 8,
};

void wait_kinds_deinit(struct wait_kinds *kinds)
{
    map_deinit(&kinds->sockets);
}

/* /proc writes an address as one or four words in hex. An IPv4 address is returned in its IPv6 form. */
static struct in6_addr parse_address(const char *text)
{
    struct in6_addr address = {.s6_addr32[2] = htonl(0xffff)};
    size_t count = strlen(text) / WORD_DIGITS;
    for (size_t i = 0; i < count; i++)
        sscanf(text + i * WORD_DIGITS, "%8" SCNx32, &address.s6_addr32[4 - count + i]);
    return address;
}

static bool is_other_machine(const char *own, const char *peer)
{
    struct in6_addr address = parse_address(peer);
    bool is_loopback =
        IN6_IS_ADDR_LOOPBACK(&address) || (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
    bool has_peer = peer[strspn(peer, "0")];
    return has_peer && !is_loopback && strcmp(own, peer) != 0;
}

static void read_socket_table(struct wait_kinds *kinds, pid_t tid, const char *table)
{
    AUTO_FREE char *path = must_format("/proc/%d/net/%s", tid, table);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[256], own[4 * WORD_DIGITS + 1], peer[sizeof own];
    uint64_t inode;
    for (int i = 0; i < MAX_TABLE_LINES && fgets(line, sizeof line, file); i++)
        if (sscanf(line, "%*s %32[0-9A-F]:%*x %32[0-9A-F]:%*x %*s %*s %*s %*s %*s %*s %" SCNu64, own, peer, &inode) ==
            3)
            map_put(&kinds->sockets, inode, is_other_machine(own, peer) ? WAIT_NETWORK : WAIT_SOCKET);
    fclose(file);
}

/* WAIT_NETWORK only if the peer is known to be elsewhere. For any other socket, the wake tells. */
static enum wait_kind socket_kind(struct wait_kinds *kinds, pid_t tid, const char *path, uint64_t inode)
{
    static const struct {
        const char *protocol, *table;
    } tables[] = {{"TCP", "tcp"}, {"TCPv6", "tcp6"}, {"UDP", "udp"}, {"UDPv6", "udp6"}};
    char protocol[32] = "";
    if (!map_get(&kinds->sockets, inode) && pacer_is_due(&kinds->pacer, &real_host))
        getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (strcmp(protocol, tables[i].protocol) != 0)
            continue;
        if (kinds->sockets.count > MAX_KNOWN_SOCKETS)
            map_deinit(&kinds->sockets);
        pacer_begin(&kinds->pacer, &real_host);
        map_put(&kinds->sockets, inode, WAIT_SOCKET);
        read_socket_table(kinds, tid, tables[i].table);
        pacer_end(&kinds->pacer, &real_host);
    }
    return (enum wait_kind)map_get(&kinds->sockets, inode) ?: WAIT_SOCKET;
}

/* The descriptor is never opened or copied, either of which could change what the target sees. */
static enum wait_kind descriptor_kind(struct wait_kinds *kinds, pid_t tid, int fd)
{
    static const struct {
        const char *prefix;
        enum wait_kind kind;
    } links[] = {{"pipe:", WAIT_PIPE},
                 {"anon_inode:[signalfd]", WAIT_SIGNAL},
                 {"anon_inode:[timerfd]", WAIT_TIMER},
                 {"anon_inode:", WAIT_EVENT}};
    AUTO_FREE char *path = must_format("/proc/%d/fd/%d", tid, fd);
    char link[64] = "";
    uint64_t inode;
    if (readlink(path, link, sizeof link - 1) < 0)
        return WAIT_NONE;
    if (sscanf(link, "socket:[%" SCNu64, &inode) == 1)
        return socket_kind(kinds, tid, path, inode);
    for (size_t i = 0; i < COUNT_OF(links); i++)
        if (text_starts_with(link, links[i].prefix))
            return links[i].kind;
    /* From the cache only, as the file's server may be what the thread is waiting for. */
    struct statx file;
    bool is_fifo = statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) == 0 && S_ISFIFO(file.stx_mode);
    return is_fifo ? WAIT_PIPE : WAIT_NONE;
}

/* The innermost kernel function, outside the scheduler, that the thread sleeps in. The caller frees it. */
static char *read_sleeping_function(pid_t tid)
{
    return file_read(NULL, "/proc/%d/wchan", tid) ?: must_strdup("");
}

static bool sleeps_in_futex(pid_t tid)
{
    AUTO_FREE char *function = read_sleeping_function(tid);
    return strstr(function, "futex");
}

/* The kernel's own locks are waited for uninterruptibly too, and so are a vfork, RCU and the freezer. */
static enum wait_kind uninterruptible_kind(pid_t tid, const struct capture *capture)
{
    /* Waits for a page or a buffer to be read or written, for the block layer, and for a file system's journal. */
    static const char *const storage[] = {"folio_wait_",
                                          "wait_on_page_",
                                          "wait_on_buffer",
                                          "lock_buffer",
                                          "bio_",
                                          "submit_bio",
                                          "blk_",
                                          "blkdev_",
                                          "rq_qos_",
                                          "iomap_dio_",
                                          "blockdev_direct_IO",
                                          "io_schedule",
                                          "balance_dirty_",
                                          "wb_wait_",
                                          "jbd2_",
                                          "wait_transaction_locked",
                                          "do_get_write_access",
                                          "xlog_",
                                          "xfs_buf_iowait",
                                          "wait_for_commit",
                                          "wait_log_commit",
                                          "wait_current_trans",
                                          NULL};
    AUTO_FREE char *function = read_sleeping_function(tid);
    const char *name = function + strspn(function, "_");
    if (text_starts_with(name, "rpc_wait_"))
        return WAIT_NETWORK;
    bool is_for_storage = call_wait_of(capture->system_call, &capture->registers).kind == WAIT_DISK;
    return is_for_storage || text_starts_with_any(name, storage) ? WAIT_DISK : WAIT_OTHER;
}

static enum wait_kind call_kind(struct wait_kinds *kinds, pid_t tid, const struct capture *capture)
{
    struct call_wait call = call_wait_of(capture->system_call, &capture->registers);
    int type = system_call_blocking(capture->system_call, &capture->registers).type;
    if (type == CALL_FUTEX || type == CALL_FUTEX_VECTOR || (call.may_be_futex && sleeps_in_futex(tid)))
        return WAIT_FUTEX;
    /* A writer that waits for a CPU has most likely lost it to the reader that it woke. */
    if (call.fd < 0 || (call.is_output && capture->state != THREAD_SLEEPING))
        return call.kind;
    return descriptor_kind(kinds, tid, call.fd);
}

enum wait_kind wait_kinds_read(struct wait_kinds *kinds, pid_t tid, const struct capture *capture)
{
    switch (capture->state) {
    case THREAD_SLEEPING:
        return call_kind(kinds, tid, capture) ?: WAIT_OTHER;
    case THREAD_RUNNABLE:
        return call_kind(kinds, tid, capture);
    case THREAD_DISK:
        return uninterruptible_kind(tid, capture);
    default:
        return WAIT_NONE;
    }
}
