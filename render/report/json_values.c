#include "render/report/json_values.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

json_t *json_of_members(const struct json_member *members)
{
    json_t *object = json_object();
    for (; members->key; members++)
        if (members->value)
            json_object_set_new(object, members->key, members->value);
    return object;
}

json_t *json_of_text(const char *bytes)
{
    AUTO_FREE char *printable = bytes ? text_printable(bytes) : NULL;
    return printable ? json_string(printable) : json_null();
}

json_t *json_of_string(const struct profile *profile, uint32_t string)
{
    return json_of_text(profile_string(profile, string));
}

json_t *json_of_optional_string(const struct profile *profile, uint32_t string)
{
    return string == STRING_EMPTY ? json_null() : json_of_string(profile, string);
}

json_t *json_of_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}

json_t *json_of_optional_count(uint64_t count)
{
    return count ? json_of_count(count) : json_null();
}

json_t *json_of_real(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *json_of_ms(uint64_t ns)
{
    return json_real(ms_from_ns(ns));
}

json_t *json_of_stack(const struct frame_names *names, uint32_t stack, const struct view_options *options)
{
    const struct stack_node *nodes = names->profile->stacks.items;
    json_t *frames = json_array();
    for (; stack != STACK_EMPTY; stack = nodes[stack].caller) {
        AUTO_FREE char *text = frame_names_text(names, nodes[stack].frame, options);
        json_array_insert_new(frames, 0, json_string(text));
    }
    return frames;
}

json_t *json_of_notes(const struct profile *profile)
{
    return JSON_ARRAY_OF(note, &profile->notes, SIZE_MAX, json_of_string(profile, *note));
}

void json_write_value(FILE *stream, json_t *value, size_t flags)
{
    json_dumpf(value, stream, flags | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    json_decref(value);
}
