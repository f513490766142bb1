/* Part of perfspy.h: what happens as the program starts, forks and exits, or as a library is loaded and unloaded.
 * Every file that includes it has these functions. The first to run does the work, and its module is the last to go. */
#ifndef PERFSPY_LIFETIME_H
#define PERFSPY_LIFETIME_H

#include "recorder.h"
#include "writer.h"

/* The child announces itself to the parent's recorder, which switches it off unless it follows children. */
PERFSPY_COLD void perfspy_on_fork_in_child(void)
{
    const struct perfspy_wire_header *header = perfspy_v1_process.header;
    char address[sizeof header->address] = "";
    int saved_errno = errno;
    if (perfspy_is_recording())
        memcpy(address, header->address, sizeof address - 1);
    perfspy_drop_buffer();
    memset(&perfspy_v1_thread, 0, sizeof perfspy_v1_thread);
    memset(&perfspy_v1_recorder, 0, sizeof perfspy_v1_recorder);
    perfspy_make_buffer(address);
    errno = saved_errno;
}

/* PERFSPY=1 or PERFSPY=config.json. A failure is reported, and the program goes on. */
PERFSPY_COLD void perfspy_start_from_environment(void)
{
    const char *value = perfspy_libc_secure_getenv("PERFSPY");
    char setting[4096], path[256];
    if (!value || !*value || strcmp(value, "0") == 0)
        return;
    snprintf(setting, sizeof setting, "%s", value);
    perfspy_libc_unsetenv("PERFSPY");
    snprintf(path, sizeof path, "perfspy-%.200s-%d.trace.json", perfspy_libc_program_name, perfspy_pid());
    int is_config = strcmp(setting, "1") != 0;
    const char *options[] = {is_config ? "--config" : "--output", is_config ? setting : path, NULL};
    const char *error = perfspy_check_start();
    if (error || (error = perfspy_start_recorder(options, 2)) != NULL)
        fprintf(stderr, "perfspy: PERFSPY=%s has no effect: %s\n", setting, error);
}

/* 101 is the first priority that a program may use, so its own constructors and destructors can have spans. */
static __attribute__((constructor(101), cold)) void perfspy_on_load(void)
{
    struct perfspy_process *process = &perfspy_v1_process;
    int saved_errno = errno;
    if (process->opener || pthread_key_create(&process->thread_key, perfspy_on_thread_exit) != 0)
        return;
    process->opener = &perfspy_v1_module;
    const char *address = perfspy_libc_secure_getenv(PERFSPY_WIRE_ADDRESS_VARIABLE);
    if (pthread_atfork(NULL, NULL, perfspy_on_fork_in_child) == 0)
        perfspy_make_buffer(address ? address : "");
    if (!address || !*address)
        perfspy_start_from_environment();
    errno = saved_errno;
}

static __attribute__((destructor(101), cold)) void perfspy_on_unload(void)
{
    struct perfspy_process *process = &perfspy_v1_process;
    if (process->opener != &perfspy_v1_module)
        return;
    int saved_errno = errno;
    process->opener = NULL;
    if (perfspy_lock_recorder()) {
        if (perfspy_v1_recorder.pid)
            perfspy_end_recorder(PERFSPY_SIGTERM);
        perfspy_remove_folder();
    }
    perfspy_drop_buffer();
    pthread_key_delete(process->thread_key);
    errno = saved_errno;
}

#endif
