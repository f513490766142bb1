#include <curses.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "cmd/top/display.h"
#include "cmd/top/tables.h"
#include "cmd/top/text.h"

#define KEY_HINTS "? help  q quit  1-4 sort  / filter  +- threshold  p pause  r reset  s save"

enum {
    NARROW_WIDTH = 60,
    ROWS_FOR_ALL_PANES = 9, /* With fewer, only the focused one is shown. */
    ROWS_FOR_GAPS = 18,
    ROWS_FOR_EACH_LOCK = 6,
    PAIR_FOCUS = 1,
    PAIR_NOTICE
};

struct canvas {
    size_t width, row, end_row; /* The footer is at `end_row`. */
    attr_t focus_style, notice_style;
};

static void put(const struct canvas *canvas, size_t row, attr_t style, const char *text)
{
    AUTO_FREE char *shown = style & A_REVERSE ? shown_padded(text, canvas->width) : shown_text(text, canvas->width);
    attrset(style);
    mvaddstr((int)row, 0, shown);
}

static void put_next(struct canvas *canvas, attr_t style, const char *text)
{
    if (canvas->row < canvas->end_row)
        put(canvas, canvas->row++, style, text);
}

/* The tag goes at the right edge. It cuts the text short if it must, unless the two would then both be unreadable. */
static char *with_tag(const struct canvas *canvas, const char *text, const char *tag)
{
    size_t tag_width = shown_width(tag) + 1;
    if (!*tag || canvas->width < 3 * tag_width)
        return must_strdup(text);
    AUTO_FREE char *padded = shown_padded(text, canvas->width - tag_width);
    return must_format("%s %s", padded, tag);
}

static void draw_header(struct canvas *canvas, const struct board *board)
{
    CLEANUP(line_list_deinit) line_list header = tables_header(board, canvas->end_row / ROWS_FOR_EACH_LOCK);
    size_t notes = board->recent.notes.count;
    AUTO_FREE char *tag = notes ? must_format("[%zu note%s: ?]", notes, notes == 1 ? "" : "s") : must_strdup("");
    AUTO_FREE char *title = with_tag(canvas, header.items[0], tag);
    put_next(canvas, A_BOLD, title);
    for (size_t i = 1; i < header.count && canvas->row + 3 < canvas->end_row; i++)
        put_next(canvas, A_NORMAL, header.items[i]);
}

static const char *explain_empty(const struct selection *selection, enum pane pane)
{
    if (*selection->choices->filter)
        return "  nothing matches the filter";
    if (pane != PANE_INCIDENTS)
        return pane == PANE_FUNCTIONS ? "  no samples yet" : "  no threads";
    return selection->board->recent.locks.count > LOCK_NONE + 1
               ? "  none yet"
               : "  none yet; --track-lock NAME times a lock, and --trace NAME a function";
}

static void draw_pane(struct canvas *canvas, struct display *display, const struct selection *selection, enum pane pane,
                      size_t height)
{
    if (!height)
        return;
    size_t room = height - 1, count = selection->rows[pane].count, next_row = canvas->row + height;
    size_t first = display->scroll[pane] = MIN(display->scroll[pane], count - MIN(count, room));
    if (pane == display->focus)
        display->page = room;
    bool is_narrow = canvas->width < NARROW_WIDTH;
    CLEANUP(line_list_deinit) line_list table = tables_pane(selection, pane, first, room, is_narrow);
    AUTO_FREE char *place =
        count > room && room && !is_narrow ? must_format("%zu-%zu/%zu", first + 1, first + room, count) : NULL;
    AUTO_FREE char *heading = with_tag(canvas, table.items[0], place ?: "");
    put_next(canvas, A_REVERSE | (pane == display->focus ? canvas->focus_style : A_NORMAL), heading);
    for (size_t i = 1; i < table.count; i++)
        put_next(canvas, A_NORMAL, table.items[i]);
    if (!count && room)
        put_next(canvas, A_DIM, explain_empty(selection, pane));
    canvas->row = next_row;
}

