#include <curses.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cmd/top/display.h"

#define HIGHEST_THRESHOLD_NS (100 * NS_PER_S)

enum {
    KEY_CONTROL_L = 12,
    KEY_CONTROL_U = 21,
    KEY_ESCAPE = 27,
    KEY_RUB_OUT = 127,
    PAST_THE_END = 1 << 30
};

const char *const display_help[] = {"Keys",
                                    "  1 2 3 4, o    sort functions by %SELF, %TOTAL, SELF or TOTAL; by the next",
                                    "  /             filter by name: Enter keeps the filter, Esc clears it",
                                    "  i             count idle threads too, or only running ones",
                                    "  + -           raise or lower the threshold for holds and spans",
                                    "  p, Space      pause the display; sampling goes on",
                                    "  r             reset the times and counts",
                                    "  s             save a flamegraph of the time since the reset, as a new file",
                                    "  Tab, z        go to the next pane; give it the whole screen",
                                    "  Up Down j k   scroll it; also PgUp, PgDn, Home and End",
                                    "  ? h           this help",
                                    "  q             quit",
                                    "",
                                    "Columns",
                                    "  %SELF %TOTAL  share of the last moments' samples: in it, and with its callees",
                                    "  SELF TOTAL    the same as time or bytes, since the start or the reset",
                                    "  %HOLD %WAIT   how much of the time a thread held a lock, or waited for one",
                                    "  MS            how long a hold or span took; > if we missed its start or end",
                                    NULL};

void display_say(struct display *display, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(display->message, sizeof display->message, format, arguments);
    va_end(arguments);
}

static void type_filter(struct display *display, int key)
{
    char *filter = display->choices.filter;
    size_t length = strlen(filter);
    if (key == KEY_ESCAPE || key == KEY_CONTROL_U) {
        length = 0;
    } else if (key == KEY_BACKSPACE || key == KEY_RUB_OUT || key == '\b') {
        while (length && (filter[--length] & 0xc0) == 0x80) {
        }
    } else if (key >= ' ' && key <= 0xff && length + 1 < sizeof display->choices.filter) {
        filter[length++] = (char)key;
    }
    filter[length] = '\0';
    display->is_typing = key != KEY_ESCAPE && key != '\n' && key != '\r' && key != KEY_ENTER;
    memset(display->scroll, 0, sizeof display->scroll);
}

/* The steps are 1, 2, 5, 10 and so on. */
static void step_threshold(struct display *display, bool is_up)
{
    static const uint64_t digits[] = {1, 2, 5};
    uint64_t now_ns = display->choices.threshold_ns, below_ns = 0, above_ns = now_ns;
    for (uint64_t i = 0, power = 1; above_ns == now_ns && power <= HIGHEST_THRESHOLD_NS; power *= ++i % 3 ? 1 : 10) {
        uint64_t step_ns = digits[i % 3] * power;
        below_ns = step_ns < now_ns ? step_ns : below_ns;
        above_ns = MAX(step_ns, now_ns);
    }
    if (!is_up && now_ns <= display->lowest_threshold_ns)
        display_say(display, "shorter ones are not kept: start with a lower --threshold");
    display->choices.threshold_ns = is_up ? above_ns : MAX(below_ns, display->lowest_threshold_ns);
    display->scroll[PANE_INCIDENTS] = 0;
}

static void toggle_idle(struct display *display, const struct board *board)
{
    if (mode_samples_all_time(board->recent.mode) && board->recent.lock_role != LOCK_ROLE_WAITER)
        display->choices.scope = display->choices.scope == SCOPE_ALL ? SCOPE_RUNNING : SCOPE_ALL;
    else
        display_say(display, "running and idle threads are not both sampled: start with --idle");
}

/* Returns whether it is a key that scrolls. */
static bool scroll_by_key(size_t *first, size_t page, int key)
{
    if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
        *first += key == KEY_NPAGE ? page : 1;
    else if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
        *first -= MIN(*first, key == KEY_PPAGE ? page : 1);
    else if (key == KEY_HOME || key == KEY_END)
        *first = key == KEY_END ? PAST_THE_END : 0;
    else
        return false;
    return true;
}

static void change_view(struct display *display, const struct board *board, int key)
{
    struct choices *choices = &display->choices;
    if (key == 'o' || (key >= '1' && key <= '4')) {
        choices->sort = key == 'o' ? (choices->sort + 1) % FIGURE_COUNT : (enum figure)(key - '1');
        display->scroll[PANE_FUNCTIONS] = 0;
    } else if (key == '/' || key == KEY_ESCAPE) {
        type_filter(display, key == '/' ? KEY_CONTROL_U : key);
    } else if (key == '+' || key == '=' || key == '-') {
        step_threshold(display, key != '-');
    } else if (key == '\t' || key == KEY_BTAB) {
        display->focus = (display->focus + (key == '\t' ? 1 : PANE_COUNT - 1)) % PANE_COUNT;
    } else if (key == 'i') {
        toggle_idle(display, board);
    } else if (key == 'z') {
        display->is_zoomed = !display->is_zoomed;
    } else if (key == '?' || key == 'h') {
        display->shows_help = true;
        display->help_scroll = 0;
    } else if (key == KEY_CONTROL_L) {
        clearok(curscr, true);
    } else {
        scroll_by_key(&display->scroll[display->focus], display->page, key);
    }
}

enum request display_read_key(struct display *display, const struct board *board)
{
    int key = getch();
    if (key == ERR)
        return REQUEST_NO_KEY;
    if (key == KEY_RESIZE)
        return REQUEST_DRAW;
    display->message[0] = '\0';
    if (display->is_typing) {
        type_filter(display, key);
    } else if (key == 'q' || key == 'Q' || key == 'x' || key == 'X') {
        return REQUEST_QUIT;
    } else if (display->shows_help) {
        display->shows_help = scroll_by_key(&display->help_scroll, display->page, key);
    } else if (key == 'r' || key == 'R') {
        return REQUEST_RESET;
    } else if (key == 's') {
        return REQUEST_SAVE;
    } else if (key == 'p' || key == ' ') {
        display->is_paused = !display->is_paused;
        return display->is_paused ? REQUEST_DRAW : REQUEST_UPDATE;
    } else {
        change_view(display, board, key);
    }
    return REQUEST_DRAW;
}
