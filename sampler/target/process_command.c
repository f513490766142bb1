#include "sampler/target/process_command.h"

#include <argz.h>
#include <fcntl.h>
#include <string.h>

#include "base/command_line.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

#define TITLE_MARKS " \t\n:="

/* Whether a first word with a space in it is a program's path, and not a title that the process wrote over it. */
static bool is_program(pid_t pid, const char *word)
{
    AUTO_FREE char *program = proc_read_binary_path(pid);
    if (program && strcmp(word, path_basename(program)) == 0)
        return true;
    AUTO_CLOSE int fd = file_open(O_PATH, "/proc/%d/%s/%s", pid, *word == '/' ? "root" : "cwd", word);
    return fd >= 0;
}

static char **title_words(const char *title)
{
    AUTO_FREE char *line = command_line_of_title(title);
    char *rest = line;
    char *words[4] = {0};
    for (size_t i = 0; i + 1 < COUNT_OF(words); i++)
        words[i] = strsep(&rest, " ");
    return command_line_words(words, true);
}

char **process_command_words(pid_t pid)
{
    size_t size = 0;
    AUTO_FREE char *text = file_read(&size, "/proc/%d/cmdline", pid);
    if (!size || !*text)
        return NULL;
    if (strpbrk(text, TITLE_MARKS) && !is_program(pid, text))
        return title_words(text);
    /* A title may be padded with NULs, or lack the last. */
    while (!text[size - 1])
        size--;
    AUTO_FREE char **words = must_realloc(NULL, argz_count(text, size + 1) + 1, sizeof *words);
    argz_extract(text, size + 1, words);
    return command_line_words(words, false);
}

char *process_command(pid_t pid, bool is_whole)
{
    if (is_whole)
        return proc_read_command(pid);
    AUTO_FREE char **words = process_command_words(pid);
    if (words)
        return command_line_text(words, true);
    struct proc_stat stat;
    return proc_read_stat(pid, &stat) ? command_line_of_title(stat.name) : NULL;
}

void process_command_trim_name(pid_t pid, char *name)
{
    if (!strpbrk(name, TITLE_MARKS))
        return;
    AUTO_FREE char *title = file_read(NULL, "/proc/%d/cmdline", pid);
    size_t length = strcspn(name, TITLE_MARKS);
    if (length && title && text_starts_with(title, name) && !is_program(pid, title))
        name[length] = '\0';
    /* The title may have changed since, but an option still shows what the name is. */
    for (char *dash = name; (dash = strstr(dash, " -")); dash++)
        if (dash[2] && dash[2] != ' ')
            name[length] = '\0';
}
