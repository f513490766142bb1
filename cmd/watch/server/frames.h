/* Writes through libwebsockets, which keeps whatever the socket does not take at once. Small pieces bound that. */
#pragma once

#include <libwebsockets.h>
#include <stdbool.h>
#include <string.h>

#define FRAME_MAX_BYTES 32768

/* `kind` is of enum lws_write_protocol. Returns false if the connection has failed. */
static inline bool frame_send(struct lws *wsi, const void *bytes, size_t size, int kind)
{
    unsigned char buffer[LWS_PRE + FRAME_MAX_BYTES]; /* The library puts its header before the bytes. */
    memcpy(buffer + LWS_PRE, bytes, size);
    return lws_write(wsi, buffer + LWS_PRE, size, (enum lws_write_protocol)kind) >= 0;
}
