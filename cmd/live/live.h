/* The loop of `top` and `watch`. It samples a target with no end in sight, cuts the recording into short profiles
 * ("segments"), and adds those to a window that keeps the latest ones. */
#pragma once

#include "cmd/cli/messages.h"
#include "cmd/cli/signals.h"
#include "cmd/session/recording_settings.h"
#include "profile/edit/window.h"

enum live_state {
    LIVE_WAITING, /* For --pgrep to match. */
    LIVE_SAMPLING,
    LIVE_STOPPED, /* By live_switch(). It costs the target nothing. */
    LIVE_ENDED
};

/* Its texts are printable. */
struct live_status {
    enum live_state state;
    pid_t pid;         /* The first of the target's processes, or 0 while there is none. */
    char program[64];  /* The latest target's short name, or empty before the first. */
    char command[256]; /* The start of its command line. */
    char backend[8];
    uint32_t rate_hz;
    uint64_t attach_count;
};

enum live_event {
    LIVE_ATTACHED,
    LIVE_TARGET_GONE, /* Its last segment has been delivered. */
    LIVE_SUSPENDING,  /* Ctrl-Z is about to stop perfspy. */
    LIVE_CONTINUED
};

/* Whatever this points to must outlive the run. The functions are called on the thread that runs it. While one takes
 * its time, samples queue up and none is lost. */
struct live_plan {
    const struct recording_settings *settings; /* With any --config applied. --duration ends the whole run. */
    const struct render_options *render;       /* For the title, and the view of live_dump(). */
    struct message_settings messages;          /* With --json, a launched command's stdout goes to stderr. */
    struct signals *signals;
    struct window *window;
    uint64_t segment_ns; /* The length that a segment should have, roughly. */
    bool waits;          /* With --pgrep, waits for the program to start, and attaches again after each restart. */
    bool tracks_locks;   /* For a Python, acts as if --track-lock were given, unless a lock option or --mode is. */
    bool owns_terminal;  /* Nothing is printed. A launched command's output waits for live_print_output(). */
    int wake_fd;         /* on_wake() is called as soon as this is readable; or -1. */

    /* Called each time the loop wakes, which is several times a second in any state. Returns whether to go on. */
    bool (*on_wake)(void *context);

    /* Called for each segment, just after it has gone into the window. */
    void (*on_segment)(void *context, const struct segment *segment);

    /* For SIGUSR1, SIGUSR2 and SIGWINCH. */
    void (*on_signal)(void *context, int number);

    void (*on_event)(void *context, enum live_event event);
    void *context;
};

struct live;

/* Checks the usage, and blocks the signals. Call it before starting any thread. It does not touch the target. */
MUST_CHECK struct error *live_new(const struct live_plan *plan, struct live **live);

/* Accepts NULL. */
void live_free(struct live *live);

/* Returns when the target has gone for good, the duration is over, a signal asks for it or on_wake() says so. By then
 * the last segment has been delivered, the target has been let go, and the window is closed. */
MUST_CHECK struct error *live_run(struct live *live);

/* Once the terminal has been given back: prints what a launched command has written, and lets the rest through. */
void live_print_output(struct live *live);

/* After live_run(), whether or not that failed: as recording_finish(). */
MUST_CHECK struct error *live_finish(struct live *live, int *status);

/* From on_wake() or on_signal(): ends the current segment now, so that the window is up to date. */
void live_cut(struct live *live);

/* From on_wake() or on_signal(): prints what `perfspy dump` would, on stdout. */
MUST_CHECK struct error *live_dump(struct live *live);

/* Starts or stops sampling, from any thread but the loop's. Waits up to two seconds for the change. */
void live_switch(struct live *live, bool samples);

/* Any thread may call it. */
struct live_status live_status(struct live *live);

/* "waiting", "sampling", "stopped" or "ended" */
const char *live_state_name(enum live_state state);
