/* Part of perfspy.h: self-profiling. Between calls it holds no descriptor that the program could close. */
#ifndef PERFSPY_RECORDER_H
#define PERFSPY_RECORDER_H

#include <stdarg.h>
#include <stdio.h>

#include "buffer.h"
#include "spawn.h"

#define PERFSPY_RECORDING_FILE "recording.perfspy"
#define PERFSPY_MESSAGES_FILE "messages"
#define PERFSPY_START_PATIENCE_S 60

enum {
    PERFSPY_PATH_SIZE = sizeof perfspy_v1_recorder.folder + 32,
    PERFSPY_MAX_ARGUMENTS = 128
};

PERFSPY_COLD __attribute__((format(printf, 1, 2), returns_nonnull)) const char *perfspy_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(perfspy_v1_recorder.message, sizeof perfspy_v1_recorder.message, format, arguments);
    va_end(arguments);
    return perfspy_v1_recorder.message;
}

/* Fails with the message that perfspy wrote to that file, or with `otherwise` if it wrote none. */
PERFSPY_COLD const char *perfspy_fail_as_told(const char *path, const char *otherwise)
{
    char text[sizeof perfspy_v1_recorder.message];
    size_t length = strlen(perfspy_read_file(path, text, sizeof text));
    while (length && text[length - 1] == '\n')
        text[--length] = '\0';
    return perfspy_fail("%s", !length ? otherwise : strncmp(text, "perfspy: ", 9) == 0 ? text + 9 : text);
}

static inline const char *perfspy_program(void)
{
    const char *program = perfspy_libc_secure_getenv("PERFSPY_PROGRAM");
    return program && *program ? program : "perfspy";
}

PERFSPY_COLD const char *perfspy_run(struct perfspy_job *job)
{
    if (perfspy_libc_getauxval(PERFSPY_AT_SECURE))
        return "a setuid or setgid program cannot run perfspy, as its PATH is not to be trusted";
    int error = perfspy_spawn(job);
    return !error ? NULL
                  : perfspy_fail("cannot run %s: %s. Put perfspy on the PATH, or set PERFSPY_PROGRAM to where it is.",
                                 job->arguments[0], strerror(error));
}

/* Its stdout goes to `out_fd`, unless that is -1. */
PERFSPY_COLD const char *perfspy_run_to_end(const char *const *arguments, int out_fd)
{
    struct perfspy_job job = {arguments, out_fd, perfspy_make_memfd("perfspy-messages"), 1, NULL, 0, 0, 0};
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", job.error_fd);
    const char *error = perfspy_run(&job);
    if (!error && job.wait_status)
        error = perfspy_fail_as_told(path, "perfspy failed without a message");
    perfspy_close(job.error_fd);
    return error;
}

static inline const char *perfspy_path(const char *name, char *path)
{
    snprintf(path, PERFSPY_PATH_SIZE, "%s/%s", perfspy_v1_recorder.folder, name);
    return path;
}

PERFSPY_COLD void perfspy_remove_folder(void)
{
    static const char *const names[] = {PERFSPY_RECORDING_FILE, PERFSPY_RECORDING_FILE "-journal",
                                        PERFSPY_MESSAGES_FILE};
    char path[PERFSPY_PATH_SIZE], *folder = perfspy_v1_recorder.folder;
    if (!*folder)
        return;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        PERFSPY_CALL(SYS_unlinkat, PERFSPY_AT_FDCWD, perfspy_path(names[i], path), 0, 0);
    PERFSPY_CALL(SYS_unlinkat, PERFSPY_AT_FDCWD, folder, PERFSPY_AT_REMOVEDIR, 0);
    *folder = '\0';
}

PERFSPY_COLD const char *perfspy_make_folder(void)
{
    const char *parent = perfspy_libc_secure_getenv("TMPDIR");
    char *folder = perfspy_v1_recorder.folder;
    if (!parent || *parent != '/' || strlen(parent) > sizeof perfspy_v1_recorder.folder - 32)
        parent = "/tmp";
    perfspy_remove_folder();
    snprintf(folder, sizeof perfspy_v1_recorder.folder, "%.224s/perfspy-XXXXXX", parent);
    if (perfspy_libc_mkdtemp(folder))
        return NULL;
    *folder = '\0';
    return perfspy_fail("cannot make a folder in %s: %s. Set TMPDIR to another.", parent, strerror(errno));
}

