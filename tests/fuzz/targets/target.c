#include "fuzz/targets/target.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "profile/analysis/causes/picture.h"
#include "profile/analysis/stats.h"
#include "render/render.h"

const struct fuzz_target *fuzz_target_find(const char *name)
{
    static const struct fuzz_target *const targets[] = {
        &imports_target,     &snapshot_target,     &config_target, &lock_path_target,   &python_memory_target,
        &span_buffer_target, &heap_records_target, &binary_target, &python_heap_target, &go_table_target};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(targets[i]->name, name) == 0)
            return targets[i];
    return NULL;
}

void fuzz_fail(const char *condition, const char *file, int line)
{
    printf("%s:%d: %s does not hold\n", file, line, condition);
    fflush(stdout);
    abort();
}

bool fuzz_succeeded(struct error *error)
{
    FUZZ_REQUIRE(!error || *error->message);
    error_free(error);
    return !error;
}

void fuzz_append(fuzz_bytes *bytes, const void *more, size_t size)
{
    ARRAY_RESERVE(bytes, bytes->count + size + 1);
    FUZZ_REQUIRE(bytes->items);
    memcpy(bytes->items + bytes->count, more, size);
    bytes->count += size;
}

void fuzz_add_seed(fuzz_seeds *seeds, const void *data, size_t size)
{
    fuzz_bytes seed = {0};
    fuzz_append(&seed, data, size);
    ARRAY_PUSH(seeds, seed);
}

void fuzz_add_text(fuzz_seeds *seeds, const char *text)
{
    fuzz_add_seed(seeds, text, strlen(text));
}

void fuzz_add_file(fuzz_seeds *seeds, const char *path)
{
    size_t size;
    AUTO_FREE char *data = file_read(&size, "%s", path);
    FUZZ_REQUIRE(data);
    fuzz_add_seed(seeds, data, size);
}

void fuzz_seeds_deinit(fuzz_seeds *seeds)
{
    ARRAY_EACH(seed, seeds) {
        free(seed->items);
    }
    free(seeds->items);
}

struct fuzz_file fuzz_file_new(const void *data, size_t size)
{
    struct fuzz_file file = {.fd = memfd_create("input", MFD_CLOEXEC)};
    FUZZ_REQUIRE(write(file.fd, data, size) == (ssize_t)size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

void fuzz_file_close(struct fuzz_file *file)
{
    close_pointee(&file->fd);
}

static void find_causes(const struct profile *profile)
{
    AUTO_FREE bool *is_chosen = memset(must_alloc(profile->samples.count + 1), true, profile->samples.count);
    CLEANUP(causes_deinit) struct causes causes;
    causes_find(&causes, profile, &(struct cause_query){.is_chosen = is_chosen});
    CLEANUP(profile_deinit) struct profile picture;
    causes_to_profile(&picture, profile, &(struct cause_query){0});
}

void fuzz_use_profile(const struct profile *profile, size_t choice)
{
    static const char *const names[] = {"flamegraph", "folded", "speedscope", "chrometrace", "perfetto", "pprof"};
    CLEANUP(stats_deinit) struct stats stats;
    stats_init(&stats, profile, false);
    if (profile->has_timeline && profile->mode == MODE_WALL)
        find_causes(profile);
    const struct format *format;
    FUZZ_REQUIRE(fuzz_succeeded(format_from_name(names[choice % COUNT_OF(names)], &format)));
    struct render_options options = {.min_width_percent = RENDER_DEFAULT_MIN_WIDTH_PERCENT};
    FILE *nowhere = fopen("/dev/null", "we");
    fuzz_succeeded(render_profile(profile, format, &options, nowhere));
    fclose(nowhere);
}
