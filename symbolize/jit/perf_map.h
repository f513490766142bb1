/* Names generated code from the /tmp/perf-PID.map that a JIT compiler appends to. */
#pragma once

#include "symbolize/jit/code_namer.h"

/* The file has no times, so the latest line that covers an address names it. */
extern const struct code_namer_kind perf_map_namer;
