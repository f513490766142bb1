#include "render/import/json_stream.h"

#include <errno.h>

/* Only a string can be this long. So any other token that ends further from the end of the buffer is whole. */
enum {
    TOKEN_MARGIN = 64
};

static void consume(struct input *input, size_t size)
{
    for (; size; size--)
        input->line_number += *input->unread.start++ == input->line_end;
}

/* The next byte that is not white space, or EOF. */
static struct error *peek(struct input *input, int *byte)
{
    for (;;) {
        consume(input, (size_t)(span_trim_start(input->unread).start - input->unread.start));
        if (span_size(input->unread) || input->is_at_end)
            break;
        TRY(input_read_more(input));
    }
    *byte = span_size(input->unread) ? (unsigned char)*input->unread.start : EOF;
    return NULL;
}

static struct error *cut_short(void)
{
    struct error *error = error_new("its JSON is cut short");
    error->code = ENODATA;
    return error_hint(error, "Copy or make the file again.");
}

static struct error *accept(struct input *input, char wanted, bool *is_there)
{
    int byte;
    TRY(peek(input, &byte));
    *is_there = byte == wanted;
    consume(input, *is_there);
    return byte == EOF ? cut_short() : NULL;
}

static struct error *expect(struct input *input, char wanted)
{
    bool is_there = false;
    TRY(accept(input, wanted, &is_there));
    return is_there ? NULL : error_new("line %zu: expected '%c' in its JSON", input->line_number + 1, wanted);
}

/* jansson reports a number, word, escape or character as invalid when the end of the buffer has cut it. */
static bool is_cut(const struct input *input, const json_error_t *fault)
{
    struct span rest = {input->unread.start + fault->position, input->unread.end};
    if (json_error_code(fault) == json_error_premature_end_of_input)
        return true;
    if (json_error_code(fault) == json_error_invalid_utf8)
        return span_size(rest) < 4 && !span_has(rest, '"');
    return !span_size(rest) && fault->position && !span_has(span_of("]}"), rest.start[-1]);
}

static struct error *read_value(struct input *input, size_t flags, json_t **value)
{
    for (;;) {
        json_error_t fault;
        size_t size = span_size(input->unread);
        *value = json_loadb(input->unread.start, size, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | flags, &fault);
        if (!*value && json_error_code(&fault) == json_error_numeric_overflow && !(flags & JSON_DECODE_INT_AS_REAL))
            return read_value(input, flags | JSON_DECODE_INT_AS_REAL, value);
        bool is_settled = input->is_at_end || (size_t)fault.position + TOKEN_MARGIN < size;
        if (is_settled && *value) {
            consume(input, (size_t)fault.position);
            return NULL;
        }
        if (is_settled && is_cut(input, &fault))
            return cut_short();
        if (is_settled)
            return error_new("line %zu: invalid JSON: %s", input->line_number + (size_t)fault.line, fault.text);
        json_decref(*value);
        *value = NULL;
        if (size > (size_t)INPUT_MAX_LINE_MB << 20)
            return error_new("line %zu: a JSON value is longer than %d MB, which is the limit", input->line_number + 1,
                             INPUT_MAX_LINE_MB);
        /* Doubling keeps the cost of parsing it again linear. */
        while (!input->is_at_end && span_size(input->unread) <= 2 * size)
            TRY(input_read_more(input));
    }
}

struct error *json_read_value(struct input *input, json_t **value)
{
    return read_value(input, JSON_DECODE_INT_AS_REAL, value);
}

struct error *json_read_exact_value(struct input *input, json_t **value)
{
    return read_value(input, JSON_ALLOW_NUL, value);
}

struct error *json_skip_value(struct input *input)
{
    json_auto_t *value = NULL;
    return json_read_value(input, &value);
}

struct error *json_read_object(struct input *input, json_member_reader *read_member, void *context)
{
    TRY(expect(input, '{'));
    for (bool is_first = true, is_over = false;; is_first = false) {
        TRY(accept(input, '}', &is_over));
        if (is_over)
            return NULL;
        if (!is_first)
            TRY(expect(input, ','));
        json_auto_t *key = NULL;
        TRY(json_read_value(input, &key));
        if (!json_is_string(key))
            return error_new("line %zu: invalid JSON: a key is not a string", input->line_number + 1);
        TRY(expect(input, ':'));
        TRY(read_member(input, json_string_value(key), context));
    }
}

static struct error *read_array(struct input *input, bool is_loose, json_item_reader *read_item, void *context)
{
    TRY(expect(input, '['));
    for (bool is_first = true, is_over = false;; is_first = false) {
        TRY(accept(input, ']', &is_over));
        if (is_over)
            return NULL;
        if (!is_first)
            TRY(expect(input, ','));
        if (is_loose)
            TRY(accept(input, ']', &is_over));
        if (is_over)
            return NULL;
        TRY(read_item(input, context));
    }
}

struct error *json_read_array(struct input *input, json_item_reader *read_item, void *context)
{
    return read_array(input, false, read_item, context);
}

struct error *json_read_loose_array(struct input *input, json_item_reader *read_item, void *context)
{
    return read_array(input, true, read_item, context);
}

struct error *json_read_end(struct input *input)
{
    int byte;
    TRY(peek(input, &byte));
    return byte == EOF ? NULL : error_new("line %zu: there is more after the end of its JSON", input->line_number + 1);
}

bool json_has_key(struct span head, const char *quoted)
{
    for (const char *found; (found = span_find(head, quoted));) {
        head.start = found + strlen(quoted);
        if (span_starts_with(span_trim_start(head), ":"))
            return true;
    }
    return false;
}
