#include "kit/replay.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "kit/capture_file.h"
#include "kit/outside.h"
#include "sampler/capture/mapped_file.h"
#include "sampler/pipeline/segmenter.h"

#define SEGMENT_NS (200 * NS_PER_MS)
#define RECALL_NS (5 * NS_PER_S)

struct player {
    struct replay *replay;
    struct capture_options options;
    char *folder;  /* The capture's, which has the binaries. */
    char root[32]; /* Stands for the target's root folder, and has only its perf maps. */
    struct profile profile;
    struct pipeline pipeline;
    struct module_set modules;
    ARRAY(const struct runtime_binary *) runtime_binaries;
    struct lock_mailbox mailbox;
    struct segmenter segmenter;
    struct backend_progress progress, counted;
};

static const json_t *last_line(const struct replay *replay)
{
    return json_array_get(replay->lines, json_array_size(replay->lines) - 1);
}

static void make_root(struct player *player)
{
    strcpy(player->root, "/tmp/perfspy-replay-XXXXXX");
    AUTO_FREE char *tmp = mkdtemp(player->root) ? must_format("%s/tmp", player->root) : NULL;
    if (!tmp || mkdir(tmp, 0700) != 0)
        give_up("cannot make a folder in /tmp");
    const char *path;
    json_t *text;
    json_object_foreach(json_object_get(last_line(player->replay), "perf_maps"), path, text)
    {
        if (!json_string_length(text))
            continue;
        AUTO_FREE char *copy = must_format("%s/%s", tmp, path_basename(path));
        FILE *file = fopen(copy, "we");
        if (!file || fputs(json_string_value(text), file) < 0 || fclose(file) != 0)
            give_up("cannot write %s", copy);
    }
}

static void remove_root(const struct player *player)
{
    AUTO_FREE char *tmp = must_format("%s/tmp", player->root);
    const char *path;
    json_t *text;
    json_object_foreach(json_object_get(last_line(player->replay), "perf_maps"), path, text)
    {
        AUTO_FREE char *copy = must_format("%s/%s", tmp, path_basename(path));
        unlink(copy);
    }
    rmdir(tmp);
    rmdir(player->root);
}

/* For a binary that is not ours to store: a file with one segment of zeros where the code was, and no names. */
static int make_stand_in(const struct mapped_code *code)
{
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr segment;
    } headers = {
        {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         .e_type = ET_DYN,
         .e_version = EV_CURRENT,
         .e_phoff = sizeof(Elf64_Ehdr),
         .e_ehsize = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 1},
        {.p_type = PT_LOAD,
         .p_flags = PF_R | PF_X,
         .p_offset = code->file_offset,
         .p_vaddr = code->file_offset,
         .p_filesz = code->end - code->start,
         .p_memsz = code->end - code->start},
    };
    int fd = memfd_create("stand-in", MFD_CLOEXEC);
    if (write(fd, &headers, sizeof headers) != sizeof headers ||
        ftruncate(fd, (off_t)(code->file_offset + headers.segment.p_filesz)) != 0)
        give_up("cannot make a stand-in for %s", code->path);
    return fd;
}

static void open_mapping(const struct player *player, struct event *event, bool has_file)
{
    struct mapped_code *code = &event->mapping;
    bool is_installed = has_file && player->options.uses_installed_files;
    if (is_installed && strcmp(code->path, VDSO_NAME) == 0) {
        mapped_file_open(event);
        return;
    }
    code->root_fd = file_open(O_PATH | O_DIRECTORY, "%s", is_installed ? "/" : player->root);
    code->owner = geteuid();
    if (!has_file)
        return;
    code->fd = is_installed ? file_open(O_RDONLY, "%s", code->path)
                            : file_open(O_RDONLY, "%s/%s", player->folder, path_basename(code->path));
    if (code->fd < 0)
        code->fd = make_stand_in(code);
}

static void discard_orders(struct lock_mailbox *mailbox)
{
    lock_order_list orders = lock_mailbox_take(mailbox);
    ARRAY_EACH(order, &orders) {
        free(order->locks.items);
    }
    free(orders.items);
}

static void play_batch(struct player *player, json_t *batch)
{
    outside_replay(batch);
    if (!player->profile.start_ns)
        player->segmenter.start_ns = player->profile.start_ns = number_at(batch, "start_ns");
    player->progress = progress_from_json(json_object_get(batch, "progress"));
    const json_t *events = json_object_get(batch, "events");
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *stored = json_array_get(events, i);
        struct event *event = event_from_json(stored);
        if (event->type == EVENT_MAPPING)
            open_mapping(player, event, number_at(stored, "has_file"));
        if (event->type == EVENT_MAPPING && event->mapping.runtime.binary)
            ARRAY_PUSH(&player->runtime_binaries, event->mapping.runtime.binary);
        pipeline_handle(&player->pipeline, event);
        event_free(event);
        player->replay->event_count++;
    }
    pipeline_end_batch(&player->pipeline);
    discard_orders(&player->mailbox);
}

