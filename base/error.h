/* Errors that say what failed, why, and what to do next. A function returns NULL for success. */
#pragma once

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns the error of `call`, if there is one, from the enclosing function. */
#define TRY(call) \
    do { \
        struct error *try_error = (call); \
        if (try_error) \
            return try_error; \
    } while (0)

struct error {
    char *message;
    char *hint;    /* What the user can do about it, as whole sentences; or NULL. */
    int code;      /* The errno behind it, or 0. */
    bool is_usage; /* The command line was wrong, rather than the world. */
};

#define RETURNS_ERROR MUST_CHECK __attribute__((returns_nonnull))

RETURNS_ERROR struct error *error_new(const char *format, ...) PRINTF_LIKE(1);
RETURNS_ERROR struct error *error_usage(const char *format, ...) PRINTF_LIKE(1);

/* The message is followed by ": " and the description of `code`. */
RETURNS_ERROR struct error *error_from_errno(int code, const char *format, ...) PRINTF_LIKE(2);

/* With no more than the description of `code`, for error_context() to add to. */
RETURNS_ERROR struct error *error_of_errno(int code);

/* Puts the text and ": " before the message. Returns `error`. */
RETURNS_ERROR struct error *error_context(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Sets the hint, replacing an earlier one. Returns `error`. */
RETURNS_ERROR struct error *error_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Accepts NULL. */
void error_free(struct error *error);
