/* What a client asked for, copied out of libwebsockets so that any thread may read it. All of it is untrusted. */
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include "base/array.h"

/* Of the request line and the headers together. */
#define REQUEST_MAX_HEAD_BYTES 8192

struct lws;

struct request {
    const char *method;
    char *path;
    ARRAY(char *) parameters;                      /* Each "NAME=VALUE" or "NAME", decoded. */
    char *host, *origin, *authorization, *upgrade; /* Headers, or NULL. */
    uint64_t body_size;                            /* UINT64_MAX if the client does not say. */
    char local_address[INET6_ADDRSTRLEN];          /* The one that it connected to; empty on a Unix socket. */
    uid_t user;                                    /* Who connected, or PEER_UNKNOWN. */
};

void request_init(struct request *request, struct lws *wsi);

/* Accepts all zeros. */
void request_deinit(struct request *request);

/* The value of the first parameter with that name, or NULL. */
const char *request_parameter(const struct request *request, const char *name);
