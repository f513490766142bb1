/* An answer to a request, whole in memory. All zeros is none yet. */
#pragma once

#include "render/render.h"

enum reply_status {
    REPLY_OK = 200,
    REPLY_BAD_REQUEST = 400,
    REPLY_UNAUTHORIZED = 401,
    REPLY_FORBIDDEN = 403,
    REPLY_NOT_FOUND = 404,
    REPLY_WRONG_METHOD = 405,
    REPLY_CONFLICT = 409,
    REPLY_TOO_LARGE = 413,
    REPLY_UPGRADE_REQUIRED = 426,
    REPLY_TOO_MANY = 429,
    REPLY_FAILED = 500,
    REPLY_UNAVAILABLE = 503
};

struct reply {
    enum reply_status status;
    const char *type;
    const char *allowances; /* What its Content-Security-Policy allows, each ending in "; ". NULL for nothing. */
    char *headers;          /* Further lines, or NULL. */
    char *body;
    size_t size;
};

void reply_deinit(struct reply *reply);

/* The value must not come from the request. */
void reply_add_header(struct reply *reply, const char *name, const char *value);

/* Takes over `text`. */
void reply_with_text(struct reply *reply, const char *type, char *text);

/* The body is a line of printable text. Returns false, for a check to return. */
bool reply_refuse(struct reply *reply, enum reply_status status, const char *format, ...) PRINTF_LIKE(3);

/* The same with the error's message and hint. Frees the error. */
bool reply_with_error(struct reply *reply, enum reply_status status, struct error *error);

void reply_with_profile(struct reply *reply, const struct profile *profile, const struct format *format,
                        const struct render_options *options);

/* The status line and the headers. The caller frees it. */
char *reply_head(const struct reply *reply);
