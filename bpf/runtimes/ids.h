/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The runtimes, as records and settings number them. */
#pragma once

enum runtime_id {
    RUNTIME_NONE,
    RUNTIME_PYTHON,
    RUNTIME_COUNT
};
