/* libwebsockets speaks HTTP and WebSocket, on one thread. It is given no files to serve and no port: the listening
 * socket is ours, so that we decide what is bound, who owns it and how many may connect. */
#include "cmd/watch/server/server.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/watch/server/connection.h"
#include "cmd/watch/server/frames.h"
#include "cmd/watch/server/guard.h"

#define TICK_US 100000
#define REST_US 5000
#define FAREWELL_NS (300 * NS_PER_MS) /* For the last replies and segments, at the end. */
#define GIVES_WAY_NS (3 * NS_PER_S)   /* After this much silence, a trace client loses its place to a new one. */
#define GIVEN_UP_NS (300 * NS_PER_S)  /* After this much silence, it is dropped in any case. */

enum {
    MAX_CONNECTIONS = 64,
    MAX_DESCRIPTORS = 2 * MAX_CONNECTIONS, /* With room for those that are being dropped. */
    MAX_JOBS_OF_A_KIND = 8
};

struct server {
    struct listener listener;
    struct guard guard;
    struct trace_feed feed;
    struct go_labels labels;
    struct service service;

    struct lws_protocols protocols[2];
    struct lws_context *context;
    struct lws *accepting;
    bool is_out_of_descriptors;
    lws_sorted_usec_list_t tick;
    bool had_event;
    ARRAY(struct connection *) connections; /* Oldest first. */

    pthread_t thread;
    bool has_thread;
    _Atomic uint64_t leaves_at_ns; /* 0 until it is told to stop. */
};

static struct connection *find_connection(const struct server *server, const struct lws *wsi)
{
    struct connection **found = ARRAY_FIND(connection, &server->connections, (*connection)->wsi == wsi);
    return found ? *found : NULL;
}

/* Clients that connect and ask for nothing must not keep out one that wants /stop. */
static void make_room(struct server *server)
{
    if (server->connections.count < MAX_CONNECTIONS)
        return;
    ARRAY_EACH(each, &server->connections) {
        struct connection *connection = *each;
        bool is_idle = connection->phase == CONNECTION_READING || connection->phase == CONNECTION_CLOSING;
        if (connection->wsi && is_idle && connection->deadline_ns != UINT64_MAX) {
            connection_drop(connection);
            return;
        }
    }
}

static void accept_client(struct server *server)
{
    int fd = accept4(server->listener.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0) {
        /* With no descriptor to spare the socket stays readable, so it is left alone until the next tick. */
        server->is_out_of_descriptors = errno != EAGAIN;
        if (server->is_out_of_descriptors)
            lws_rx_flow_control(server->accepting, 0);
        return;
    }
    make_room(server);
    struct lws *wsi = lws_adopt_socket_vhost(lws_get_vhost(server->accepting), fd); /* It closes `fd` if it fails. */
    if (wsi)
        ARRAY_PUSH(&server->connections, connection_new(wsi, &server->service));
}

static bool has_room_for(const struct server *server, struct exchange *exchange)
{
    if (!exchange->route->answer)
        return !trace_feed_has_heard(&server->feed, GIVES_WAY_NS) ||
               reply_refuse(&exchange->reply, REPLY_CONFLICT, "another client has /trace, which takes one at a time");
    size_t count = ARRAY_SUM(size_t, connection, &server->connections,
                             (*connection)->work != WORK_NONE && (*connection)->work == exchange->route->work);
    if (count < MAX_JOBS_OF_A_KIND)
        return true;
    reply_add_header(&exchange->reply, "Retry-After", "1");
    return reply_refuse(&exchange->reply, REPLY_TOO_MANY, "%zu such requests are under way: try again later", count);
}

/* Every request comes through here, upgrades too. If it is refused, the reply is on its way. */
static bool admit(struct server *server, struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    request_init(&exchange->request, connection->wsi);
    lws_set_timeout(connection->wsi, NO_PENDING_TIMEOUT, 0);
    if (guard_admits(&server->guard, &exchange->request, &exchange->reply) && routes_match(exchange) &&
        has_room_for(server, exchange))
        return true;
    connection_reply(connection);
    return false;
}

