/* A toy search service, for scripts/demo to profile. It ingests JSON documents, searches them and archives them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    MAX_TEXT = 1 << 14,
    DOCUMENT_COUNT = 512,
    TERM_COUNT = 256
};

struct text {
    char bytes[MAX_TEXT];
    size_t length;
};

/* How often each term occurs in each document. Words that hash alike are one term. */
struct index {
    uint16_t counts[TERM_COUNT][DOCUMENT_COUNT];
};

/* client.c: makes up requests. */
uint32_t random_below(uint64_t *seed, uint32_t limit);
const char *random_word(uint64_t *seed);
void compose_document(uint64_t *seed, struct text *json);

/* index.c: adds the words of a well-formed document, and finds the document that best matches some words. */
void index_document(struct index *index, int document, const char *json);
int search_index(const struct index *index, const char *const *words, int word_count);

/* archive.c: returns the checksum of the compressed text. */
uint32_t archive_document(const struct text *json);
