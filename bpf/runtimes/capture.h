/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Runs the walker of whichever runtime a process has. */
#pragma once

#include "bpf/runtimes/python/frames.h"

/* This must stay inlined: the Python walk uses all 8 call frames that Linux 6.1 allows. */
static __always_inline void send_runtime_frames(const struct runtime_settings *runtime, struct thread_identity *thread,
                                                const __u64 *registers, bool wants_guards,
                                                struct runtime_result *result)
{
    if (runtime->id == RUNTIME_PYTHON)
        send_python_frames(&runtime->python, thread, registers, wants_guards, result);
}
