/* Turns a command that was typed as one argument into the words to run. */
#pragma once

#include <wordexp.h>

#include "base/error.h"

/* All zeros is none. */
struct shell_words {
    char *const *words; /* Ends with NULL. */
    wordexp_t expansion;
    char *shell[4];
};

/* Quotes, variables and globs are expanded here, so that no shell is measured with the command. One that needs more,
 * such as a pipe, is given to sh. `line` must outlive `words`, which must not move. */
MUST_CHECK struct error *shell_words_init(struct shell_words *words, const char *line);
void shell_words_deinit(struct shell_words *words);
