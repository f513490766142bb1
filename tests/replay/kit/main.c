/* capture_tool record FILE OPTIONS COMMAND...   records a run of the command, and prints the outputs of that run
 * capture_tool replay FILE [PREFIX]             prints the outputs of its replays, and writes each format whole
 *
 * OPTIONS is JSON, with the keys of options_from_json(). */
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "kit/capture_file.h"
#include "kit/outputs.h"
#include "kit/outside.h"
#include "kit/replay.h"
#include "sampler/pipeline/pipeline.h"
#include "sampler/target/launch.h"

/* recorder_work() begins a batch with the first of these calls, and ends it with the second. */
WRAP(event_queue_take);
WRAP(pipeline_end_batch);

WRAP(pipeline_init);

static struct {
    json_t *lines; /* NULL in a replay. */
    json_t *perf_maps;
    struct profile profile;
} run;

struct error *wrap_pipeline_init(struct pipeline *pipeline, const struct recorder_options *options,
                                 const struct pipeline_setup *setup, struct profile *profile)
{
    struct pipeline_setup own = *setup;
    own.host = &outside_host;
    return real_pipeline_init(pipeline, options, &own, profile);
}

event_list wrap_event_queue_take(struct event_queue *queue)
{
    event_list events = real_event_queue_take(queue);
    json_t *stored = json_array();
    ARRAY_EACH(event, &events) {
        json_array_append_new(stored, event_to_json(*event));
        if ((*event)->type == EVENT_MAPPING && (*event)->mapping.inner_pid) {
            AUTO_FREE char *path = must_format("/tmp/perf-%d.map", (*event)->mapping.inner_pid);
            json_object_set_new(run.perf_maps, path, json_string(""));
        }
    }
    json_t *batch = json_pack("{so,so}", "progress", progress_to_json(&queue->progress), "events", stored);
    set_number(batch, "now_ns", clock_now_ns());
    set_number(batch, "start_ns", run.profile.start_ns);
    json_array_append_new(run.lines, batch);
    outside_record(batch);
    return events;
}

void wrap_pipeline_end_batch(struct pipeline *pipeline)
{
    real_pipeline_end_batch(pipeline);
    if (!run.lines)
        return;
    /* These are read only at a cut, which a replay may make after any batch. */
    free(file_read(NULL, "/proc/sys/kernel/perf_event_max_sample_rate"));
    pid_list tids = {0};
    MAP_EACH(entry, &pipeline->processes.images) {
        outside_host.proc_list_threads((pid_t)entry->key, &tids);
    }
    free(tids.items);
    outside_pause();
}

static void check(struct error *error)
{
    if (error)
        give_up("%s", error->message);
}

/* Its stdout goes to `output_fd`. */
static struct launch prepare(char *const *command, int output_fd)
{
    struct launch launch;
    AUTO_CLOSE int own_stdout = dup(STDOUT_FILENO);
    dup2(output_fd, STDOUT_FILENO);
    check(launch_prepare(&(struct launch_options){.argv = command}, &launch));
    dup2(own_stdout, STDOUT_FILENO);
    return launch;
}

static void sample(const struct capture_options *options, struct launch *launch)
{
    if (options->attach_after_ms) {
        check(launch_release(launch));
        poll(NULL, 0, (int)options->attach_after_ms);
    }
    struct recorder *recorder;
    check(recorder_start(&options->recorder, &run.profile, &recorder));
    if (!options->attach_after_ms)
        check(launch_release(launch));
    uint64_t duration_ns = options->recorder.sampling.duration_ns;
    while (!recorder_is_finished(recorder) && (!duration_ns || clock_now_ns() < run.profile.start_ns + duration_ns)) {
        poll(&(struct pollfd){.fd = recorder_fd(recorder), .events = POLLIN}, 1, 50);
        recorder_work(recorder);
    }
    check(recorder_check_target(recorder));
    recorder_stop(recorder);
}

/* They are stored as the target left them, and then removed. */
static void read_perf_maps(void)
{
    const char *path;
    json_t *text;
    json_object_foreach(run.perf_maps, path, text)
    {
        AUTO_FREE char *contents = file_read(NULL, "%s", path);
        json_string_set(text, contents ?: "");
        unlink(path);
    }
}

static char *record(const char *path, const char *options_text, char *const *command)
{
    json_t *stored = json_loads(options_text, 0, NULL);
    if (!json_is_object(stored))
        give_up("the options are not a JSON object");
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    AUTO_CLOSE int output_fd = memfd_create("output", MFD_CLOEXEC);
    struct launch launch = prepare(command, output_fd);
    set_number(stored, "pid", (uint64_t)launch.pid);
    json_object_set_new(stored, "program", json_string(path_basename(command[0])));
    struct capture_options options;
    options_from_json(stored, &options);

    run.lines = json_pack("[o]", stored);
    run.perf_maps = json_object();
    profile_init(&run.profile, true);
    sample(&options, &launch);
    set_number(stored, "has_wakes", run.profile.has_wakes);
    int status;
    check(launch_reap(&launch, &status));
    if (status)
        give_up("%s ended with status %d", command[0], status);

    read_perf_maps();
    AUTO_FREE char *printed = file_read_fd(output_fd, NULL);
    json_t *end = json_pack("{ss,so}", "printed", printed, "perf_maps", run.perf_maps);
    set_number(end, "duration_ns", run.profile.duration_ns);
    json_array_append_new(run.lines, end);
    capture_file_save(run.lines, path);
    replay_describe(&run.profile, stored);
    return outputs_of_profile(&run.profile, NULL);
}

int main(int argc, char **argv)
{
    AUTO_FREE char *outputs = NULL;
    if (argc >= 5 && strcmp(argv[1], "record") == 0)
        outputs = record(argv[2], argv[3], argv + 4);
    else if ((argc == 3 || argc == 4) && strcmp(argv[1], "replay") == 0)
        outputs = outputs_of_capture(argv[2], argv[3]);
    else
        give_up("Usage: capture_tool record FILE OPTIONS COMMAND...\n       capture_tool replay FILE [PREFIX]");
    return fputs(outputs, stdout) < 0;
}
