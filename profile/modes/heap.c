/* Allocations are sampled by bytes, and followed until they are freed. The three modes record the same. */
#include "profile/mode.h"

#define OF_HEAP \
    .pprof_type = "time", .trigger = TRIGGER_ALLOCATION, .default_rate_hz = 1000, .weighs_bytes = true, \
    .has_running = true, .has_off_cpu = true

const struct mode_traits heap_mode = {
    .name = "heap",
    .quantity = "live heap",
    .title = "Live heap",
    .weight_noun = "live",
    OF_HEAP,
};

const struct mode_traits heap_peak_mode = {
    .name = "heap-peak",
    .quantity = "heap at its peak",
    .title = "Peak heap",
    .weight_noun = "live at the peak",
    OF_HEAP,
};

const struct mode_traits heap_allocated_mode = {
    .name = "heap-allocated",
    .quantity = "allocations",
    .title = "Allocations",
    .weight_noun = "allocated",
    OF_HEAP,
};
