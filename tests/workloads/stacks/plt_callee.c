/* The shared library of plt_loop. */
#include "../workload.h"

FRAME void library_step(long turns)
{
    SPIN(turns);
}
