#include <stdio.h>

#include "service.h"

enum {
    MAX_DEPTH = 4,
    CHILDREN = 3,
    SENTENCE_WORDS = 6
};

uint32_t random_below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(*seed >> 33) % limit;
}

const char *random_word(uint64_t *seed)
{
    static const char *const words[] = {"Anchor",  "barley",  "Copper",  "delta",   "ember",   "Fjord",
                                        "granite", "harbour", "Island",  "juniper", "kestrel", "Lantern",
                                        "meadow",  "nectar",  "Orchard", "pebble"};
    return words[random_below(seed, sizeof words / sizeof *words)];
}

static void append(struct text *text, const char *piece)
{
    while (*piece && text->length < MAX_TEXT - 1)
        text->bytes[text->length++] = *piece++;
    text->bytes[text->length] = '\0';
}

static void write_sentence(uint64_t *seed, struct text *json)
{
    append(json, "\"");
    for (int i = 0; i < SENTENCE_WORDS; i++) {
        append(json, random_word(seed));
        append(json, " ");
    }
    append(json, "\"");
}

static void write_price(uint64_t *seed, struct text *json)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%.2f", random_below(seed, 100000) / 100.0);
    append(json, digits);
}

static void write_section(uint64_t *seed, struct text *json, int depth)
{
    append(json, "{\"title\":");
    write_sentence(seed, json);
    append(json, ",\"price\":");
    write_price(seed, json);
    append(json, ",\"sections\":[");
    for (int i = 0; depth < MAX_DEPTH && i < CHILDREN; i++) {
        append(json, i ? "," : "");
        write_section(seed, json, depth + 1);
    }
    append(json, "]}");
}

void compose_document(uint64_t *seed, struct text *json)
{
    json->length = 0;
    write_section(seed, json, 1);
}
