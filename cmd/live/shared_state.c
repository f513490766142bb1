#include "cmd/live/shared_state.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define SWITCH_PATIENCE_NS (2 * NS_PER_S)

struct error *shared_state_init(struct shared_state *shared)
{
    *shared = (struct shared_state){.switch_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .has_changed = PTHREAD_COND_INITIALIZER,
                                    .runner = pthread_self(),
                                    .should_sample = true};
    return shared->switch_fd < 0 ? error_from_errno(errno, "cannot make an eventfd") : NULL;
}

void shared_state_deinit(struct shared_state *shared)
{
    close_pointee(&shared->switch_fd);
}

struct live_status shared_state_read(struct shared_state *shared)
{
    pthread_mutex_lock(&shared->lock);
    struct live_status status = shared->status;
    pthread_mutex_unlock(&shared->lock);
    return status;
}

void shared_state_ask(struct shared_state *shared, bool samples)
{
    struct timespec deadline = timespec_from_ns(clock_now_ns() + SWITCH_PATIENCE_NS);
    pthread_mutex_lock(&shared->lock);
    shared->should_sample = samples;
    eventfd_write(shared->switch_fd, 1);
    while (!pthread_equal(shared->runner, pthread_self()) && shared->should_sample == samples &&
           shared->status.state != LIVE_ENDED && (shared->status.state == LIVE_STOPPED) == samples &&
           pthread_cond_clockwait(&shared->has_changed, &shared->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&shared->lock);
}

void shared_state_claim(struct shared_state *shared)
{
    pthread_mutex_lock(&shared->lock);
    shared->runner = pthread_self();
    pthread_mutex_unlock(&shared->lock);
}

static void post(struct shared_state *shared, const struct live_status *status)
{
    pthread_mutex_lock(&shared->lock);
    shared->status = *status;
    pthread_cond_broadcast(&shared->has_changed);
    pthread_mutex_unlock(&shared->lock);
}

void shared_state_post_state(struct shared_state *shared, enum live_state state, bool is_attached)
{
    struct live_status status = shared_state_read(shared);
    status.state = state;
    if (!is_attached)
        status.pid = 0;
    post(shared, &status);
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

void shared_state_post_target(struct shared_state *shared, const struct target *target, pid_t pid,
                              const struct profile *profile)
{
    struct live_status status = {.state = LIVE_SAMPLING,
                                 .pid = pid,
                                 .rate_hz = profile->rate_hz,
                                 .attach_count = shared_state_read(shared).attach_count + 1};
    copy_printable(status.program, sizeof status.program, target->program);
    copy_printable(status.command, sizeof status.command, target->command_line);
    copy_printable(status.backend, sizeof status.backend, profile_string(profile, profile->backend));
    post(shared, &status);
}
