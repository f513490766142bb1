#include "sampler/pipeline/thread_naming.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* The names are read after the capture, when the thread may have gone and another have its pthread id. */
static const char *find_runtime_name(struct process_image *image, pid_t tid, const struct known_thread *thread,
                                     uint64_t ts_ns)
{
    if (image->thread_names_read_ns < ts_ns && pacer_is_due(&image->thread_names_pacer, image->host)) {
        pacer_begin(&image->thread_names_pacer, image->host);
        image->thread_names_read_ns = host_now_ns(image->host);
        runtime_thread_name_list_deinit(&image->thread_names);
        image->runtime.binary->runtime->read_thread_names(&image->runtime, process_image_live_thread(image),
                                                          &image->thread_names);
        pacer_end(&image->thread_names_pacer, image->host);
    }
    ARRAY_EACH(known, &image->thread_names) {
        if (tid == image->pid ? known->thread_id == thread->pthread : known->inner_tid == thread->inner_tid)
            return known->name;
    }
    return NULL;
}

uint32_t thread_naming_add_kernel_name(struct process_table *table, pid_t pid, const char *kernel_name)
{
    char name[PROC_NAME_SIZE];
    snprintf(name, sizeof name, "%s", kernel_name);
    if (!table->threads->keeps_command_line)
        table->host->process_command_trim_name(pid, name);
    return profile_add_string(table->profile, name);
}

/* Says whether the name changed. Without a capture to give `kernel_name`, it is read anew now and then, as a thread is
 * often named after it has gone to sleep. */
static bool update_name(struct process_table *table, struct process_image *image, pid_t tid, const char *kernel_name,
                        uint64_t ts_ns)
{
    struct profile *profile = table->profile;
    const uint64_t min_interval_ns = 20 * NS_PER_MS, max_capture_interval_ns = 250 * NS_PER_MS;
    struct known_thread *thread = process_image_thread(image, tid);
    uint32_t earlier = thread->name;
    struct proc_stat stat;
    if (ts_ns >= thread->naming_due_ns) {
        thread->first_seen_ns = thread->first_seen_ns ?: ts_ns;
        uint64_t age_ns = ts_ns - MIN(thread->first_seen_ns, ts_ns);
        thread->naming_due_ns =
            ts_ns + MAX(min_interval_ns, kernel_name ? MIN(age_ns, max_capture_interval_ns) : age_ns);
        const char *name = image->space.interpreter.module ? find_runtime_name(image, tid, thread, ts_ns) : NULL;
        thread->has_own_name |= name != NULL;
        if (name)
            thread->name = profile_add_string(profile, name);
        else if (!kernel_name && table->host->proc_read_stat(tid, &stat))
            kernel_name = stat.name;
    }
    if (kernel_name && !thread->has_own_name && strcmp(thread->kernel_name, kernel_name) != 0) {
        snprintf(thread->kernel_name, sizeof thread->kernel_name, "%s", kernel_name);
        thread->name = thread_naming_add_kernel_name(table, image->pid, kernel_name);
    }
    return thread->name != earlier;
}

static bool is_thread_wanted(const struct thread_options *options, pid_t tid, const char *name)
{
    for (size_t i = 0; i < options->glob_count; i++) {
        char number[16];
        snprintf(number, sizeof number, "%d", tid);
        if (fnmatch(options->globs[i], name, 0) == 0 || fnmatch(options->globs[i], number, 0) == 0)
            return true;
    }
    return options->glob_count == 0;
}

void thread_naming_update(struct process_table *table, struct process_image *image, pid_t tid, const char *kernel_name,
                          uint64_t ts_ns)
{
    const struct thread_options *options = table->threads;
    struct known_thread *thread = process_image_thread(image, tid);
    if (!options->keeps_apart && !options->glob_count) {
        thread->naming_due_ns = UINT64_MAX;
        thread->is_wanted = true;
    } else if (update_name(table, image, tid, kernel_name, ts_ns) || thread->name == STRING_EMPTY) {
        thread->is_wanted = is_thread_wanted(options, tid, profile_string(table->profile, thread->name));
        thread->merged_sample = 0;
    }
}

bool thread_naming_find_entry(struct process_table *table, struct process_image *image, pid_t tid, uint64_t ts_ns,
                              uint32_t *entry)
{
    const struct known_thread *thread = process_image_meet_thread(image, tid);
    if (ts_ns >= thread->naming_due_ns)
        thread_naming_update(table, image, tid, NULL, ts_ns);
    if (thread->is_wanted)
        *entry = process_image_thread_entry(image, table->profile, tid);
    return thread->is_wanted;
}

void thread_naming_rename(struct process_table *table, struct process_image *image, pid_t tid, uint32_t name)
{
    struct known_thread *thread = process_image_meet_thread(image, tid);
    thread->name = name;
    thread->is_wanted = is_thread_wanted(table->threads, tid, profile_string(table->profile, name));
    if (thread->entry)
        process_image_thread_entry(image, table->profile, tid);
}
