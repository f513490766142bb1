#include "sampler/pipeline/thread_naming.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "sampler/target/process_command.h"

/* The names are read after the capture, when the thread may have gone and another have its pthread id. */
static const char *find_python_name(struct process_image *image, pid_t tid, const struct known_thread *thread,
                                    uint64_t ts_ns)
{
    if (image->python_names_read_ns < ts_ns && pacer_is_due(&image->python_names_pacer)) {
        pacer_begin(&image->python_names_pacer);
        image->python_names_read_ns = clock_now_ns();
        python_thread_name_list_deinit(&image->python_names);
        python_read_thread_names(&image->python.interpreter, proc_live_thread(image->pid),
                                 image->python.runtime_address, &image->python_names);
        pacer_end(&image->python_names_pacer);
    }
    ARRAY_EACH(known, &image->python_names) {
        if (tid == image->pid ? known->thread_id == thread->thread_pointer : known->inner_tid == thread->inner_tid)
            return known->name;
    }
    return NULL;
}

uint32_t pipeline_add_name(struct pipeline *pipeline, pid_t pid, const char *kernel_name)
{
    char name[PROC_NAME_SIZE];
    snprintf(name, sizeof name, "%s", kernel_name);
    if (!pipeline->options->keeps_command_line)
        process_command_trim_name(pid, name);
    return profile_add_string(pipeline->profile, name);
}

/* Says whether the name changed. Without a capture to give `kernel_name`, it is read anew now and then, as a thread is
 * often named after it has gone to sleep. */
static bool update_name(struct pipeline *pipeline, struct process_image *image, pid_t tid, const char *kernel_name,
                        uint64_t ts_ns)
{
    struct profile *profile = pipeline->profile;
    const uint64_t min_interval_ns = 20 * NS_PER_MS, max_capture_interval_ns = 250 * NS_PER_MS;
    struct known_thread *thread = process_image_thread(image, tid);
    uint32_t earlier = thread->name;
    struct proc_stat stat;
    if (ts_ns >= thread->naming_due_ns) {
        thread->first_seen_ns = thread->first_seen_ns ?: ts_ns;
        uint64_t age_ns = ts_ns - MIN(thread->first_seen_ns, ts_ns);
        thread->naming_due_ns =
            ts_ns + MAX(min_interval_ns, kernel_name ? MIN(age_ns, max_capture_interval_ns) : age_ns);
        const char *name = image->python_module ? find_python_name(image, tid, thread, ts_ns) : NULL;
        thread->has_own_name |= name != NULL;
        if (name)
            thread->name = profile_add_string(profile, name);
        else if (!kernel_name && proc_read_stat(tid, &stat))
            kernel_name = stat.name;
    }
    if (kernel_name && !thread->has_own_name && strcmp(thread->kernel_name, kernel_name) != 0) {
        snprintf(thread->kernel_name, sizeof thread->kernel_name, "%s", kernel_name);
        thread->name = pipeline_add_name(pipeline, image->pid, kernel_name);
    }
    return thread->name != earlier;
}

static bool is_thread_wanted(const struct recorder_options *options, pid_t tid, const char *name)
{
    for (size_t i = 0; i < options->thread_glob_count; i++) {
        char number[16];
        snprintf(number, sizeof number, "%d", tid);
        if (fnmatch(options->thread_globs[i], name, 0) == 0 || fnmatch(options->thread_globs[i], number, 0) == 0)
            return true;
    }
    return options->thread_glob_count == 0;
}

void pipeline_name_thread(struct pipeline *pipeline, struct process_image *image, pid_t tid, const char *kernel_name,
                          uint64_t ts_ns)
{
    const struct recorder_options *options = pipeline->options;
    struct known_thread *thread = process_image_thread(image, tid);
    if (!options->keep_threads_apart && !options->thread_glob_count) {
        thread->naming_due_ns = UINT64_MAX;
        thread->is_wanted = true;
    } else if (update_name(pipeline, image, tid, kernel_name, ts_ns) || thread->name == STRING_EMPTY) {
        thread->is_wanted = is_thread_wanted(options, tid, profile_string(pipeline->profile, thread->name));
        thread->merged_sample = 0;
    }
}

bool pipeline_find_thread(struct pipeline *pipeline, struct process_image *image, pid_t tid, uint64_t ts_ns,
                          uint32_t *entry)
{
    const struct known_thread *thread = process_image_meet_thread(image, tid);
    if (ts_ns >= thread->naming_due_ns)
        pipeline_name_thread(pipeline, image, tid, NULL, ts_ns);
    if (thread->is_wanted)
        *entry = process_image_thread_entry(image, pipeline->profile, tid);
    return thread->is_wanted;
}

void pipeline_rename_thread(struct pipeline *pipeline, struct process_image *image, pid_t tid, uint32_t name)
{
    struct known_thread *thread = process_image_meet_thread(image, tid);
    thread->name = name;
    thread->is_wanted = is_thread_wanted(pipeline->options, tid, profile_string(pipeline->profile, name));
    if (thread->entry)
        process_image_thread_entry(image, pipeline->profile, tid);
}
