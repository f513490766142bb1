#include "cmd/watch/server/reply.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define OWN_SCRIPT_AND_STYLE "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "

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

static const char *type_of(const struct format *format)
{
    const char *ending = strrchr(format_ending(format), '.');
    if (strcmp(ending, ".svg") == 0)
        return "image/svg+xml";
    if (strcmp(ending, ".html") == 0)
        return "text/html; charset=utf-8";
    if (strcmp(ending, ".json") == 0)
        return "application/json";
    return strcmp(ending, ".folded") == 0 ? PLAIN_TEXT : "application/octet-stream";
}

void reply_with_profile(struct reply *reply, const struct profile *profile, const struct format *format,
                        const struct render_options *options)
{
    FILE *stream = open_memstream(&reply->body, &reply->size);
    struct error *error = stream ? render_profile(profile, format, options, stream) : NULL;
    bool is_whole = stream && !ferror(stream);
    if ((stream && fclose(stream) != 0) || !is_whole)
        error = error ?: error_from_errno(ENOMEM, "cannot make the answer");
    reply->status = REPLY_OK;
    reply->type = type_of(format);
    if (error)
        reply_with_error(reply, REPLY_FAILED, error);
    /* A flamegraph and the viewer carry their own scripts and styles. */
    reply->allowances = options->is_live ? OWN_SCRIPT_AND_STYLE "connect-src 'self'; " : OWN_SCRIPT_AND_STYLE;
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
