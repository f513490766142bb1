/* What each system call waits for, as far as its number and arguments tell. All architectures share this. */
#pragma once

#include "profile/wakes.h"
#include "sampler/arch/system.h"

struct call_wait {
    enum wait_kind kind; /* WAIT_NONE if it is no call that is known to wait, or if `fd` decides. */
    int fd;              /* The descriptor that it reads or writes, or -1. */
    bool is_output;      /* Such a call mostly returns without having waited. */
    bool may_be_futex;   /* It was restarted, and its arguments suit a futex as well as `kind`. */
};

struct call_wait call_wait_of(long system_call, const struct registers *registers);
