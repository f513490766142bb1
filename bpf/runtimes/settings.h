/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs are told of the runtime in a process. */
#pragma once

#include "bpf/runtimes/ids.h"
#include "bpf/runtimes/python/types.h"

struct runtime_settings {
    __u64 id; /* enum runtime_id */
    union {
        struct python_process python;
    };
};
