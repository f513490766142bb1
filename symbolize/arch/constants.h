/* The architecture's numbering of registers, alone, for code that cannot include registers.h. */
#pragma once

#include "symbolize_arch/constants.h"
