#include "cmd/live/live_board.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define SWITCH_PATIENCE_NS (2 * NS_PER_S)

struct error *live_board_init(struct live_board *board)
{
    *board = (struct live_board){.switch_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .has_changed = PTHREAD_COND_INITIALIZER,
                                 .runner = pthread_self(),
                                 .is_wanted = true};
    return board->switch_fd < 0 ? error_from_errno(errno, "cannot make an eventfd") : NULL;
}

void live_board_deinit(struct live_board *board)
{
    close_pointee(&board->switch_fd);
}

struct live_status live_board_read(struct live_board *board)
{
    pthread_mutex_lock(&board->lock);
    struct live_status status = board->status;
    pthread_mutex_unlock(&board->lock);
    return status;
}

void live_board_ask(struct live_board *board, bool samples)
{
    struct timespec deadline = timespec_from_ns(clock_now_ns() + SWITCH_PATIENCE_NS);
    pthread_mutex_lock(&board->lock);
    board->is_wanted = samples;
    eventfd_write(board->switch_fd, 1);
    while (!pthread_equal(board->runner, pthread_self()) && board->is_wanted == samples &&
           board->status.state != LIVE_ENDED && (board->status.state == LIVE_STOPPED) == samples &&
           pthread_cond_clockwait(&board->has_changed, &board->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&board->lock);
}

void live_board_claim(struct live_board *board)
{
    pthread_mutex_lock(&board->lock);
    board->runner = pthread_self();
    pthread_mutex_unlock(&board->lock);
}

bool live_board_is_wanted(struct live_board *board)
{
    pthread_mutex_lock(&board->lock);
    bool samples = board->is_wanted;
    pthread_mutex_unlock(&board->lock);
    return samples;
}

static void post(struct live_board *board, const struct live_status *status)
{
    pthread_mutex_lock(&board->lock);
    board->status = *status;
    pthread_cond_broadcast(&board->has_changed);
    pthread_mutex_unlock(&board->lock);
}

void live_board_post_state(struct live_board *board, enum live_state state, bool is_attached)
{
    struct live_status status = live_board_read(board);
    status.state = state;
    if (!is_attached)
        status.pid = 0;
    post(board, &status);
}

/* What does not fit is cut off between two characters. */
static void copy_printable(char *buffer, size_t size, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    size_t length = strnlen(text, size - 1);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    *(char *)mempcpy(buffer, text, length) = '\0';
}

void live_board_post_target(struct live_board *board, const struct target *target, pid_t pid,
                            const struct profile *profile)
{
    struct live_status status = {.state = LIVE_SAMPLING,
                                 .pid = pid,
                                 .rate_hz = profile->rate_hz,
                                 .attach_count = live_board_read(board).attach_count + 1};
    copy_printable(status.program, sizeof status.program, target->program);
    copy_printable(status.command, sizeof status.command, target->command_line);
    copy_printable(status.backend, sizeof status.backend, profile_string(profile, profile->backend));
    post(board, &status);
}
