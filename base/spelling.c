#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_LENGTH = 40,
    MIN_PREFIX = 3
};

/* Insertions, deletions, replacements and swaps of neighbours, regardless of case. */
static size_t count_edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t edits[MAX_LENGTH + 1][MAX_LENGTH + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                edits[i][j] = i + j;
                continue;
            }
            bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            edits[i][j] = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1, edits[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                edits[i][j] = MIN(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    }
    return edits[a_length][b_length];
}

void spelling_consider(struct spelling *spelling, const char *word)
{
    size_t typed_length = strlen(spelling->typed), length = strlen(word);
    if (typed_length > MAX_LENGTH || length > MAX_LENGTH)
        return;
    size_t distance = count_edits(spelling->typed, typed_length, word, length);
    bool is_prefix = typed_length >= MIN_PREFIX && strncmp(word, spelling->typed, typed_length) == 0;
    if ((is_prefix || distance <= MAX(typed_length, length) / 3) &&
        (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = word;
        spelling->distance = distance;
    }
}
