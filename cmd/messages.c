#include "cmd/messages.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

__attribute__((format(printf, 3, 0))) static void print_line(FILE *stream, const char *prefix, const char *format,
                                                             va_list arguments)
{
    AUTO_FREE char *text = must_vformat(format, arguments);
    AUTO_FREE char *printable = text_printable(text);
    fprintf(stream, "%s%s\n", prefix, printable);
}

void message_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "perfspy: ", format, arguments);
    va_end(arguments);
}

void message_detail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "  ", format, arguments);
    va_end(arguments);
}

void message_line(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stream, "", format, arguments);
    va_end(arguments);
}

void message_error(struct error *error)
{
    message_print("%s", error->message);
    for (char *rest = error->hint; rest;)
        message_detail("%s", strsep(&rest, "\n"));
    error_free(error);
}

json_t *message_json_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    AUTO_FREE char *printable = text_printable(bytes);
    return json_string(printable);
}

void message_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putchar('\n');
    fflush(stdout);
    json_decref(value);
}