static void count_progress(struct player *player, bool is_last)
{
    for (int i = 0; i < TALLY_COUNT; i++)
        player->profile.tallies[i] += player->progress.tallies[i] - player->counted.tallies[i];
    player->profile.target_cpu_ns += player->progress.used_cpu_ns - player->counted.used_cpu_ns;
    player->counted = player->progress;
    time_ledger_settle(&player->pipeline.time, &player->progress, is_last);
}

static void cut(struct player *player, uint64_t end_ns, bool is_last)
{
    struct profile segment;
    if (segmenter_cut(&player->segmenter, &player->pipeline, end_ns, is_last, &segment))
        ARRAY_PUSH(&player->replay->profiles, segment);
    upkeep_renumber(&player->pipeline.upkeep, &player->profile);
}

void replay_describe(struct profile *profile, const json_t *options)
{
    profile->command = profile_add_string(profile, json_string_value(json_object_get(options, "program")));
    profile->has_process_roots = number_at(options, "subprocesses");
    profile->wall_start_ns = 0;
}

static void start(struct player *player, enum replay_style style)
{
    json_t *stored = json_array_get(player->replay->lines, 0);
    options_from_json(stored, &player->options);
    struct recorder_options *options = &player->options.recorder;
    options->sampling.has_timeline = options->threads.keeps_apart = style != REPLAY_MERGED;
    options->sampling.is_endless = style == REPLAY_SEGMENTS;
    options->sampling.recall_ns = style == REPLAY_SEGMENTS ? RECALL_NS : 0;

    struct profile *profile = &player->profile;
    profile_init(profile, options->sampling.has_timeline);
    replay_describe(profile, stored);
    profile->backend = profile_add_string(profile, json_string_value(json_object_get(stored, "backend")));
    struct pipeline_setup setup = {.host = &outside_host,
                                   .modules = &player->modules,
                                   .is_ebpf = options->backend == BACKEND_EBPF,
                                   .has_wakes = number_at(stored, "has_wakes"),
                                   .lock_mailbox = &player->mailbox};
    struct error *error = pipeline_init(&player->pipeline, options, &setup, profile);
    if (error)
        give_up("%s", error->message);
}

static void release(struct player *player)
{
    pipeline_deinit(&player->pipeline);
    module_set_deinit(&player->modules);
    ARRAY_EACH(binary, &player->runtime_binaries) {
        free((*binary)->details);
        free((void *)*binary);
    }
    free(player->runtime_binaries.items);
    outside_reset();
    remove_root(player);
}

void replay_run(struct replay *replay, const char *path, enum replay_style style)
{
    *replay = (struct replay){.lines = capture_file_load(path)};
    replay->printed_output = json_string_value(json_object_get(last_line(replay), "printed"));
    AUTO_FREE char *path_copy = must_strdup(path);
    struct player player = {.replay = replay, .folder = dirname(path_copy)};
    make_root(&player);
    start(&player, style);
    uint64_t duration_ns = number_at(last_line(replay), "duration_ns");
    for (size_t i = 1; i + 1 < json_array_size(replay->lines); i++) {
        play_batch(&player, json_array_get(replay->lines, i));
        uint64_t settled_ns = player.progress.settled_ns;
        if (style == REPLAY_SEGMENTS && player.profile.start_ns &&
            settled_ns >= player.segmenter.start_ns + SEGMENT_NS &&
            settled_ns < player.profile.start_ns + duration_ns) {
            count_progress(&player, false);
            cut(&player, settled_ns, false);
        }
    }
    player.profile.duration_ns = duration_ns;
    uint64_t end_ns = player.profile.start_ns + duration_ns;
    pipeline_finish(&player.pipeline, end_ns);
    count_progress(&player, true);
    if (style == REPLAY_SEGMENTS)
        cut(&player, end_ns, true);
    release(&player);
    if (style == REPLAY_SEGMENTS)
        profile_deinit(&player.profile);
    else
        ARRAY_PUSH(&replay->profiles, player.profile);
}

void replay_deinit(struct replay *replay)
{
    ARRAY_EACH(profile, &replay->profiles) {
        profile_deinit(profile);
    }
    free(replay->profiles.items);
    json_decref(replay->lines);
}
