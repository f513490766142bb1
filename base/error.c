#include "base/error.h"

#include <string.h>

#include "base/memory.h"

static struct error *error_with_message(char *message)
{
    struct error *error = must_zalloc(sizeof *error);
    error->message = message;
    return error;
}

struct error *error_new(const char *format, ...)
{
    return error_with_message(FORMAT_ARGUMENTS(format));
}

struct error *error_usage(const char *format, ...)
{
    struct error *error = error_with_message(FORMAT_ARGUMENTS(format));
    error->is_usage = true;
    return error;
}

struct error *error_from_errno(int code, const char *format, ...)
{
    AUTO_FREE char *what = FORMAT_ARGUMENTS(format);
    return error_context(error_of_errno(code), "%s", what);
}

struct error *error_of_errno(int code)
{
    struct error *error = error_with_message(must_strdup(strerror(code)));
    error->code = code;
    return error;
}

struct error *error_context(struct error *error, const char *format, ...)
{
    AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *cause = error->message;
    error->message = must_format("%s: %s", context, cause);
    return error;
}

struct error *error_hint(struct error *error, const char *format, ...)
{
    AUTO_FREE char *earlier = error->hint;
    error->hint = FORMAT_ARGUMENTS(format);
    return error;
}

void error_free(struct error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error->hint);
    free(error);
}
