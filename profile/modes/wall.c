/* Threads are sampled all the time. */
#include "profile/mode.h"

const struct mode_traits wall_mode = {
    .name = "wall",
    .quantity = "wall-clock time",
    .title = "Wall-clock",
    .pprof_type = "wall",
    .weight_noun = "samples",
    .trigger = TRIGGER_SWEEP,
    .default_rate_hz = 100,
    .has_running = true,
    .has_off_cpu = true,
};
