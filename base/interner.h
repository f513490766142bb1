/* Keeps one copy of each distinct run of bytes, and numbers them from 0 in order of arrival.
 * All zeros is an empty interner. */
#pragma once

#include <stdbool.h>

#include "base/array.h"

struct interned {
    const char *bytes; /* Aligned to 8, followed by a NUL, and at one address until the interner is released. */
    uint32_t size;
};

struct interner {
    ARRAY(struct interned) entries;
    struct interner_slot *slots;
    size_t slot_count;
    ARRAY(char *) blocks;
    char *free_space;
    size_t free_size;
    size_t blocks_size; /* The total size of `blocks`. */
};

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size);
uint32_t interner_add_text(struct interner *interner, const char *text);

/* Starts to fetch from memory what adding these bytes will need. */
void interner_prefetch(const struct interner *interner, const void *bytes, size_t size);

bool interner_find(const struct interner *interner, const void *bytes, size_t size, uint32_t *id);
void interner_deinit(struct interner *interner);

/* The memory that it takes, in bytes. */
size_t interner_size(const struct interner *interner);

static inline const void *interner_get(const struct interner *interner, uint32_t id)
{
    return interner->entries.items[id].bytes;
}

/* The interner's own copy of a text, or NULL for NULL. */
static inline const char *interner_keep(struct interner *interner, const char *text)
{
    return text ? interner_get(interner, interner_add_text(interner, text)) : NULL;
}

static inline uint32_t interner_count(const struct interner *interner)
{
    return (uint32_t)interner->entries.count;
}
