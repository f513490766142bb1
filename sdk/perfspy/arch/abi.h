/* Part of perfspy.h: the architectures that it supports, and Linux's constants there. Before you add an architecture,
 * check each constant, and the structs that system.h, spawn.h and buffer.h pass to the kernel. */
#ifndef PERFSPY_ARCH_ABI_H
#define PERFSPY_ARCH_ABI_H

#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define PERFSPY_IS_SUPPORTED

enum {
    PERFSPY_AT_FDCWD = -100,
    PERFSPY_AT_PAGESZ = 6,
    PERFSPY_AT_REMOVEDIR = 0x200,
    PERFSPY_AT_SECURE = 23,
    PERFSPY_CLOCK_MONOTONIC = 1,
    PERFSPY_CLONE_VM_VFORK = 0x4100,
    PERFSPY_F_ADD_SEALS = 1033,
    PERFSPY_F_DUPFD_CLOEXEC = 1030,
    PERFSPY_F_SEAL_SEAL_SHRINK_GROW = 7,
    PERFSPY_LOCK_EX_NB = 6,
    PERFSPY_LOCK_UN = 8,
    PERFSPY_MADV_DONTDUMP = 16,
    PERFSPY_MADV_REMOVE = 9,
    PERFSPY_MAP_ANONYMOUS_NORESERVE = 0x4020,
    PERFSPY_MFD_CLOEXEC_ALLOW_SEALING = 3,
    PERFSPY_O_CLOEXEC = 0x80000,
    PERFSPY_PR_GET_NAME = 16,
    PERFSPY_PR_SET_PTRACER = 0x59616d61,
    PERFSPY_RLIMIT_FSIZE = 1,
    PERFSPY_RLIMIT_NOFILE = 7,
    PERFSPY_SIGKILL = 9,
    PERFSPY_SIGTERM = 15,
    PERFSPY_SIGCHLD = 17,
    PERFSPY_SIGCONT = 18,
    PERFSPY_SIG_SETMASK = 2,
    PERFSPY_SYS_CLOSE_RANGE = 436,
    PERFSPY_WAIT_ALL = 0x40000000,
    PERFSPY_WAIT_NOHANG = 1
};

#endif
#endif
