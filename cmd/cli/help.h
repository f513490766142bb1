/* Prints help on stdout, from the tables of commands and options. */
#pragma once

#include "cmd/command.h"

void help_print_command(const struct command *command);
