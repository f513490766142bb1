/* For tables of options: the members of a struct option_spec that say which setting it stores, and how. */
#pragma once

#include <stddef.h>

#include "cmd/cli/option_values.h"
#include "cmd/cli/settings.h"

#define FIELD(member) .offset = offsetof(struct settings, member)
#define FLAG(member) FIELD(member), .store = store_true
#define VALUE(name, function, member) .value_name = (name), .store = (function), FIELD(member)
#define CHOICE(names, member) .choices = (names), FIELD(member)