/* The process's start time plus one, or 0 if it has ended. */
PERFSPY_COLD uint64_t perfspy_start_ticks(int pid)
{
    char path[32], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    const char *field = strrchr(perfspy_read_file(path, text, sizeof text), ')');
    if (!field || !field[1] || field[2] == 'Z')
        return 0;
    for (int i = 0; field && i < 20; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) + 1 : 0;
}

static inline int perfspy_recorder_lives(void)
{
    const struct perfspy_recorder *recorder = &perfspy_v1_recorder;
    return recorder->pid && recorder->start_ticks && perfspy_start_ticks(recorder->pid) == recorder->start_ticks;
}

static inline void perfspy_pause(void)
{
    const struct perfspy_timespec pause = {0, 2000000};
    PERFSPY_CALL(SYS_nanosleep, &pause, 0, 0, 0);
}

PERFSPY_COLD void perfspy_end_recorder(int signal_number)
{
    int pid = perfspy_v1_recorder.pid;
    if (perfspy_recorder_lives() && PERFSPY_CALL(SYS_kill, pid, signal_number, 0, 0) == 0) {
        PERFSPY_CALL(SYS_kill, pid, PERFSPY_SIGCONT, 0, 0);
        while (perfspy_recorder_lives())
            perfspy_pause();
    }
    /* A program that adopts orphans, as pid 1 does, has become its parent after all. */
    if (!perfspy_start_ticks(pid))
        PERFSPY_CALL(SYS_wait4, pid, 0, PERFSPY_WAIT_NOHANG, 0);
    perfspy_v1_recorder.pid = 0;
}

PERFSPY_COLD const char *perfspy_check_start(void)
{
    if (perfspy_recorder_lives())
        return "this program is being recorded already: call perfspy_stop() first";
    if (!perfspy_v1_process.header || !perfspy_v1_process.header->magic)
        return "cannot record, as the SDK has no buffer: it needs memfd_create, a descriptor, and `ulimit -f` above 65 "
               "MB";
    if (perfspy_lock_buffer())
        perfspy_unlock_buffer();
    else if (perfspy_is_recording())
        return "another perfspy is recording this program: stop that one first";
    else if (!perfspy_has_descriptor() && perfspy_libc_syscall(SYS_geteuid) != 0)
        return "cannot record, as this program has closed the SDK's descriptor";
    return NULL;
}

/* Runs `perfspy record` on this process with `options`, and waits for it to begin. Its messages go to `error_fd`. */
PERFSPY_COLD const char *perfspy_start_recorder(const char *const *options, int error_fd)
{
    struct perfspy_recorder *recorder = &perfspy_v1_recorder;
    char pid[16];
    const char *arguments[PERFSPY_MAX_ARGUMENTS + 6] = {perfspy_program(), "record", "--quiet", "--pid", pid};
    snprintf(pid, sizeof pid, "%d", perfspy_pid());
    for (size_t i = 0; options[i]; i++)
        arguments[5 + i] = options[i];
    uint64_t earlier = PERFSPY_LOAD(*perfspy_v1_session), session;
    struct perfspy_job job = {arguments, -1, error_fd, 0, NULL, 0, 0, 0};
    const char *error = perfspy_run(&job);
    if (error)
        return error;
    /* Yama lets only ancestors trace a process. perfspy takes far longer to start than this does. */
    PERFSPY_CALL(SYS_prctl, PERFSPY_PR_SET_PTRACER, job.pid, 0, 0);
    recorder->pid = job.pid;
    recorder->start_ticks = perfspy_start_ticks(job.pid);
    uint64_t deadline_ns = perfspy_now_ns() + PERFSPY_START_PATIENCE_S * UINT64_C(1000000000);
    while ((session = PERFSPY_LOAD(*perfspy_v1_session)) == earlier || !session) {
        int lives = perfspy_recorder_lives();
        if (!lives || perfspy_now_ns() > deadline_ns) {
            perfspy_end_recorder(PERFSPY_SIGKILL);
            return lives ? "perfspy did not begin to record within a minute"
                         : "perfspy ended before it began to record";
        }
        perfspy_pause();
    }
    return NULL;
}

