/* TCP has no credentials. But over loopback the client's own socket is in this kernel, and sock_diag(7) says who
 * owns it. */
#include "cmd/watch/server/peer.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

#include "base/memory.h"

enum {
    LOOPBACK_INTERFACE = 1
};

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
    struct sockaddr_storage storage;
};

static void copy_end(const union address *address, __be32 host[4], __be16 *port)
{
    bool is_six = address->any.sa_family == AF_INET6;
    *port = is_six ? address->six.sin6_port : address->four.sin_port;
    if (is_six)
        memcpy(host, &address->six.sin6_addr, sizeof address->six.sin6_addr);
    else
        host[0] = address->four.sin_addr.s_addr;
}

/* The TCP socket at `source` that is connected to `destination`, or else one that listens there. Returns an errno. */
static int look_up(const union address *source, const union address *destination, struct inet_diag_msg *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        .header = {.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        .body = {.sdiag_family = (uint8_t)source->any.sa_family,
                 .sdiag_protocol = IPPROTO_TCP,
                 .idiag_states = UINT32_MAX,
                 .id = {.idiag_if = LOOPBACK_INTERFACE, .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    copy_end(source, question.body.id.idiag_src, &question.body.id.idiag_sport);
    copy_end(destination, question.body.id.idiag_dst, &question.body.id.idiag_dport);
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_msg socket;
            struct nlmsgerr failure;
        };
    } answer = {0};
    /* The kernel has answered by the time that send() returns. */
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    if (fd < 0 || send(fd, &question, sizeof question, 0) < 0 || recv(fd, &answer, sizeof answer, 0) < 0)
        return errno;
    *found = answer.socket;
    return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? 0 : (-answer.failure.error ?: EPROTO);
}

uid_t peer_find_user(int fd)
{
    union address ours = {0}, theirs = {0};
    if (getsockname(fd, &ours.any, &(socklen_t){sizeof ours}) != 0)
        return PEER_UNKNOWN;
    if (ours.any.sa_family == AF_UNIX) {
        struct ucred client;
        return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client, &(socklen_t){sizeof client}) == 0 ? client.uid
                                                                                                  : PEER_UNKNOWN;
    }
    struct inet_diag_msg client = {0};
    if (getpeername(fd, &theirs.any, &(socklen_t){sizeof theirs}) != 0 || look_up(&theirs, &ours, &client) != 0)
        return PEER_UNKNOWN;
    /* A socket that its owner has closed has no inode, and the kernel reports it as root's. */
    return client.idiag_inode && client.idiag_state != TCP_LISTEN ? client.idiag_uid : PEER_UNKNOWN;
}

struct error *peer_check_support(int listening_fd)
{
    union address ours = {0};
    struct inet_diag_msg found;
    int code =
        getsockname(listening_fd, &ours.any, &(socklen_t){sizeof ours}) != 0 ? errno : look_up(&ours, &ours, &found);
    return code ? error_from_errno(code, "the kernel does not say who owns a TCP socket (sock_diag)") : NULL;
}
