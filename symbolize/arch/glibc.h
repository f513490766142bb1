/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where glibc's locks differ by architecture. Its glibc.h, which BPF compiles too, defines MUTEX_SIZE, and
 * SPINLOCK_FREE_VALUE for a pthread_spinlock_t. */
#pragma once

#include "symbolize_arch/glibc.h"