static void begin_streaming(struct server *server, struct connection *connection)
{
    struct connection *silent = server->feed.client ? find_connection(server, server->feed.client) : NULL;
    if (silent)
        connection_drop(silent);
    connection->phase = CONNECTION_STREAMING;
    connection->deadline_ns = UINT64_MAX;
    trace_feed_attach(&server->feed, connection->wsi);
}

static bool write_trace(struct server *server)
{
    if (!server->leaves_at_ns || trace_feed_is_behind(&server->feed))
        return trace_feed_write(&server->feed);
    lws_close_reason(server->feed.client, LWS_CLOSE_STATUS_GOINGAWAY, NULL, 0);
    return false;
}

/* Returns false to close the connection. */
static bool serve(struct server *server, struct connection *connection, enum lws_callback_reasons reason,
                  const void *bytes, size_t size)
{
    bool has_feed = connection->wsi == server->feed.client;
    switch (reason) {
    case LWS_CALLBACK_HTTP:
        if (connection->phase != CONNECTION_READING)
            return false;
        if (admit(server, connection))
            connection_answer(connection);
        return true;
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        if (connection->phase != CONNECTION_READING)
            return false;
        /* libwebsockets offers no later callback to refuse in, and a refusal is short enough for one write. */
        if (admit(server, connection))
            return true;
        connection_write(connection);
        return false;
    case LWS_CALLBACK_HTTP_WRITEABLE:
        return connection_write(connection);
    case LWS_CALLBACK_ESTABLISHED:
        begin_streaming(server, connection);
        return true;
    case LWS_CALLBACK_SERVER_WRITEABLE:
        return has_feed && write_trace(server);
    case LWS_CALLBACK_RECEIVE_PONG:
        if (has_feed)
            trace_feed_take_pong(&server->feed, bytes, size);
        return true;
    case LWS_CALLBACK_RAW_ADOPT: /* What the library makes of CONNECT. */
    case LWS_CALLBACK_RAW_RX:
        return false;
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE:
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_WSI_DESTROY:
        if (has_feed)
            trace_feed_detach(&server->feed);
        if (reason == LWS_CALLBACK_WSI_DESTROY)
            connection->wsi = NULL;
        return true;
    default:
        return true;
    }
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *bytes, size_t size)
{
    (void)user;
    struct server *server = wsi ? lws_context_user(lws_get_context(wsi)) : NULL;
    if (!server)
        return 0;
    server->had_event = true;
    if (reason == LWS_CALLBACK_RAW_RX_FILE)
        accept_client(server);
    struct connection *connection = find_connection(server, wsi);
    return !connection || serve(server, connection, reason, bytes, size) ? 0 : -1;
}

static void on_tick(lws_sorted_usec_list_t *tick)
{
    struct server *server = lws_container_of(tick, struct server, tick);
    if (TAKE_VALUE(server->is_out_of_descriptors, false))
        lws_rx_flow_control(server->accepting, 1);
    if (trace_feed_has_heard(&server->feed, GIVEN_UP_NS))
        lws_callback_on_writable(server->feed.client);
    else if (server->feed.client)
        connection_drop(find_connection(server, server->feed.client));
    /* The library would run its timers and go back to sleep, without returning. */
    lws_cancel_service(server->context);
}

/* Returns whether any client is still owed something. */
static bool tend_connections(struct server *server)
{
    ARRAY_SIFT(each, &server->connections, connection_tend(*each), connection_free(*each));
    return server->feed.client ||
           ARRAY_ANY(each, &server->connections,
                     (*each)->phase == CONNECTION_WORKING || (*each)->phase == CONNECTION_WRITING);
}

