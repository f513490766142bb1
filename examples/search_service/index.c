#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "service.h"

struct parser {
    const char *next;
    struct index *index;
    int document;
};

struct hit {
    double score;
    int document;
};

static uint32_t hash_word(const char *word, size_t length)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = hash * 31 + (uint32_t)tolower((unsigned char)word[i]);
    return hash % TERM_COUNT;
}

static void index_term(struct parser *parser, uint32_t term)
{
    parser->index->counts[term][parser->document]++;
}

static void parse_string(struct parser *parser)
{
    for (parser->next++; *parser->next != '"'; parser->next += *parser->next == ' ') {
        size_t length = strcspn(parser->next, " \"");
        index_term(parser, hash_word(parser->next, length));
        parser->next += length;
    }
    parser->next++;
}

static void parse_number(struct parser *parser)
{
    char *end;
    index_term(parser, (uint32_t)strtod(parser->next, &end) % TERM_COUNT);
    parser->next = end;
}

static void parse_value(struct parser *parser);

static void parse_array(struct parser *parser)
{
    for (parser->next++; *parser->next != ']'; parser->next += *parser->next == ',')
        parse_value(parser);
    parser->next++;
}

static void parse_object(struct parser *parser)
{
    for (parser->next++; *parser->next != '}'; parser->next += *parser->next == ',') {
        parse_string(parser);
        parser->next++;
        parse_value(parser);
    }
    parser->next++;
}

static void parse_value(struct parser *parser)
{
    if (*parser->next == '{')
        parse_object(parser);
    else if (*parser->next == '[')
        parse_array(parser);
    else if (*parser->next == '"')
        parse_string(parser);
    else
        parse_number(parser);
}

static void forget_document(struct index *index, int document)
{
    for (int term = 0; term < TERM_COUNT; term++)
        index->counts[term][document] = 0;
}

void index_document(struct index *index, int document, const char *json)
{
    forget_document(index, document);
    parse_value(&(struct parser){.next = json, .index = index, .document = document});
}

static double term_rarity(const uint16_t *counts)
{
    int documents = 1;
    for (int i = 0; i < DOCUMENT_COUNT; i++)
        documents += counts[i] != 0;
    return log(1 + (double)DOCUMENT_COUNT / documents);
}

static void score_documents(const uint16_t *counts, struct hit *hits)
{
    double rarity = term_rarity(counts);
    for (int i = 0; i < DOCUMENT_COUNT; i++)
        hits[i].score += rarity * log(1 + counts[i]);
}

static int compare_hits(const void *a, const void *b)
{
    const struct hit *first = a, *second = b;
    return (first->score < second->score) - (first->score > second->score);
}

static void rank_hits(struct hit *hits)
{
    qsort(hits, DOCUMENT_COUNT, sizeof *hits, compare_hits);
}

int search_index(const struct index *index, const char *const *words, int word_count)
{
    struct hit hits[DOCUMENT_COUNT];
    for (int i = 0; i < DOCUMENT_COUNT; i++)
        hits[i] = (struct hit){.document = i};
    for (int i = 0; i < word_count; i++)
        score_documents(index->counts[hash_word(words[i], strlen(words[i]))], hits);
    rank_hits(hits);
    return hits[0].document;
}
