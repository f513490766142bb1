#include "render/import/input.h"

#include "base/memory.h"

enum {
    READ_SIZE = 256 << 10,                /* Small enough to be still in the CPU's cache when it is parsed. */
    MAX_DECODED_SIZE = READ_SIZE / 2 * 3, /* Two bytes of UTF-16 are at most three of UTF-8. */
};

static struct error *read_bytes(struct input *input, char *bytes, size_t wanted, size_t *size)
{
    TRY(source_read(input->source, bytes, wanted, size));
    input->is_at_end = *size < wanted;
    return NULL;
}

static char *append_utf8(char *text, uint32_t code_point)
{
    static const uint8_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *text++ = (char)(first_bits[more] | code_point >> (6 * more));
    while (more--)
        *text++ = (char)(0x80 | (code_point >> (6 * more) & 0x3f));
    return text;
}

static uint32_t unit_at(const struct input *input, size_t offset)
{
    const uint8_t *bytes = (const uint8_t *)input->undecoded + offset;
    return input->encoding == ENCODING_UTF16_LE ? bytes[1] << 8 | bytes[0] : bytes[0] << 8 | bytes[1];
}

/* Unlike iconv, this lets half a surrogate pair through, to be shown as the invalid bytes that it is. */
static char *decode_utf16(struct input *input, char *text)
{
    size_t offset = 0, size = input->undecoded_size;
    for (; offset + 2 <= size; offset += 2) {
        uint32_t code_point = unit_at(input, offset);
        bool is_high = (code_point & 0xfc00) == 0xd800;
        if (is_high && offset + 4 > size && !input->is_at_end)
            break;
        if (is_high && offset + 4 <= size && (unit_at(input, offset + 2) & 0xfc00) == 0xdc00) {
            offset += 2;
            code_point = 0x10000 + ((code_point & 0x3ff) << 10 | (unit_at(input, offset) & 0x3ff));
        }
        text = append_utf8(text, code_point);
    }
    input->undecoded_size -= offset;
    memmove(input->undecoded, input->undecoded + offset, input->undecoded_size);
    return text;
}

struct error *input_read_more(struct input *input)
{
    if (input->is_at_end)
        return NULL;
    size_t kept = span_size(input->unread), size = 0;
    if (input->unread.start != input->buffer)
        memmove(input->buffer, input->unread.start, kept);
    if (kept + MAX_DECODED_SIZE > input->capacity) {
        input->capacity = 2 * kept + MAX_DECODED_SIZE;
        input->buffer = must_realloc(input->buffer, input->capacity, 1);
    }
    char *end = input->buffer + kept;
    input->unread = (struct span){input->buffer, end};
    if (input->encoding == ENCODING_BYTES) {
        TRY(read_bytes(input, end, READ_SIZE, &size));
        input->unread.end += size;
    } else {
        TRY(read_bytes(input, input->undecoded + input->undecoded_size, READ_SIZE - input->undecoded_size, &size));
        input->undecoded_size += size;
        input->unread.end = decode_utf16(input, end);
    }
    return NULL;
}

struct error *input_open(struct input *input, const char *path)
{
    *input = (struct input){.buffer = must_alloc(MAX_DECODED_SIZE), .capacity = MAX_DECODED_SIZE, .line_end = '\n'};
    input->unread = (struct span){input->buffer, input->buffer};
    TRY(source_open(path, &input->source));
    return input_read_more(input);
}

void input_close(struct input *input)
{
    source_close(input->source);
    free(input->buffer);
    free(input->undecoded);
}

struct error *input_read_all(struct input *input, size_t limit_mb)
{
    while (!input->is_at_end) {
        TRY(input_read_more(input));
        if (span_size(input->unread) > limit_mb << 20)
            return error_new("it is larger than %zu MB, which is the limit for its format", limit_mb);
    }
    return NULL;
}

/* Without a byte order mark, UTF-16 shows in the zero halves of its ASCII characters. */
static enum encoding find_encoding(struct span head)
{
    if (span_starts_with(head, "\xff\xfe"))
        return ENCODING_UTF16_LE;
    if (span_starts_with(head, "\xfe\xff"))
        return ENCODING_UTF16_BE;
    size_t zeros[2] = {0}, size = span_size(head) < 1024 ? span_size(head) : 1024;
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += !head.start[i];
    if (zeros[1] > size / 4 && zeros[0] <= size / 16)
        return ENCODING_UTF16_LE;
    return zeros[0] > size / 4 && zeros[1] <= size / 16 ? ENCODING_UTF16_BE : ENCODING_BYTES;
}

static void drop_byte_order_mark(struct span *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    while (span_starts_with(*text, mark))
        text->start += strlen(mark);
}

void input_begin_text(struct input *input)
{
    input->encoding = find_encoding(input->unread);
    if (input->encoding != ENCODING_BYTES) {
        input->undecoded_size = span_size(input->unread);
        input->undecoded = memcpy(must_alloc(READ_SIZE), input->unread.start, input->undecoded_size);
        input->unread.end = decode_utf16(input, input->buffer);
    }
    drop_byte_order_mark(&input->unread);
    if (!span_has(input->unread, '\n') && span_has(input->unread, '\r'))
        input->line_end = '\r';
}

struct error *input_read_line(struct input *input, struct span *line)
{
    const char *end;
    for (size_t searched = 0;;) {
        size_t size = span_size(input->unread);
        end = memchr(input->unread.start + searched, input->line_end, size - searched);
        if ((end ? (size_t)(end - input->unread.start) : size) > (size_t)INPUT_MAX_LINE_MB << 20)
            return error_new("line %zu is longer than %d MB, which is the limit", input->line_number + 1,
                             INPUT_MAX_LINE_MB);
        if (end || input->is_at_end)
            break;
        searched = size;
        TRY(input_read_more(input));
    }
    if (!end && !span_size(input->unread)) {
        *line = (struct span){0};
        return NULL;
    }
    *line = (struct span){input->unread.start, end ?: input->unread.end};
    input->unread.start = end ? end + 1 : input->unread.end;
    input->line_number++;
    /* Files that were joined have marks in the middle, and DOS ends a file with a Ctrl-Z. */
    drop_byte_order_mark(line);
    line->end -= !end && span_ends_with(*line, "\x1a");
    *line = span_trim_end(*line);
    return NULL;
}
