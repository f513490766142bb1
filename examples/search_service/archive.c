#include "service.h"

enum {
    WINDOW = 127,
    MIN_MATCH = 4,
    MAX_MATCH = 255,
    MATCH_FLAG = 0x80
};

struct match {
    size_t distance, length;
};

static size_t match_length(const char *earlier, const char *here)
{
    size_t length = 0;
    while (length < MAX_MATCH && here[length] && earlier[length] == here[length])
        length++;
    return length;
}

static struct match find_match(const struct text *text, size_t position)
{
    struct match best = {0};
    for (size_t distance = 1; distance <= WINDOW && distance <= position; distance++) {
        size_t length = match_length(&text->bytes[position - distance], &text->bytes[position]);
        if (length > best.length)
            best = (struct match){distance, length};
    }
    return best;
}

/* The text is ASCII, so a byte's top bit is free to mark a match. */
static size_t compress(const struct text *text, uint8_t *packed)
{
    size_t size = 0;
    for (size_t position = 0; position < text->length;) {
        struct match match = find_match(text, position);
        if (match.length < MIN_MATCH) {
            packed[size++] = (uint8_t)text->bytes[position++];
        } else {
            packed[size++] = (uint8_t)(MATCH_FLAG | match.distance);
            packed[size++] = (uint8_t)match.length;
            position += match.length;
        }
    }
    return size;
}

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

uint32_t archive_document(const struct text *json)
{
    uint8_t packed[MAX_TEXT];
    return checksum(packed, compress(json, packed));
}
