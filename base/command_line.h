/* Decides how much of a command line goes into outputs. Arguments can hold passwords, and profiles get passed around,
 * so unless `is_whole` only the program and its script or module are kept:
 *
 *   python3 -u app.py --password x     python3 app.py
 *   python3 -m http.server 8000        python3 -m http.server
 *   sh -c 'TOKEN=x ./app --fast'       sh -c ./app
 */
#pragma once

#include <stdbool.h>

/* The words that are kept. Both lists end with NULL. One free() releases the result. */
char **command_line_words(char *const *words, bool is_whole);

/* The same, joined by spaces. The caller frees it. */
char *command_line_text(char *const *words, bool is_whole);

/* What is kept of a line whose words are told apart only by spaces, such as the title that a process gave itself.
 * The caller frees it. */
char *command_line_of_title(const char *title);
