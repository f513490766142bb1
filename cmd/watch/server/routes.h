/* What each path takes and gives. */
#pragma once

#include "cmd/live/live.h"
#include "cmd/watch/server/go_labels.h"
#include "cmd/watch/server/reply.h"
#include "cmd/watch/server/request.h"
#include "cmd/watch/server/trace_feed.h"

/* What requests are answered from. */
struct service {
    const struct recording_settings *recording;
    const struct render_options *render;
    struct live *live;
    struct window *window;
    struct trace_feed *feed;
    struct go_labels *labels;
};

/* Each kind of work has its own limit, so that none can crowd out another. */
enum work {
    WORK_NONE, /* It is answered at once, on the server's thread. */
    WORK_SWITCH,
    WORK_RENDER,
    WORK_COLLECT
};

/* One request and its reply. */
struct exchange {
    const struct service *service;
    struct request request;
    const struct route *route;
    const struct format *format;
    uint64_t length_ns; /* From `seconds`, or 0. */
    struct reply reply;
    atomic_bool is_abandoned; /* No one is waiting for the reply any more. */
};

struct route {
    const char *method, *path;
    const char *parameters[3]; /* Those that it takes, besides the token. */
    enum work work;
    void (*answer)(struct exchange *exchange); /* NULL for the WebSocket. */
};

/* Finds the route, and checks the request against it. If that fails, the reply says why. */
bool routes_match(struct exchange *exchange);
