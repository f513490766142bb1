#include "cmd/watch/server/trace_feed.h"

#include <libwebsockets.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/watch/server/frames.h"

#define PING_INTERVAL_NS NS_PER_S

enum {
    FLOW_BITS_PER_SEGMENT = 24,
    SEND_BUFFER_BYTES = 128 * 1024 /* Left alone, the kernel would queue megabytes for a client that does not read. */
};

static void show(struct trace_feed *feed, struct feed_position position)
{
    feed->shown_serial = position.serial;
    feed->shown_losses = position.lost_segments;
}

bool trace_feed_has_heard(const struct trace_feed *feed, uint64_t patience_ns)
{
    return feed->client && clock_now_ns() - feed->heard_ns < patience_ns;
}

void trace_feed_detach(struct trace_feed *feed)
{
    free(TAKE_POINTER(feed->message));
    feed->client = NULL;
    feed->is_connected = false;
}

void trace_feed_attach(struct trace_feed *feed, struct lws *client)
{
    trace_feed_detach(feed);
    feed->sent = feed->acknowledged;
    show(feed, feed->sent);
    feed->client = client;
    feed->is_connected = true;
    feed->heard_ns = feed->pinged_ns = clock_now_ns();
    setsockopt(lws_get_socket_fd(client), SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    lws_callback_on_writable(client);
}

bool trace_feed_is_behind(const struct trace_feed *feed)
{
    return feed->client && feed->sent.serial < window_facts(feed->window).newest_serial;
}

/* Segments from before the first client came do not count as missed. */
static uint64_t count_missed(uint64_t serial, const struct segment *next)
{
    return serial && next ? next->serial - serial - 1 : 0;
}

static bool make_message(struct trace_feed *feed, const struct segment *segment)
{
    const struct profile *profile = &segment->profile;
    struct render_options options = *feed->options;
    options.trace = (struct trace_part){.is_part = true,
                                        .flow_id_base = segment->serial << FLOW_BITS_PER_SEGMENT,
                                        .lost_parts = count_missed(feed->sent.serial, segment),
                                        .lost_since_ns = feed->sent.end_ns};
    feed->after_message = (struct feed_position){.serial = segment->serial,
                                                 .end_ns = profile->start_ns + profile->duration_ns,
                                                 .lost_segments = feed->sent.lost_segments + options.trace.lost_parts};
    show(feed, feed->after_message);
    feed->offset = 0;
    FILE *stream = open_memstream(&feed->message, &feed->size);
    if (!stream)
        return false;
    struct error *error = render_profile(profile, format_find(RESULT_PROFILE, "perfetto"), &options, stream);
    bool is_whole = !error && !ferror(stream);
    error_free(error);
    return fclose(stream) == 0 && is_whole;
}

static bool ping(struct trace_feed *feed)
{
    feed->pinged_ns = clock_now_ns();
    return frame_send(feed->client, &feed->sent, sizeof feed->sent, LWS_WRITE_PING);
}

/* The ping goes just before the message's last frame, which is empty, and in the same packet. A client's library then
 * answers it in the call that hands over the message. If it came after, a client that leaves on getting a message would
 * never have acknowledged that one. */
static bool end_message(struct trace_feed *feed)
{
    free(TAKE_POINTER(feed->message));
    feed->sent = feed->after_message;
    int fd = lws_get_socket_fd(feed->client);
    setsockopt(fd, IPPROTO_TCP, TCP_CORK, &(int){1}, sizeof(int));
    bool is_sent = ping(feed) && frame_send(feed->client, "", 0, LWS_WRITE_CONTINUATION);
    setsockopt(fd, IPPROTO_TCP, TCP_CORK, &(int){0}, sizeof(int));
    return is_sent;
}

bool trace_feed_write(struct trace_feed *feed)
{
    if (!feed->message) {
        CLEANUP(segment_release_pointee)
        const struct segment *segment = window_next(feed->window, feed->sent.serial, 0);
        if (!segment)
            return clock_now_ns() - feed->pinged_ns < PING_INTERVAL_NS || ping(feed);
        if (!make_message(feed, segment))
            return false;
    }
    lws_callback_on_writable(feed->client);
    size_t offset = feed->offset, size = MIN(feed->size - offset, FRAME_MAX_BYTES);
    if (!size)
        return end_message(feed);
    feed->offset += size;
    return frame_send(feed->client, feed->message + offset, size,
                      (offset ? LWS_WRITE_CONTINUATION : LWS_WRITE_BINARY) | LWS_WRITE_NO_FIN);
}

void trace_feed_take_pong(struct trace_feed *feed, const void *payload, size_t size)
{
    struct feed_position position;
    if (size != sizeof position)
        return;
    memcpy(&position, payload, size);
    feed->heard_ns = clock_now_ns();
    if (position.serial > feed->acknowledged.serial && position.serial <= feed->sent.serial &&
        position.lost_segments <= feed->sent.lost_segments)
        feed->acknowledged = position;
}

uint64_t trace_feed_losses(const struct trace_feed *feed)
{
    uint64_t losses = feed->shown_losses, serial = feed->shown_serial;
    if (!feed->is_connected)
        return losses;
    /* A client that has stalled is losing segments before any message can say so. */
    CLEANUP(segment_release_pointee) const struct segment *next = window_next(feed->window, serial, 0);
    return losses + count_missed(serial, next);
}
