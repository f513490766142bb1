/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#define MUTEX_SIZE 40
#define SPINLOCK_FREE_VALUE 1
