/* Says what a pattern that matches no function may have been meant to be. */
#pragma once

#include "symbolize/module.h"

/* A sentence or two for the caller to free, or NULL if nothing comes close. It reads every symbol of every module. */
char *mismatch_explain(const struct module_set *modules, const char *pattern);
