/* perfspy top: a live view of hot functions, threads, locks and long holds. */
#include <inttypes.h>
#include <locale.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/session/summary.h"
#include "cmd/top/display.h"
#include "cmd/top/history.h"
#include "cmd/top/printer.h"
#include "cmd/top/tables.h"
#include "cmd/top/terminal.h"

#define SHORTEST_INTERVAL_NS (50 * NS_PER_MS)
#define LONGEST_SEGMENT_NS NS_PER_S
#define FIRST_SCREEN_NS (300 * NS_PER_MS)

enum {
    LAST_SCREEN_FUNCTIONS = 8,
    LAST_SCREEN_ROWS = 4,
    MAX_KEYS_AT_ONCE = 256
};

struct top_settings {
    struct recording_settings recording;
    struct render_options render;
    struct message_settings messages;
    uint64_t interval_ns;
    size_t limit; /* Rows in a printed table; 0 if it was not given. */
};

struct top {
    const struct top_settings *settings;
    struct live *live;
    uint64_t interval_ns, segment_ns;
    uint64_t attached_ns; /* 0 until the target has been attached to. */
    uint64_t updated_ns;  /* The end of the last segment that the board was due for. */
    struct history history;
    struct board board;
    struct printer printer;

    bool has_screen;
    struct terminal terminal;
    struct display display;
    bool is_stale, has_quit;
    line_list saves; /* The message about each saved flamegraph, to repeat when the screen has gone. */
};

static void update_board(struct top *top)
{
    struct live_status status = live_status(top->live);
    history_fill_board(&top->history, &status, &top->board);
    top->is_stale = true;
}

static void handle_segment(void *context, const struct segment *segment)
{
    struct top *top = context;
    history_add(&top->history, segment);
}

static void save(struct top *top)
{
    char *report;
    live_cut(top->live);
    struct error *error = history_save(&top->history, top->display.choices.scope, top->board.status.program, &report);
    display_say(&top->display, "%s", error ? error->message : report);
    if (!error)
        ARRAY_PUSH(&top->saves, report);
    error_free(error);
}

static void handle_request(struct top *top, enum request request)
{
    top->is_stale = true;
    top->has_quit = request == REQUEST_QUIT;
    if (request == REQUEST_SAVE)
        save(top);
    if (request == REQUEST_RESET) {
        live_cut(top->live);
        history_reset(&top->history);
    }
    if (request == REQUEST_RESET || request == REQUEST_UPDATE)
        update_board(top);
}

/* Segments are only about as long as was asked, so the nearest one will do. */
static bool is_update_due(struct top *top)
{
    if (top->history.end_ns + top->segment_ns / 2 <= top->updated_ns + top->interval_ns)
        return false;
    top->updated_ns = top->history.end_ns;
    return true;
}

static bool update_screen(struct top *top)
{
    if (terminal_is_closed(&top->terminal)) {
        top->has_quit = true;
        return false;
    }
    bool is_first = !top->board.serial && clock_now_ns() >= top->attached_ns + FIRST_SCREEN_NS;
    if (is_first && !top->history.serial)
        live_cut(top->live);
    if ((is_update_due(top) || is_first) && !top->display.is_paused)
        update_board(top);
    top->is_stale |= !top->terminal.is_ours;
    if (!terminal_take(&top->terminal))
        return true;
    for (int i = 0; i < MAX_KEYS_AT_ONCE && !top->has_quit; i++) {
        enum request request = display_read_key(&top->display, &top->board);
        if (request == REQUEST_NO_KEY)
            break;
        handle_request(top, request);
    }
    if (TAKE_VALUE(top->is_stale, false))
        display_draw(&top->display, &top->board, top->terminal.has_colours);
    return !top->has_quit;
}

static bool handle_wake(void *context)
{
    struct top *top = context;
    if (!top->attached_ns)
        return true;
    if (top->has_screen)
        return update_screen(top);
    if (is_update_due(top)) {
        update_board(top);
        printer_print(&top->printer, &top->board, top->display.choices);
    }
    return printer_pump(&top->printer);
}

