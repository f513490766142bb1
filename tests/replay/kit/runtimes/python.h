/* A CPython in a process, as a capture file has it. Its layout is stored as the version that has that layout. */
#pragma once

#include <jansson.h>

#include "sampler/runtime.h"

json_t *python_instance_to_json(const struct runtime_instance *instance);
struct runtime_instance python_instance_from_json(const json_t *json);
