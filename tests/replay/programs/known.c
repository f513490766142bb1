/* The native target of the stored captures. It uses no library, so that its binary is all ours and can be stored.
 * It prints the truth as lines of "NAME NUMBER".
 *
 *   known cpu      heavy(), light(), generated code and a child process each use some CPU time, while a thread sleeps
 *   known locks    flush() holds g_cache four times, asleep, while two threads wait for it in lookup()
 *   known memory   grow_large() and grow_small() make pages resident
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "system.h"

#define NOINLINE __attribute__((noipa))
#define CALL(number, ...) CALL_PADDED(number, __VA_ARGS__, 0, 0, 0, 0)
#define CALL_PADDED(number, a, b, c, d, e, ...) \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

enum {
    MS = 1000000,
    MB = 1 << 20,
    STACK_SIZE = 64 << 10,
};

static NOINLINE long read_clock(int clock)
{
    struct timespec time = {0};
    CALL(SYS_clock_gettime, clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static NOINLINE void sleep_ms(long duration_ms)
{
    CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = duration_ms * MS});
}

static char *put_text(char *end, const char *text)
{
    while (*text)
        *end++ = *text++;
    return end;
}

static char *put_number(char *end, unsigned long number, unsigned base)
{
    if (number >= base)
        end = put_number(end, number / base, base);
    *end++ = "0123456789abcdef"[number % base];
    return end;
}

static void say(const char *name, long number)
{
    char line[64], *end = put_text(put_number(put_text(put_text(line, name), " "), number, 10), "\n");
    CALL(SYS_write, 1, line, end - line);
}

static char *map(long size, int protection)
{
    return (char *)CALL(SYS_mmap, 0, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

struct thread {
    const char *name;
    void (*run)(void);
    int tid; /* The kernel clears it at the thread's end. */
};

static void run_thread(struct thread *thread)
{
    CALL(SYS_prctl, PR_SET_NAME, thread->name);
    thread->run();
    CALL(SYS_exit, 0);
}

static void spawn(struct thread *thread)
{
    /* The gap above it keeps a copy of the stack from running on into other memory. */
    char *stack = map(2 * STACK_SIZE, PROT_NONE);
    CALL(SYS_mprotect, stack, STACK_SIZE, PROT_READ | PROT_WRITE);
    void **top = (void **)(stack + STACK_SIZE) - 4;
    top[0] = run_thread;
    top[1] = thread;
    start_clone(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS | CLONE_PARENT_SETTID |
                    CLONE_CHILD_CLEARTID,
                top, &thread->tid, &thread->tid, top + 2);
}

static NOINLINE void join(struct thread *thread)
{
    for (int tid; (tid = __atomic_load_n(&thread->tid, __ATOMIC_ACQUIRE));)
        CALL(SYS_futex, &thread->tid, FUTEX_WAIT, tid);
}

static inline __attribute__((always_inline)) void spin(void)
{
    for (int i = 0; i < 500000; i++)
        __asm__ volatile("");
}