static void handle_signal(void *context, int number)
{
    struct top *top = context;
    top->is_stale |= number == SIGWINCH;
}

static void handle_event(void *context, enum live_event event)
{
    struct top *top = context;
    if (event == LIVE_SUSPENDING)
        terminal_give_back(&top->terminal);
    if (event == LIVE_ATTACHED) {
        top->updated_ns = top->attached_ns = clock_now_ns();
        update_board(top);
    }
}

static struct error *print_last_tables(struct top *top, const struct signals *signals)
{
    update_board(top);
    if (top->has_quit)
        return NULL;
    if (top->terminal.width && !top->settings->limit)
        top->printer = (struct printer){.limits = {LAST_SCREEN_FUNCTIONS, LAST_SCREEN_ROWS, LAST_SCREEN_ROWS},
                                        .max_width = top->terminal.width};
    TRY(printer_drain(&top->printer, signals->fd));
    struct choices choices = top->display.choices;
    /* The history counts incidents over --threshold, whatever the keys chose. */
    if (*choices.filter || choices.threshold_ns != top->settings->recording.locks.threshold_ns)
        top->printer.incident_count = top->board.counts.incidents;
    printer_print(&top->printer, &top->board, choices);
    return printer_drain(&top->printer, signals->fd);
}

static void print_final_messages(const struct top *top)
{
    struct profile warnings = top->board.recent;
    memcpy(warnings.tallies, top->board.counts.tallies, sizeof warnings.tallies);
    summary_print_warnings(&warnings);
    ARRAY_EACH(report, &top->saves) {
        message_print("%s", *report);
    }
    const struct live_status *status = &top->board.status;
    struct proc_stat stat;
    if (top->has_screen && top->settings->recording.target.command && proc_read_stat(status->pid, &stat) &&
        stat.state != 'Z')
        message_print("waiting for %s (pid %d) to exit; Ctrl-C interrupts it", status->program, status->pid);
}

static struct error *watch_target(struct top *top, struct signals *signals, int *status)
{
    /* Keys can lower the threshold only as far as holds are timed. */
    struct recording_settings sampling = top->settings->recording;
    sampling.locks.threshold_ns = top->history.shortest_ns;
    struct live_plan plan = {
        .settings = &sampling,
        .render = &top->settings->render,
        .messages = top->settings->messages,
        .signals = signals,
        .window = top->history.window,
        .segment_ns = top->segment_ns,
        .tracks_locks = true,
        .owns_terminal = top->has_screen,
        .wake_fd = top->terminal.wake_fd,
        .on_wake = handle_wake,
        .on_segment = handle_segment,
        .on_signal = handle_signal,
        .on_event = handle_event,
        .context = top,
    };
    TRY(live_new(&plan, &top->live));
    struct error *error = live_run(top->live);
    top->has_quit |= top->has_screen && terminal_is_closed(&top->terminal);
    terminal_give_back(&top->terminal);
    live_print_output(top->live);
    if (!error && top->attached_ns)
        error = print_last_tables(top, signals);
    /* Reported now, as a launched command may run for long yet. */
    int failure = error && error->is_usage ? STATUS_USAGE : STATUS_FAILED;
    bool has_failed = message_error(error);
    if (top->attached_ns)
        print_final_messages(top);
    error = live_finish(top->live, status);
    live_free(top->live);
    if (has_failed)
        *status = failure;
    return error;
}

/* Where only sleepers, holders or waiters were asked for, running says nothing about what matters. */
static enum sample_scope first_scope(const struct top_settings *settings)
{
    bool is_plain = !settings->recording.sampling.has_mode || mode_counts_cpu_time(settings->recording.sampling.mode);
    return is_plain && lock_settings_role(&settings->recording.locks) == LOCK_ROLE_ANY ? SCOPE_RUNNING : SCOPE_ALL;
}