PERFSPY_COLD const char *perfspy_start_locked(const char *title, const char *const *more)
{
    char path[PERFSPY_PATH_SIZE], messages[PERFSPY_PATH_SIZE];
    const char *options[PERFSPY_MAX_ARGUMENTS + 1] = {"--output", path, "--title", title};
    for (size_t count = title && *title ? 4 : 2; (options[count] = more ? *more++ : NULL) != NULL;)
        if (++count == PERFSPY_MAX_ARGUMENTS)
            return "there are too many options for perfspy";
    const char *error = perfspy_check_start();
    if (error || (error = perfspy_make_folder()) != NULL)
        return error;
    perfspy_path(PERFSPY_RECORDING_FILE, path);
    int error_fd = perfspy_open(perfspy_path(PERFSPY_MESSAGES_FILE, messages), O_WRONLY | O_CREAT);
    error = perfspy_start_recorder(options, error_fd);
    perfspy_close(error_fd);
    if (error && error != perfspy_v1_recorder.message)
        error = perfspy_fail_as_told(messages, error);
    if (error)
        perfspy_remove_folder();
    return error;
}

PERFSPY_COLD const char *perfspy_stop_locked(void)
{
    char path[PERFSPY_PATH_SIZE];
    struct stat file;
    if (!perfspy_v1_recorder.pid)
        return "there is no recording to stop: call perfspy_start() first";
    perfspy_end_recorder(PERFSPY_SIGTERM);
    /* A perfspy that ends normally sets the session to 0. */
    uint64_t session = PERFSPY_LOAD(*perfspy_v1_session);
    int was_killed = session && perfspy_lock_buffer();
    if (was_killed) {
        perfspy_end_session(session);
        perfspy_unlock_buffer();
        return "perfspy was killed, so the recording has only what it had saved by then";
    }
    if (!*perfspy_v1_recorder.folder || stat(perfspy_path(PERFSPY_RECORDING_FILE, path), &file) == 0)
        return NULL;
    const char *error = perfspy_fail_as_told(perfspy_path(PERFSPY_MESSAGES_FILE, path), "perfspy left no recording");
    perfspy_remove_folder();
    return error;
}

PERFSPY_COLD const char *perfspy_find_recording(char *path)
{
    perfspy_path(PERFSPY_RECORDING_FILE, path);
    if (!*perfspy_v1_recorder.folder)
        return "there is no recording: call perfspy_start() and perfspy_stop() first";
    return perfspy_recorder_lives() ? "the recording is still going on: call perfspy_stop() first" : NULL;
}

PERFSPY_COLD const char *perfspy_save_locked(const char *path)
{
    char recording[PERFSPY_PATH_SIZE];
    const char *arguments[] = {perfspy_program(), "render", "--quiet", recording, "--output", path, NULL};
    if (!path || !*path || strcmp(path, "-") == 0)
        return "perfspy_save() needs the name of a file";
    const char *error = perfspy_find_recording(recording);
    return error ? error : perfspy_run_to_end(arguments, -1);
}

static inline int perfspy_lock_recorder(void)
{
    return !__atomic_exchange_n(&perfspy_v1_recorder.is_busy, 1, __ATOMIC_ACQUIRE);
}

static inline const char *perfspy_unlock_recorder(const char *result)
{
    PERFSPY_STORE(perfspy_v1_recorder.is_busy, 0);
    return result;
}

#define PERFSPY_LOCKED(call) \
    (perfspy_lock_recorder() ? perfspy_unlock_recorder(call) \
                             : "another thread is starting, stopping or reading a recording")

static inline const char *perfspy_start(const char *title)
{
    return perfspy_start_with(title, NULL);
}

static inline const char *perfspy_start_with(const char *title, const char *const *options)
{
    return PERFSPY_LOCKED(perfspy_start_locked(title, options));
}

static inline const char *perfspy_stop(void)
{
    return PERFSPY_LOCKED(perfspy_stop_locked());
}

static inline const char *perfspy_save(const char *path)
{
    return PERFSPY_LOCKED(perfspy_save_locked(path));
}

#endif
