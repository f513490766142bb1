#include "cmd/watch/server/reply.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cmd/session/rendering.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

void reply_deinit(struct reply *reply)
{
    free(reply->headers);
    free(reply->body);
}

void reply_add_header(struct reply *reply, const char *name, const char *value)
{
    must_append(&reply->headers, "%s: %s\r\n", name, value);
}

void reply_with_text(struct reply *reply, const char *type, char *text)
{
    free(reply->body);
    reply->status = REPLY_OK;
    reply->type = type;
    reply->body = text;
    reply->size = strlen(text);
}

bool reply_refuse(struct reply *reply, enum reply_status status, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *printable = text_printable(text);
    reply_with_text(reply, PLAIN_TEXT, must_format("%s\n", printable));
    reply->status = status;
    return false;
}

bool reply_with_error(struct reply *reply, enum reply_status status, struct error *error)
{
    reply_refuse(reply, status, "%.300s. %s", error->message, error->hint ?: "");
    error_free(error);
    return false;
}

void reply_with_stream(struct reply *reply, const char *type, struct error *(*write)(FILE *, void *), void *context)
{
    FILE *stream = open_memstream(&reply->body, &reply->size);
    struct error *error = stream ? write(stream, context) : NULL;
    bool is_whole = stream && !ferror(stream);
    if ((stream && fclose(stream) != 0) || !is_whole)
        error = error ?: error_from_errno(ENOMEM, "cannot make the answer");
    reply->status = REPLY_OK;
    reply->type = type;
    if (error)
        reply_with_error(reply, REPLY_FAILED, error);
}

static const char *type_of(const struct format *format)
{
    const char *ending = strrchr(format_ending(format), '.');
    if (strcmp(ending, ".svg") == 0)
        return "image/svg+xml";
    if (strcmp(ending, ".json") == 0)
        return "application/json";
    return strcmp(ending, ".folded") == 0 ? PLAIN_TEXT : "application/octet-stream";
}

void reply_with_profile(struct reply *reply, const struct profile *profile, const struct format *format,
                        const struct render_options *options)
{
    reply_with_stream(reply, type_of(format), render_job_write, &(struct render_job){profile, format, options});
    /* A flamegraph carries its own script and style. */
    reply->allowances = "script-src 'unsafe-inline'; style-src 'unsafe-inline'; ";
}

static const char *const reasons[] = {
    [REPLY_OK] = "OK",
    [REPLY_BAD_REQUEST] = "Bad Request",
    [REPLY_UNAUTHORIZED] = "Unauthorized",
    [REPLY_FORBIDDEN] = "Forbidden",
    [REPLY_NOT_FOUND] = "Not Found",
    [REPLY_WRONG_METHOD] = "Method Not Allowed",
    [REPLY_CONFLICT] = "Conflict",
    [REPLY_TOO_LARGE] = "Content Too Large",
    [REPLY_UPGRADE_REQUIRED] = "Upgrade Required",
    [REPLY_TOO_MANY] = "Too Many Requests",
    [REPLY_UNAVAILABLE] = "Service Unavailable",
    [REPLY_FAILED] = "Internal Server Error",
};

char *reply_head(const struct reply *reply)
{
    return must_format("HTTP/1.1 %d %s\r\n"
                       "Content-Type: %s\r\n"
                       "Content-Length: %zu\r\n"
                       "Connection: close\r\n"
                       "Cache-Control: no-store\r\n"
                       "X-Content-Type-Options: nosniff\r\n"
                       "Cross-Origin-Resource-Policy: same-origin\r\n"
                       "Referrer-Policy: same-origin\r\n"
                       "Content-Security-Policy: default-src 'none'; %sbase-uri 'none'; form-action 'none'; "
                       "frame-ancestors 'self'\r\n"
                       "%s\r\n",
                       reply->status, reasons[reply->status], reply->type, reply->size, reply->allowances ?: "",
                       reply->headers ?: "");
}
