/* Packs the samples. Each is a time, a weight and a row, and a row is all else that samples can have in common. */
#pragma once

#include "render/viewer/code.h"

void samples_pack(struct code *code);
