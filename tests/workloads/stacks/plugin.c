/* A plugin for dlopen_loop. It is built twice, with the same code under two names. */
#include "../workload.h"

FRAME int PLUGIN_BURN(double end_s)
{
    BURN_UNTIL(end_s);
    return PLUGIN_LETTER;
}
