/* Names generated code from a jit-PID.dump, which a compiler announces by mapping it. */
#pragma once

#include "symbolize/jit/code_namer.h"

/* Its records have times, so code that was replaced or moved keeps its own name. */
extern const struct code_namer_kind jitdump_namer;
