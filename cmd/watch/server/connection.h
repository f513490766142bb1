/* One client, from its arrival to the end of its one reply. Only slow work leaves the server's thread. */
#pragma once

#include <pthread.h>

#include "cmd/watch/server/routes.h"

struct lws_context;

enum connection_phase {
    CONNECTION_READING,
    CONNECTION_WORKING, /* Its own thread is using the exchange. */
    CONNECTION_WRITING,
    CONNECTION_STREAMING,
    CONNECTION_CLOSING
};

struct connection {
    struct lws_context *context;
    struct lws *wsi; /* NULL once the client has gone. */
    enum connection_phase phase;
    uint64_t deadline_ns; /* When it is dropped, unless it makes progress. */
    struct exchange exchange;
    enum work work; /* Whose limit it counts against, until its reply has been sent. */

    pthread_t thread;
    bool has_thread;
    atomic_bool is_answered;

    uint64_t writing_since_ns; /* 0 until the head has been sent. */
    size_t bytes_sent;
};

struct connection *connection_new(struct lws *wsi, const struct service *service);

/* Waits for its thread, if that still runs. */
void connection_free(struct connection *connection);

/* Answers a request that has a route, now or on a thread which then wakes the server's. */
void connection_answer(struct connection *connection);

/* Begins to send the reply that the exchange has. */
void connection_reply(struct connection *connection);

/* Sends the next piece. Returns false if the connection has failed. */
bool connection_write(struct connection *connection);

/* Closes it the next time that the server's loop runs. */
void connection_drop(struct connection *connection);

/* Takes up a reply that is ready, and drops a client that is late. Returns false if it is time to free it. */
bool connection_tend(struct connection *connection);
