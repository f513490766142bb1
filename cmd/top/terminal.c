#include "cmd/top/terminal.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    ESCAPE_DELAY_MS = 25
};

static bool can_place_cursor(void)
{
    int problem;
    if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &problem) != OK)
        return false;
    bool can = cursor_address != NULL;
    del_curterm(cur_term);
    return can;
}

bool terminal_init(struct terminal *terminal)
{
    *terminal = (struct terminal){.wake_fd = -1};
    if (!can_place_cursor())
        return false;
    terminal->input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (terminal->input)
        terminal->wake_fd = epoll_create1(EPOLL_CLOEXEC);
    if (terminal->wake_fd < 0)
        terminal_deinit(terminal);
    return terminal->wake_fd >= 0;
}

void terminal_deinit(struct terminal *terminal)
{
    terminal_give_back(terminal);
    if (terminal->curses)
        delscreen(terminal->curses);
    if (terminal->input && terminal->input != stdin)
        fclose(terminal->input);
    close_pointee(&terminal->wake_fd);
    *terminal = (struct terminal){.wake_fd = -1};
}

static void do_nothing(int number)
{
    (void)number;
}

/* Signals reach us through a descriptor. ncurses takes over those that it finds without a handler, and would then throw
 * away a Ctrl-Z that came while it drew. */
static SCREEN *start_without_handlers(FILE *input)
{
    static const int numbers[] = {SIGTSTP, SIGINT, SIGTERM, SIGWINCH};
    struct sigaction decoy = {.sa_handler = do_nothing}, earlier[COUNT_OF(numbers)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &decoy, &earlier[i]);
    SCREEN *curses = newterm(NULL, stdout, input);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &earlier[i], NULL);
    return curses;
}

static bool start(struct terminal *terminal)
{
    terminal->curses = start_without_handlers(terminal->input);
    if (!terminal->curses)
        return false;
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    typeahead(-1);
    const char *no_colour = getenv("NO_COLOR");
    terminal->has_colours =
        !(no_colour && *no_colour) && has_colors() && start_color() == OK && use_default_colors() == OK;
    curs_set(0);
    return true;
}

static bool is_in_background(const struct terminal *terminal)
{
    pid_t foreground = tcgetpgrp(fileno(terminal->input));
    return foreground > 0 && foreground != getpgrp();
}

bool terminal_take(struct terminal *terminal)
{
    if (!terminal->is_ours) {
        if (is_in_background(terminal) || (!terminal->curses && !start(terminal)))
            return false;
        epoll_ctl(terminal->wake_fd, EPOLL_CTL_ADD, fileno(terminal->input), &(struct epoll_event){.events = EPOLLIN});
        terminal->is_ours = true;
        refresh();
    }
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, true);
    }
    terminal->width = (size_t)getmaxx(stdscr);
    return true;
}

void terminal_give_back(struct terminal *terminal)
{
    if (!terminal->is_ours)
        return;
    epoll_ctl(terminal->wake_fd, EPOLL_CTL_DEL, fileno(terminal->input), NULL);
    endwin();
    terminal->is_ours = false;
}

bool terminal_is_closed(const struct terminal *terminal)
{
    struct pollfd ends[] = {{.fd = fileno(terminal->input)}, {.fd = STDOUT_FILENO}};
    return poll(ends, COUNT_OF(ends), 0) > 0;
}
