/* Walks the outer objects and arrays of a JSON text as it arrives, and has jansson parse each small value in them.
 * jansson's tree of a whole profile would take twenty times the file's size.
 * An error's code is ENODATA if the text is only cut short. */
#pragma once

#include <jansson.h>

#include "render/import/input.h"

/* Each of these must consume one value. */
typedef struct error *json_member_reader(struct input *input, const char *key, void *context);
typedef struct error *json_item_reader(struct input *input, void *context);

MUST_CHECK struct error *json_read_object(struct input *input, json_member_reader *read_member, void *context);
MUST_CHECK struct error *json_read_array(struct input *input, json_item_reader *read_item, void *context);

/* The same, but a comma may follow the last item. */
MUST_CHECK struct error *json_read_loose_array(struct input *input, json_item_reader *read_item, void *context);

/* The caller releases the value. All numbers in it are reals. */
MUST_CHECK struct error *json_read_value(struct input *input, json_t **value);
MUST_CHECK struct error *json_skip_value(struct input *input);

/* Likewise, but integers stay integers unless one of them is too large, and a string may have a NUL. */
MUST_CHECK struct error *json_read_exact_value(struct input *input, json_t **value);

/* Fails if anything but white space is left. */
MUST_CHECK struct error *json_read_end(struct input *input);

/* The string that an object has under that key; or "" if it has anything else there, or is NULL. */
static inline const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

/* Whether the start of a text has that key, at any depth. */
bool json_has_key(struct span head, const char *quoted);