static void *run(void *context)
{
    struct server *server = context;
    for (;;) {
        bool had_clients = server->connections.count, is_owed = tend_connections(server);
        if (server->leaves_at_ns && (!is_owed || clock_now_ns() > server->leaves_at_ns))
            return NULL;
        /* With no client, nothing wakes this thread. */
        bool needs_tick = had_clients || server->is_out_of_descriptors;
        if (needs_tick && !server->tick.list.owner)
            lws_sul_schedule(server->context, 0, &server->tick, on_tick, TICK_US);
        if (lws_service(server->context, 0) < 0)
            return NULL;
        /* After a request the library polls for input but reads none, so a hang-up or a stray byte would spin it. */
        if (!TAKE_VALUE(server->had_event, false))
            usleep(REST_US);
    }
}

static struct error *start_library(struct server *server)
{
    server->protocols[0] =
        (struct lws_protocols){.name = "perfspy", .callback = on_event, .tx_packet_size = FRAME_MAX_BYTES};
    struct lws_context_creation_info info = {.options = LWS_SERVER_OPTION_EXPLICIT_VHOSTS,
                                             .port = CONTEXT_PORT_NO_LISTEN_SERVER,
                                             .protocols = server->protocols,
                                             .user = server,
                                             .uid = -1,
                                             .gid = -1,
                                             .fd_limit_per_thread = MAX_DESCRIPTORS,
                                             .max_http_header_pool = MAX_DESCRIPTORS,
                                             .max_http_header_data = REQUEST_MAX_HEAD_BYTES};
    /* The log of libwebsockets could show a token. */
    lws_set_log_level(0, NULL);
    /* libwebsockets makes us ignore SIGPIPE, which a launched command would inherit. We have that blocked. */
    struct sigaction inherited;
    sigaction(SIGPIPE, NULL, &inherited);
    server->context = lws_create_context(&info);
    sigaction(SIGPIPE, &inherited, NULL);

    struct lws_vhost *vhost = server->context ? lws_create_vhost(server->context, &info) : NULL;
    lws_sock_file_fd_type copy = {.filefd = vhost ? fcntl(server->listener.fd, F_DUPFD_CLOEXEC, 0) : -1};
    if (copy.filefd >= 0)
        server->accepting = lws_adopt_descriptor_vhost(vhost, LWS_ADOPT_RAW_FILE_DESC, copy, "perfspy", NULL);
    return server->accepting ? NULL : error_new("cannot start libwebsockets");
}

static struct error *start(struct server *server, const struct server_settings *settings)
{
    TRY(listener_init(&server->listener, settings->listen));
    TRY(guard_init(&server->guard, settings, &server->listener));
    TRY(listener_open(&server->listener));
    TRY(guard_check_listener(&server->guard));
    TRY(start_library(server));
    int code = pthread_create(&server->thread, NULL, run, server);
    if (code)
        return error_from_errno(code, "cannot start the server's thread");
    server->has_thread = true;
    AUTO_FREE char *place = listener_describe(&server->listener);
    message_print("listening on %s", place);
    return NULL;
}

struct error *server_start(const struct server_settings *settings, const struct live_plan *plan, struct live *live,
                           struct server **server)
{
    struct server *made = must_zalloc(sizeof *made);
    made->feed.window = plan->window;
    made->feed.options = plan->render;
    made->labels.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    made->service = (struct service){.recording = plan->settings,
                                     .render = plan->render,
                                     .live = live,
                                     .window = plan->window,
                                     .feed = &made->feed,
                                     .labels = &made->labels};
    struct error *error = start(made, settings);
    if (error)
        server_stop(TAKE_POINTER(made));
    *server = made;
    return error;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    if (server->has_thread) {
        server->leaves_at_ns = clock_now_ns() + FAREWELL_NS;
        lws_cancel_service(server->context);
        pthread_join(server->thread, NULL);
    }
    /* The connections' threads use the context. */
    while (server->connections.count)
        connection_free(server->connections.items[--server->connections.count]);
    trace_feed_detach(&server->feed);
    if (server->context) {
        lws_sul_cancel(&server->tick);
        lws_context_destroy(server->context);
    }
    go_labels_deinit(&server->labels);
    listener_deinit(&server->listener);
    free(server->connections.items);
    free(server);
}
