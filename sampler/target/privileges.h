/* What this process is allowed, and the kernel settings that limit it. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

enum yama_scope {
    YAMA_OFF,
    YAMA_DESCENDANTS_ONLY,
    YAMA_ADMIN_ONLY,
    YAMA_NO_PTRACE
};

/* In our own user namespace, which may not be the one that counts. */
bool privileges_have(int capability);

/* Gives up every capability. Sets errno on failure. */
bool privileges_drop(void);

bool privileges_in_user_namespace(void);
bool privileges_under_seccomp(void);
enum yama_scope privileges_yama_scope(void);

/* The number in /proc/sys/kernel/NAME, or `fallback` if there is none. */
long privileges_kernel_setting(const char *name, long fallback);
