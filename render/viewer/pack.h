/* The data of a viewer's page: facts as JSON, texts, and tables of numbers. script/data/pack.ts reads it.
 *
 * It is base64 of gzip of: the JSON and a newline; each text and a newline; and each column of each table. A column is
 * stored byte by byte, all the lowest first, as that compresses to a fraction. Whole numbers below 2^32 take as many
 * bytes as the greatest needs, and any others are doubles. The page and its script are one file, so the layout is free
 * to change. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"
#include "base/interner.h"

struct pack_table {
    const char *name;
    const char *const *columns; /* Ends with NULL. */
    ARRAY(double) cells;        /* Row after row. */
    uint32_t row_count;
};

struct pack {
    json_t *facts;
    struct interner texts;
    ARRAY(struct pack_table *) tables;
};

void pack_init(struct pack *pack);
void pack_deinit(struct pack *pack);

/* Makes any bytes printable, and returns their number among the texts. The empty text is 0. */
uint32_t pack_text(struct pack *pack, const char *bytes);

/* Adds a table with these columns, whose names are literals. It lasts as long as the pack. */
#define PACK_TABLE(pack, name, ...) \
    ({ \
        static const char *const column_names[] = {__VA_ARGS__, NULL}; \
        pack_add_table(pack, name, column_names); \
    })

/* Adds a row with a number for each column, and returns its index. */
#define PACK_ROW(table, ...) pack_add_row(table, (const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}))

struct pack_table *pack_add_table(struct pack *pack, const char *name, const char *const *columns);
uint32_t pack_add_row(struct pack_table *table, const double *cells, size_t size);

MUST_CHECK struct error *pack_write(struct pack *pack, FILE *stream);
