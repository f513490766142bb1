#include "profile/wakes.h"

#include <stddef.h>

static const struct wait_traits kinds[WAIT_KIND_COUNT] = {
    [WAIT_NONE] = {"none", "something that was not recorded"},
    [WAIT_LOCK] = {"lock", "a lock", .is_lock_like = true, .outlasts_signals = true},
    [WAIT_SEMAPHORE] = {"semaphore", "a semaphore", .is_lock_like = true, .outlasts_signals = true},
    [WAIT_FILE_LOCK] = {"file-lock", "a file lock", .is_lock_like = true, .outlasts_signals = true},
    [WAIT_CONDITION] = {"condition", "a condition", .outlasts_signals = true},
    [WAIT_FUTEX] = {"futex", "a futex", .outlasts_signals = true},
    [WAIT_THREAD_EXIT] = {"thread-exit", "a thread's exit", .outlasts_signals = true},
    [WAIT_CHILD_EXIT] = {"child-exit", "a child's exit"},
    [WAIT_PIPE] = {"pipe", "a pipe", .outlasts_signals = true},
    [WAIT_SOCKET] = {"socket", "a socket", .outlasts_signals = true},
    [WAIT_SIGNAL] = {"signal", "a signal"},
    [WAIT_EVENT] = {"event", "an event"},
    [WAIT_TIMER] = {"timer", "a timer", .needs_no_thread = true},
    [WAIT_DISK] = {"disk", "the disk", .needs_no_thread = true},
    [WAIT_NETWORK] = {"network", "the network", .needs_no_thread = true},
    [WAIT_OTHER] = {"other", "the kernel"},
};

const struct wait_traits *wait_traits(enum wait_kind kind)
{
    return &kinds[kind];
}

const char *wait_kind_name(enum wait_kind kind)
{
    return kind < WAIT_KIND_COUNT ? kinds[kind].name : NULL;
}

const char *wake_source_name(enum wake_source source)
{
    static const char *const names[WAKE_SOURCE_COUNT] = {
        [WAKE_BY_THREAD] = "thread",   [WAKE_BY_TIMER] = "timer",   [WAKE_BY_DISK] = "disk",
        [WAKE_BY_NETWORK] = "network", [WAKE_BY_KERNEL] = "kernel", [WAKE_OWNER_SEEN] = "owner-seen"};
    return source < WAKE_SOURCE_COUNT ? names[source] : NULL;
}
