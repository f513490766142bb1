/* Packs the threads, and what has a time but is no sample: holds, spans and counters. Times are from the start. */
#pragma once

#include "render/viewer/code.h"

void events_pack(struct code *code);
