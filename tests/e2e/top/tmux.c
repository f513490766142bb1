#include "tmux.h"

#include <regex.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

#define PATIENCE_NS (30 * NS_PER_S)
#define POLL_US 5000
#define TMUX "tmux", "-u", "-f", "/dev/null", "-S", scratch_path("tmux")

const char *tmux_run(const char *const *words)
{
    return command_run(command_join(ARGV(TMUX, "-N"), words));
}

void tmux_start(void)
{
    require_program("tmux");
    setenv("LC_ALL", "C.UTF-8", true);
    /* In the foreground it is our child, and so cannot outlive us. */
    process_start(ARGV(TMUX, "-D"));
    for (uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS; run(TMUX, "-N", "show-options", "-s").status != 0;)
        cr_assert_lt(clock_now_ns(), deadline_ns, "tmux did not start");
    tmux("new-session", "-d", "-x", "100", "-y", "30", "env", "PS1=ready$ ", "HISTFILE=", "bash", "--norc",
         "--noediting");
    await_screen("^ready\\$");
}

void type_command(const char *line)
{
    tmux("send-keys", "-l", line, ";", "send-keys", "Enter");
}

bool text_matches(const char *text, const char *pattern)
{
    regex_t regex;
    cr_assert_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0, "bad pattern %s", pattern);
    bool is_match = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return is_match;
}

static const char *await_match(const char *pattern, bool is_wanted)
{
    for (uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;; usleep(POLL_US)) {
        const char *screen = tmux("capture-pane", "-p");
        if (text_matches(screen, pattern) == is_wanted)
            return screen;
        cr_assert_lt(clock_now_ns(), deadline_ns, "%s /%s/:\n%s", is_wanted ? "never" : "always", pattern, screen);
    }
}

const char *await_screen(const char *pattern)
{
    return await_match(pattern, true);
}

const char *await_screen_without(const char *pattern)
{
    return await_match(pattern, false);
}
