#include "sampler/process_image.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"

struct process_image *process_image_new(pid_t pid, uint32_t name)
{
    struct process_image *image = must_alloc(sizeof *image);
    *image = (struct process_image){.pid = pid, .name = name};
    return image;
}

struct process_image *process_image_fork(const struct process_image *parent, pid_t pid)
{
    struct process_image *image = process_image_new(pid, parent->name);
    address_space_copy(&parent->space, &image->space);
    return image;
}

void process_image_free(struct process_image *image)
{
    if (!image)
        return;
    if (image->perf_map)
        perf_map_close(image->perf_map);
    address_space_deinit(&image->space);
    map_deinit(&image->threads);
    free(image);
}

struct module *process_image_map(struct process_image *image, struct module_set *modules, struct mapped_code *code)
{
    struct mapping mapping = {.start = code->start, .end = code->end};
    struct module *module = code->fd < 0 ? NULL : module_set_add(modules, TAKE_FD(code->fd), code->root_fd, code->path);
    if (module && module_load_bias(module, code->start, code->end, code->file_offset, &mapping.load_bias))
        mapping.module = module;
    address_space_map(&image->space, &mapping);
    return mapping.module;
}

static struct perf_map *open_perf_map(pid_t pid)
{
    struct proc_status status;
    AUTO_CLOSE int root_fd = file_open(O_PATH | O_DIRECTORY, "/proc/%d/root", proc_live_thread(pid));
    if (root_fd < 0 || !proc_read_status(pid, &status))
        return NULL;
    return perf_map_open(root_fd, status.inner_id, status.effective_uid);
}

struct perf_map *process_image_perf_map(struct process_image *image, uint64_t ts_ns)
{
    if (image->perf_map_read_ns < ts_ns) {
        image->perf_map_read_ns = clock_now_ns();
        if (!image->perf_map)
            image->perf_map = open_perf_map(image->pid);
        if (image->perf_map)
            perf_map_refresh(image->perf_map);
    }
    return image->perf_map;
}

uint32_t process_image_thread(struct process_image *image, struct profile *profile, pid_t tid, const char *name)
{
    uint64_t position = map_get(&image->threads, (uint64_t)tid);
    if (!position) {
        position =
            profile_add_thread(profile, &(struct thread){.pid = image->pid, .tid = tid, .process_name = image->name}) +
            1ULL;
        map_put(&image->threads, (uint64_t)tid, position);
    }
    profile->threads.items[position - 1].name = profile_add_string(profile, name);
    return (uint32_t)position - 1;
}
