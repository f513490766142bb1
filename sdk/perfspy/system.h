/* Part of perfspy.h: what it needs of Linux and libc. Under -std=c99 their headers hide most of that, and it is too
 * late to ask for more, so we declare it under names of our own. Bare system calls are also no cancellation points. */
#ifndef PERFSPY_SYSTEM_H
#define PERFSPY_SYSTEM_H

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "arch/abi.h"

#define PERFSPY_OUTLINED static __attribute__((noinline, unused))
#define PERFSPY_COLD static __attribute__((noinline, cold, unused))
#define PERFSPY_LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define PERFSPY_STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

struct perfspy_timespec {
    long seconds, ns;
};

#ifdef __cplusplus
extern "C" {
#endif
extern long perfspy_libc_syscall(long number, ...) __asm__("syscall");
extern int perfspy_libc_clock_gettime(int clock, struct perfspy_timespec *time) __asm__("clock_gettime");
extern int perfspy_libc_clone(int (*run)(void *), void *stack, int flags, void *argument, ...) __asm__("clone");
extern int perfspy_libc_execvp(const char *program, const char *const *arguments) __asm__("execvp");
extern unsigned long perfspy_libc_getauxval(unsigned long type) __asm__("getauxval");
extern char *perfspy_libc_mkdtemp(char *pattern) __asm__("mkdtemp");
extern char *perfspy_libc_secure_getenv(const char *name) __asm__("secure_getenv");
extern int perfspy_libc_unsetenv(const char *name) __asm__("unsetenv");
extern char *perfspy_libc_program_name __asm__("program_invocation_short_name");
#ifdef __cplusplus
}
#endif

#define PERFSPY_CALL(name, a, b, c, d) perfspy_libc_syscall(name, (long)(a), (long)(b), (long)(c), (long)(d), 0L)

static inline uint64_t perfspy_now_ns(void)
{
    struct perfspy_timespec time;
    perfspy_libc_clock_gettime(PERFSPY_CLOCK_MONOTONIC, &time);
    return (uint64_t)time.seconds * 1000000000U + (uint64_t)time.ns;
}

static inline int perfspy_pid(void)
{
    return (int)perfspy_libc_syscall(SYS_getpid);
}

static inline int perfspy_open(const char *path, int flags)
{
    return (int)PERFSPY_CALL(SYS_openat, PERFSPY_AT_FDCWD, path, flags | PERFSPY_O_CLOEXEC, 0600);
}

static inline void perfspy_close(int fd)
{
    PERFSPY_CALL(SYS_close, fd, 0, 0, 0);
}

/* As much of its start as fits, with a NUL after it. Empty if it cannot be read. */
static inline char *perfspy_read_file(const char *path, char *text, size_t size)
{
    int fd = perfspy_open(path, O_RDONLY);
    long length = fd < 0 ? 0 : PERFSPY_CALL(SYS_read, fd, text, size - 1, 0);
    if (fd >= 0)
        perfspy_close(fd);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

static inline uint64_t perfspy_limit(int resource)
{
    uint64_t limits[2] = {UINT64_MAX, UINT64_MAX};
    PERFSPY_CALL(SYS_prlimit64, 0, resource, 0, limits);
    return limits[0];
}

/* A memfd that cannot be taken for a standard stream, even if one of those is closed; or -1. */
static inline int perfspy_make_memfd(const char *name)
{
    int fd = (int)PERFSPY_CALL(SYS_memfd_create, name, PERFSPY_MFD_CLOEXEC_ALLOW_SEALING, 0, 0);
    if (fd < 0 || fd > 2)
        return fd;
    int moved = (int)PERFSPY_CALL(SYS_fcntl, fd, PERFSPY_F_DUPFD_CLOEXEC, 3, 0);
    perfspy_close(fd);
    return moved;
}

#endif