static void top_init(struct top *top, const struct top_settings *settings)
{
    uint64_t interval_ns = settings->interval_ns;
    *top = (struct top){.settings = settings,
                        .interval_ns = interval_ns,
                        .segment_ns = interval_ns / howmany(interval_ns, LONGEST_SEGMENT_NS),
                        .terminal.wake_fd = -1};
    /* In a file or a pipe, text is UTF-8, as it is from every other command. */
    setlocale(LC_CTYPE, isatty(STDOUT_FILENO) ? "" : "C.UTF-8");
    top->has_screen = !settings->messages.json && terminal_init(&top->terminal);
    history_init(&top->history, &settings->recording, &settings->render, interval_ns);
    size_t limit = option_limit_or_default(settings->limit, settings->messages.json);
    top->printer =
        (struct printer){.is_json = settings->messages.json, .limits = {limit, limit, limit}, .max_width = SIZE_MAX};
    top->display = (struct display){
        .choices = {.scope = first_scope(settings), .threshold_ns = settings->recording.locks.threshold_ns},
        .lowest_threshold_ns = top->history.shortest_ns,
    };
}

static void top_deinit(struct top *top)
{
    terminal_deinit(&top->terminal);
    line_list_deinit(&top->saves);
    printer_deinit(&top->printer);
    board_deinit(&top->board);
    history_deinit(&top->history);
}

static struct error *run_top(struct invocation *call)
{
    struct top_settings *settings = call->settings;
    settings->recording.target.command = call->command;
    if (mode_is_of_heap(recording_mode(&settings->recording)))
        return error_hint(error_usage("top adds up the last seconds, and a heap is no such sum"),
                          "To follow a heap, use `perfspy watch --mode heap --listen`.");
    CLEANUP(trace_config_deinit) struct trace_config config = {0};
    TRY(trace_config_apply(&settings->recording.trace, &config));
    if (config.trace_path)
        message_print("top writes no trace, so it ignores \"trace_file_on_start\" of %s",
                      settings->recording.trace.config_path);
    CLEANUP(top_deinit) struct top top;
    top_init(&top, settings);
    return watch_target(&top, call->signals, &call->status);
}

static struct error *store_interval(const char *value, void *field)
{
    TRY(store_duration(value, field));
    if (*(uint64_t *)field < SHORTEST_INTERVAL_NS)
        return error_usage("'%s' is too short: it must be at least %" PRIu64 "ms", value,
                           SHORTEST_INTERVAL_NS / NS_PER_MS);
    return NULL;
}

#define SETTINGS struct top_settings
static const struct option_spec command_options[] = {
    {INCLUDE(crowd_target_options, recording.target)},
    {.heading = "Display"},
    {"interval", 0, "between updates (default: 1s)", VALUE("TIME", store_interval, interval_ns), .initial = "1s"},
    {"delay", 0, "the same, as py-spy spells it", VALUE("TIME", store_interval, interval_ns)},
    {"limit", 0, "rows in a printed table, or all (default: 20, and all in JSON)", VALUE("N", store_limit, limit)},
    {INCLUDE(recording_options, recording)},
    {INCLUDE(view_options, render)},
    {INCLUDE(symbol_options, recording.symbols)},
    {INCLUDE(message_options, messages)},
    {0},
};

const struct command top_command = {
    .name = "top",
    .summary = "Show hot functions, threads, locks and long holds, live",
    .synopsis = "[OPTIONS] (--pid PID | --pgrep PATTERN | --cgroup PATH | --system | -- COMMAND...)",
    .examples = "  perfspy top --pgrep app.py\n"
                "  perfspy top --pid 1234 --track-lock g_cache --threshold 2ms\n"
                "  perfspy top --pid 1234 --trace 'Renderer::*'\n"
                "  perfspy top --pid 1234 --interval 10s --json >> top.jsonl\n",
    .options = command_options,
    .settings_size = sizeof(struct top_settings),
    .can_launch = true,
    .run = run_top,
};
