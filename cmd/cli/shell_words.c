#include "cmd/cli/shell_words.h"

#include <string.h>

static bool starts_with_assignment(const char *word)
{
    size_t length = strcspn(word, "=/");
    return length && word[length] == '=';
}

struct error *shell_words_init(struct shell_words *words, const char *line)
{
    *words = (struct shell_words){.shell = {"sh", "-c", (char *)line}};
    int result = wordexp(line, &words->expansion, WRDE_NOCMD);
    if (result == WRDE_SYNTAX)
        return error_hint(error_usage("cannot split '%s' into words", line), "Check that its quotes are closed.");
    if (result == 0 && !words->expansion.we_wordc)
        return error_usage("the command is empty");
    words->words =
        result == 0 && !starts_with_assignment(words->expansion.we_wordv[0]) ? words->expansion.we_wordv : words->shell;
    return NULL;
}

void shell_words_deinit(struct shell_words *words)
{
    wordfree(&words->expansion);
}
