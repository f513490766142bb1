/* Everything that perfspy tells the user. Text is made printable here, so it may come from the target. */
#pragma once

#include "cmd/cli/option_values.h"
#include "render/report/json_values.h"

struct message_settings {
    bool quiet, json;
};

/* These have --help too. The plain one lacks --json. */
OPTION_TABLE(message_options, struct message_settings);
OPTION_TABLE(plain_message_options, struct message_settings);

/* A line on stderr, after "perfspy: ". */
void message_print(const char *format, ...) PRINTF_LIKE(1);

/* An indented line on stderr, which belongs to the message before it. */
void message_detail(const char *format, ...) PRINTF_LIKE(1);

/* Prints the error and its hint on stderr, and frees it. Accepts NULL, and returns whether there was an error. */
bool message_error(struct error *error);

/* Prints the value on stdout, and frees it. */
void message_json(json_t *value);

/* The same on one line. */
void message_json_line(json_t *value);

/* Prints the profile's notes on stderr. */
void message_notes(const struct profile *profile);

/* The same, but for those that differ only in their figures from one that is in `told`. */
void message_new_notes(struct map *told, const struct profile *profile);
