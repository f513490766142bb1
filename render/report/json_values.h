/* Builds the JSON of results, as trees of jansson values. Each call returns a new value, and takes over those given. */
#pragma once

#include <jansson.h>

#include "profile/names/frame_names.h"

struct json_member {
    const char *key;
    json_t *value; /* NULL leaves the member out. */
};

/* An object with these members in this order, as in JSON_OBJECT_OF({"pid", json_integer(pid)}, {"name", name}). */
#define JSON_OBJECT_OF(...) json_of_members((const struct json_member[]){__VA_ARGS__, {0}})

/* An array with the last argument's value for each of the first `limit` items of an ARRAY. `item` points to each. */
#define JSON_ARRAY_OF(item, array, limit, ...) \
    ({ \
        json_t *item##_values = json_array(); \
        ARRAY_EACH(item, array) { \
            if (json_array_size(item##_values) != (limit)) \
                json_array_append_new(item##_values, __VA_ARGS__); \
        } \
        item##_values; \
    })

/* `members` ends with a NULL key. */
json_t *json_of_members(const struct json_member *members);

/* A string for any bytes, spelled as by text_printable(); null for NULL. */
json_t *json_of_text(const char *bytes);

/* A string of the profile. The second gives null for the empty one. */
json_t *json_of_string(const struct profile *profile, uint32_t string);
json_t *json_of_optional_string(const struct profile *profile, uint32_t string);

json_t *json_of_count(uint64_t count);

/* Null for 0, which stands for "not known". */
json_t *json_of_optional_count(uint64_t count);

/* Null if it is not finite. */
json_t *json_of_real(double number);

/* The time in milliseconds. */
json_t *json_of_ms(uint64_t ns);

/* The names of its frames, from the root. */
json_t *json_of_stack(const struct frame_names *names, uint32_t stack, const struct view_options *options);

json_t *json_of_notes(const struct profile *profile);

/* Writes the value with the digits that all results have, and frees it. `flags` are jansson's. */
void json_write_value(FILE *stream, json_t *value, size_t flags);
