/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#define MUTEX_SIZE 48
#define SPINLOCK_FREE_VALUE 0
