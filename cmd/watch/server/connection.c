#include "cmd/watch/server/connection.h"

#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/watch/server/frames.h"
#include "cmd/watch/server/go_profile.h"

#define PATIENCE_NS (10 * NS_PER_S) /* For a whole request, and for room for each piece of the reply. */
#define MAX_WRITING_NS (120 * NS_PER_S)

struct connection *connection_new(struct lws *wsi, const struct service *service)
{
    struct connection *connection = must_zalloc(sizeof *connection);
    connection->context = lws_get_context(wsi);
    connection->wsi = wsi;
    connection->deadline_ns = clock_now_ns() + PATIENCE_NS;
    connection->exchange.service = service;
    return connection;
}

void connection_free(struct connection *connection)
{
    connection->exchange.is_abandoned = true;
    if (connection->has_thread)
        pthread_join(connection->thread, NULL);
    request_deinit(&connection->exchange.request);
    reply_deinit(&connection->exchange.reply);
    free(connection);
}

void connection_reply(struct connection *connection)
{
    go_profile_mark_refusal(&connection->exchange);
    connection->phase = CONNECTION_WRITING;
    connection->deadline_ns = clock_now_ns() + PATIENCE_NS;
    lws_callback_on_writable(connection->wsi);
}

static void *work(void *context)
{
    struct connection *connection = context;
    connection->exchange.route->answer(&connection->exchange);
    connection->is_answered = true;
    lws_cancel_service(connection->context);
    return NULL;
}

void connection_answer(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    connection->work = exchange->route->work;
    if (connection->work == WORK_NONE) {
        exchange->route->answer(exchange);
    } else if (pthread_create(&connection->thread, NULL, work, connection) != 0) {
        reply_refuse(&exchange->reply, REPLY_UNAVAILABLE, "cannot start a thread for the request");
    } else {
        connection->has_thread = true;
        connection->phase = CONNECTION_WORKING;
        connection->deadline_ns = UINT64_MAX;
        return;
    }
    connection_reply(connection);
}

/* Closing with bytes of the request unread would reset the connection, and the client might lose the reply. */
static void await_hang_up(struct connection *connection)
{
    free(TAKE_POINTER(connection->exchange.reply.body));
    connection->work = WORK_NONE;
    connection->phase = CONNECTION_CLOSING;
    shutdown(lws_get_socket_fd(connection->wsi), SHUT_WR);
}

bool connection_write(struct connection *connection)
{
    if (connection->phase != CONNECTION_WRITING)
        return true;
    struct reply *reply = &connection->exchange.reply;
    uint64_t now_ns = clock_now_ns();
    if (!connection->writing_since_ns) {
        connection->writing_since_ns = now_ns;
        AUTO_FREE char *head = reply_head(reply);
        if (!frame_send(connection->wsi, head, strlen(head), LWS_WRITE_HTTP_HEADERS))
            return false;
        if (strcmp(connection->exchange.request.method, "HEAD") == 0)
            reply->size = 0;
    }
    size_t size = MIN(reply->size - connection->bytes_sent, FRAME_MAX_BYTES);
    if (size && !frame_send(connection->wsi, reply->body + connection->bytes_sent, size, LWS_WRITE_HTTP))
        return false;
    connection->bytes_sent += size;
    if (now_ns - connection->writing_since_ns < MAX_WRITING_NS)
        connection->deadline_ns = now_ns + PATIENCE_NS;
    if (connection->bytes_sent < reply->size || lws_partial_buffered(connection->wsi))
        lws_callback_on_writable(connection->wsi);
    else
        await_hang_up(connection);
    return true;
}

/* libwebsockets does not notice a hang-up. A client that has only closed its sending half still gets any reply that is
 * quick. */
static bool has_given_up(const struct connection *connection)
{
    struct pollfd socket = {.fd = lws_get_socket_fd(connection->wsi), .events = POLLRDHUP};
    return connection->phase == CONNECTION_WORKING && connection->work == WORK_COLLECT && poll(&socket, 1, 0) > 0;
}

void connection_drop(struct connection *connection)
{
    connection->phase = CONNECTION_CLOSING;
    connection->deadline_ns = UINT64_MAX;
    /* Otherwise the library would wait for the client to take what is queued, and to close its end. */
    shutdown(lws_get_socket_fd(connection->wsi), SHUT_RDWR);
    lws_set_timeout(connection->wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
}

bool connection_tend(struct connection *connection)
{
    if (!connection->wsi) {
        connection->exchange.is_abandoned = true;
        return connection->has_thread && !connection->is_answered;
    }
    if (connection->phase == CONNECTION_WORKING && connection->is_answered)
        connection_reply(connection);
    if (clock_now_ns() > connection->deadline_ns || has_given_up(connection))
        connection_drop(connection);
    return true;
}
