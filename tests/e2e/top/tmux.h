/* A shell in a real terminal: a tmux server of the test's own, which ends with the test. */
#pragma once

#include "support/cli.h"

/* Skips the test without tmux. Returns at the prompt, which is "ready$". The terminal is 100 by 30. */
void tmux_start(void);

/* Returns what it printed. */
#define tmux(...) tmux_run(ARGV(__VA_ARGS__))
const char *tmux_run(const char *const *words);

#define press(...) tmux("send-keys", __VA_ARGS__)
void type_command(const char *line);

/* These take an extended regular expression, in which ^ and $ match at each line. */
bool text_matches(const char *text, const char *pattern);
#define assert_matches(text, pattern) cr_assert(text_matches(text, pattern), "no /%s/ in:\n%s", pattern, text)

/* They wait until the screen matches, or no longer does, and return it. */
const char *await_screen(const char *pattern);
const char *await_screen_without(const char *pattern);
