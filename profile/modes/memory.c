/* Threads are sampled as they make resident memory grow. */
#include "profile/mode.h"

const struct mode_traits memory_mode = {
    .name = "memory",
    .quantity = "memory first touched",
    .title = "Memory first touched",
    .pprof_type = "time",
    .weight_noun = "first touched",
    .trigger = TRIGGER_GROWTH,
    .default_rate_hz = 1000, /* A hundred megabytes can come within a few ticks of 100 Hz. */
    .weighs_bytes = true,
    .has_running = true,
    .has_off_cpu = true,
};
