/* Walks a module's DWARF for the variables that have a fixed address. */
#pragma once

#include "symbolize/locks/variables.h"

/* Appends the variables in no order, some more than once, and fills the index's catalog of types on the way. */
void dwarf_variables_read(struct variable_index *index, variable_list *variables);
