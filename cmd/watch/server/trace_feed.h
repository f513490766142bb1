/* Sends each segment of the window to one WebSocket client, as a message that is a whole Perfetto stream. It queues
 * nothing: a client that falls behind is served from the window, and loses what that has dropped. */
#pragma once

#include <stdatomic.h>

#include "profile/edit/window.h"
#include "render/render.h"

struct lws;

/* How far the client has got. A ping carries it, and the pong brings it back as the acknowledgement. */
struct feed_position {
    uint64_t serial, end_ns; /* Of the last segment; 0 before the first. */
    uint64_t lost_segments;
};

/* Set the first two members and leave the rest zero. */
struct trace_feed {
    struct window *window;
    const struct render_options *options;

    struct lws *client; /* Or NULL. */
    uint64_t heard_ns, pinged_ns;
    struct feed_position acknowledged, sent;

    /* The message that is on its way, or NULL. */
    char *message;
    size_t size, offset;
    struct feed_position after_message;

    /* Copies, for other threads. */
    atomic_bool is_connected;
    _Atomic uint64_t shown_serial, shown_losses;
};

/* Whether there is a client, and it answered a ping in the last `patience_ns`. */
bool trace_feed_has_heard(const struct trace_feed *feed, uint64_t patience_ns);

/* Takes the place of any earlier client, and goes back to the last message that was acknowledged. */
void trace_feed_attach(struct trace_feed *feed, struct lws *client);
void trace_feed_detach(struct trace_feed *feed);

bool trace_feed_is_behind(const struct trace_feed *feed);

/* For when the client can be written to: sends what is due, if anything. Returns false if the connection has failed. */
bool trace_feed_write(struct trace_feed *feed);

void trace_feed_take_pong(struct trace_feed *feed, const void *payload, size_t size);

/* Segments that left the window before a client had them. Any thread may call this one. */
uint64_t trace_feed_losses(const struct trace_feed *feed);