static void draw_panes(struct canvas *canvas, struct display *display, const struct board *board)
{
    CLEANUP(selection_deinit) struct selection selection;
    selection_init(&selection, board, &display->choices);
    size_t room = canvas->end_row - canvas->row, gap = room >= ROWS_FOR_GAPS;
    if (display->is_zoomed || room < ROWS_FOR_ALL_PANES) {
        draw_pane(canvas, display, &selection, display->focus, room);
        return;
    }
    /* Heights go by the board and not the selection, so that the panes stay put as a filter is typed. */
    room -= PANE_COUNT * gap;
    size_t heights[PANE_COUNT] = {
        [PANE_THREADS] = MIN(MAX(board->threads.rows.count, (size_t)1) + 1, (room + 1) * 3 / 10),
        [PANE_INCIDENTS] = board->incidents.list.count ? room * 3 / 10 : 2,
    };
    heights[PANE_FUNCTIONS] = room - heights[PANE_THREADS] - heights[PANE_INCIDENTS];
    for (enum pane pane = 0; pane < PANE_COUNT; pane++) {
        canvas->row += gap;
        draw_pane(canvas, display, &selection, pane, heights[pane]);
    }
}

static void add_wrapped(line_list *list, const char *text, size_t width)
{
    while (*text) {
        size_t length = strnlen(text, width);
        const char *space = text[length] ? memrchr(text, ' ', length) : NULL;
        length = space ? (size_t)(space - text) + 1 : length;
        ARRAY_PUSH(list, must_format("  %.*s", (int)length, text));
        text += length;
    }
}

static void draw_help(struct canvas *canvas, struct display *display, const struct profile *recent)
{
    CLEANUP(line_list_deinit) line_list help = {0};
    if (recent->notes.count)
        ARRAY_PUSH(&help, must_strdup("Notes"));
    ARRAY_EACH(note, &recent->notes) {
        add_wrapped(&help, profile_string(recent, *note), MAX(canvas->width, (size_t)3) - 2);
        ARRAY_PUSH(&help, must_strdup(""));
    }
    for (const char *const *line = display_help; *line; line++)
        ARRAY_PUSH(&help, must_strdup(*line));
    display->page = canvas->end_row;
    display->help_scroll = MIN(display->help_scroll, help.count - MIN(help.count, display->page));
    for (size_t i = display->help_scroll; i < help.count; i++)
        put_next(canvas, help.items[i][0] == ' ' ? A_NORMAL : A_BOLD, help.items[i]);
}

static void draw_footer(const struct canvas *canvas, const struct display *display)
{
    const char *filter = display->choices.filter;
    AUTO_FREE char *text = display->shows_help  ? must_strdup("Up and Down scroll, q quits, any other key goes back")
                           : display->is_typing ? must_format("filter: %s_", filter)
                           : *display->message  ? must_strdup(display->message)
                           : *filter            ? must_format("filter: %s  (Esc clears it)", filter)
                                                : NULL;
    AUTO_FREE char *footer = must_format("%s%s", display->is_paused ? "PAUSED  " : "", text ?: KEY_HINTS);
    put(canvas, canvas->end_row, text || display->is_paused ? canvas->notice_style : A_DIM, footer);
}

void display_draw(struct display *display, const struct board *board, bool has_colours)
{
    size_t height = (size_t)getmaxy(stdscr);
    bool has_footer = height > 1;
    struct canvas canvas = {.width = (size_t)getmaxx(stdscr),
                            .end_row = height - has_footer,
                            .focus_style = A_BOLD,
                            .notice_style = A_BOLD};
    if (has_colours) {
        init_pair(PAIR_FOCUS, COLOR_CYAN, -1);
        init_pair(PAIR_NOTICE, COLOR_YELLOW, -1);
        canvas.focus_style = COLOR_PAIR(PAIR_FOCUS);
        canvas.notice_style |= COLOR_PAIR(PAIR_NOTICE);
    }
    erase();
    if (display->shows_help) {
        draw_help(&canvas, display, &board->recent);
    } else {
        draw_header(&canvas, board);
        draw_panes(&canvas, display, board);
    }
    if (has_footer)
        draw_footer(&canvas, display);
    refresh();
}