static NOINLINE void burn(long duration_ms)
{
    for (long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + duration_ms * MS; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        spin();
}

static NOINLINE void heavy(int depth)
{
    if (depth)
        heavy(depth - 1);
    else
        burn(300);
}

static NOINLINE void light(void)
{
    burn(100);
}

static NOINLINE void in_child(void)
{
    burn(100);
}

static NOINLINE void doze(void)
{
    sleep_ms(300);
}

static void write_perf_map(const char *code)
{
    char text[64], *end = put_text(put_number(put_text(text, "/tmp/perf-"), CALL(SYS_getpid, 0), 10), ".map");
    *end = '\0';
    long fd = CALL(SYS_openat, AT_FDCWD, text, O_WRONLY | O_CREAT | O_EXCL, 0644);
    end = put_text(put_number(text, (unsigned long)code, 16), " ");
    end = put_text(put_number(end, sizeof countdown_code, 16), " countdown\n");
    CALL(SYS_write, fd, text, end - text);
}

static NOINLINE void run_generated(void)
{
    char *code = map(sizeof countdown_code, PROT_READ | PROT_WRITE | PROT_EXEC);
    for (unsigned i = 0; i < sizeof countdown_code; i++)
        code[i] = (char)countdown_code[i];
    __builtin___clear_cache(code, code + sizeof countdown_code);
    write_perf_map(code);
    sleep_ms(100);
    for (long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 100L * MS; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        ((void (*)(long))code)(500000);
}

static NOINLINE void use_cpu(void)
{
    static struct thread helper = {"helper", light, 0}, sleeper = {"sleeper", doze, 0};
    if (CALL(SYS_clone, SIGCHLD) == 0) {
        sleep_ms(100);
        in_child();
        CALL(SYS_exit, 0);
    }
    spawn(&helper);
    spawn(&sleeper);
    heavy(2);
    run_generated();
    join(&helper);
    join(&sleeper);
    CALL(SYS_wait4, -1);
    say("heavy_ms", 300);
    say("light_ms", 100);
    say("in_child_ms", 100);
    say("run_generated_ms", 100);
    say("doze_ms", 300);
}

/* As glibc keeps it: the word is 1 when held and 2 when also waited for, and the owner's tid is beside it. */
pthread_mutex_t g_cache;

static NOINLINE void lock(pthread_mutex_t *mutex)
{
    int *word = &mutex->__data.__lock;
    if (!__sync_bool_compare_and_swap(word, 0, 1))
        while (__atomic_exchange_n(word, 2, __ATOMIC_ACQUIRE))
            CALL(SYS_futex, word, FUTEX_WAIT_PRIVATE, 2);
    mutex->__data.__owner = (int)CALL(SYS_gettid, 0);
    mutex->__data.__nusers++;
}

static NOINLINE void unlock(pthread_mutex_t *mutex)
{
    mutex->__data.__owner = 0;
    mutex->__data.__nusers--;
    if (__atomic_exchange_n(&mutex->__data.__lock, 0, __ATOMIC_RELEASE) == 2)
        CALL(SYS_futex, &mutex->__data.__lock, FUTEX_WAKE_PRIVATE, 1);
}

static volatile bool is_done;

static NOINLINE void lookup(void)
{
    while (!is_done) {
        lock(&g_cache);
        unlock(&g_cache);
        sleep_ms(5);
    }
}

static NOINLINE void flush(long duration_ms)
{
    lock(&g_cache);
    long start_ns = read_clock(CLOCK_MONOTONIC);
    sleep_ms(duration_ms);
    long held_ns = read_clock(CLOCK_MONOTONIC) - start_ns;
    unlock(&g_cache);
    say("hold_ns", held_ns);
}

static NOINLINE void use_locks(void)
{
    static struct thread first = {"reader-1", lookup, 0}, second = {"reader-2", lookup, 0};
    spawn(&first);
    spawn(&second);
    sleep_ms(150);
    for (int i = 0; i < 4; i++) {
        flush(60 + 20 * i);
        sleep_ms(40);
    }
    is_done = true;
    join(&first);
    join(&second);
}

/* It works between megabytes, so that ptrace finds it here. */
static inline __attribute__((always_inline)) void grow(long size)
{
    volatile char *memory = map(size, PROT_READ | PROT_WRITE);
    CALL(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    for (long offset = 0; offset < size; offset += 4096) {
        memory[offset] = 1;
        if (offset % MB == 0)
            burn(5);
    }
    burn(30);
}

static NOINLINE void grow_large(void)
{
    grow(36 * MB);
    say("grow_large_bytes", 36 * MB);
}

static NOINLINE void grow_small(void)
{
    grow(12 * MB);
    say("grow_small_bytes", 12 * MB);
}

void run_program(char **stack);
void run_program(char **stack)
{
    const char *job = (long)stack[0] > 1 ? stack[2] : "";
    sleep_ms(100);
    if (*job == 'c') {
        use_cpu();
    } else if (*job == 'l') {
        use_locks();
    } else {
        grow_large();
        grow_small();
    }
    sleep_ms(50);
    CALL(SYS_exit_group, 0);
}
