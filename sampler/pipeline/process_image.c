#include "sampler/pipeline/process_image.h"

#include "base/memory.h"

struct process_image *process_image_new(const struct host *host, pid_t pid, uint32_t name)
{
    return MUST_COPY((struct process_image){.host = host, .pid = pid, .name = name});
}

struct process_image *process_image_fork(const struct process_image *parent, pid_t pid)
{
    struct process_image *image = process_image_new(parent->host, pid, parent->name);
    address_space_copy(&parent->space, &image->space);
    image->locks.has_new_code = true;
    image->runtime = parent->runtime;
    image->cgroup = parent->cgroup;
    return image;
}

static void free_thread(struct known_thread *thread)
{
    if (thread)
        free(thread->holds.items);
    free(thread);
}

void process_image_free(struct process_image *image)
{
    if (!image)
        return;
    address_space_deinit(&image->space);
    MAP_FREE(&image->threads, free_thread);
    runtime_thread_name_list_deinit(&image->thread_names);
    free(image);
}

/* A program's own code is never unloaded, so what is mapped over it is a copy of it, as on huge pages. */
static const struct mapping *program_code_under(const struct process_image *image, const struct mapped_code *code)
{
    const struct mapping *old = address_space_find(&image->space, code->start);
    return old && old->module && old->module->is_program && code->end <= old->end ? old : NULL;
}

struct mapping process_image_map(struct process_image *image, struct module_set *modules, struct mapped_code *code,
                                 uint64_t ts_ns)
{
    struct mapping mapping = {.start = code->start, .end = code->end, .mapped_ns = ts_ns};
    if (code->fd >= 0 && code_namers_offer(&image->space.namers, &code->fd, code->path))
        return mapping;
    struct module *module = code->fd < 0 ? NULL : module_set_add(modules, TAKE_FD(code->fd), code->root_fd, code->path);
    if (module && elf_file_load_bias(module->file, code->start, code->end, code->file_offset, &mapping.load_bias))
        mapping.module = module;
    if (!module && program_code_under(image, code)) {
        code->is_moved_text = true;
        return mapping;
    }
    address_space_map(&image->space, &mapping);
    /* The process may have gone by the time that a sample needs a name for its generated code. */
    if (code->inner_pid && !image->space.namers.is_open)
        code_namers_open(&image->space.namers, &(struct process_files){code->root_fd, code->inner_pid, code->owner});
    image->locks.has_new_code |= mapping.module != NULL;
    if (code->runtime.binary) {
        image->runtime = code->runtime;
        image->space.interpreter = (struct interpreter_code){mapping.module, code->runtime.binary->runtime->jit};
    }
    return mapping;
}

static void reopen_namers(struct process_image *image)
{
    struct proc_status status;
    AUTO_CLOSE int root_fd = image->host->open_root(process_image_live_thread(image));
    if (root_fd >= 0 && image->host->proc_read_status(image->pid, &status))
        code_namers_open(&image->space.namers, &(struct process_files){root_fd, status.inner_id, status.effective_uid});
}

void process_image_refresh_namers(struct process_image *image, uint64_t ts_ns)
{
    if (image->namers_read_ns >= ts_ns)
        return;
    image->namers_read_ns = host_now_ns(image->host);
    /* The process may have changed its user or its root since we last looked. */
    if (!image->space.namers.has_source)
        reopen_namers(image);
    code_namers_refresh(&image->space.namers);
}

struct known_thread *process_image_thread(struct process_image *image, pid_t tid)
{
    return map_get_or_zalloc(&image->threads, (uint64_t)tid, sizeof(struct known_thread));
}

struct known_thread *process_image_meet_thread(struct process_image *image, pid_t tid)
{
    struct known_thread *thread = map_get_pointer(&image->threads, (uint64_t)tid);
    if (!thread) {
        thread = process_image_thread(image, tid);
        thread->awaits_fork = true;
    }
    return thread;
}

uint32_t process_image_thread_entry(struct process_image *image, struct profile *profile, pid_t tid)
{
    struct known_thread *thread = process_image_thread(image, tid);
    if (!thread->entry) {
        thread->entry = 1 + profile_add_thread(
                                profile, &(struct thread){image->pid, tid, .process_name = image->name, image->cgroup});
        if (profile->has_timeline)
            map_put(&profile->thread_marks, thread->entry - 1, host_now_ns(image->host));
    }
    profile->threads.items[thread->entry - 1].name = thread->name;
    return thread->entry - 1;
}

void process_image_move(struct process_image *image, uint32_t cgroup)
{
    if (TAKE_VALUE(image->cgroup, cgroup) == cgroup)
        return;
    MAP_EACH(entry, &image->threads) {
        struct known_thread *thread = entry->pointer;
        thread->entry = thread->merged_sample = 0;
    }
}

void process_image_forget_thread(struct process_image *image, pid_t tid)
{
    struct known_thread *thread = map_get_pointer(&image->threads, (uint64_t)tid);
    if (thread && TAKE_VALUE(thread->awaits_fork, false))
        return;
    free_thread(thread);
    map_remove(&image->threads, (uint64_t)tid);
}

static bool is_gone_again(struct known_thread *thread, bool has_gone)
{
    return TAKE_VALUE(thread->has_gone, has_gone) && has_gone;
}

void process_image_forget_unused(struct process_image *image)
{
    AUTO_FREE pid_list list = {0};
    CLEANUP(map_deinit) struct map living = {0};
    /* The main thread is listed for as long as the process lives. */
    if (image->threads.count > (map_get(&image->threads, (uint64_t)image->pid) != 0))
        image->host->proc_list_threads(image->pid, &list);
    ARRAY_EACH(tid, &list) {
        map_put(&living, (uint64_t)*tid, true);
    }
    MAP_KEEP(entry, &image->threads,
             !is_gone_again(entry->pointer, list.count && entry->key && !map_get(&living, entry->key)), free_thread);
    ARRAY_EACH(mapping, &image->space.mappings) {
        if (mapping->module)
            mapping->module->is_in_use = true;
    }
    if (image->space.interpreter.module)
        image->space.interpreter.module->is_in_use = true;
}

void process_image_renumber(struct process_image *image, struct copier *copier)
{
    image->name = copier_string(copier, image->name);
    image->cgroup = copier_string(copier, image->cgroup);
    MAP_EACH(entry, &image->threads) {
        struct known_thread *thread = entry->pointer;
        if (thread->entry)
            thread->entry = copier_thread(copier, thread->entry - 1) + 1;
        thread->name = copier_string(copier, thread->name);
        thread->last.stack = copier_stack(copier, thread->last.stack);
        thread->last.task = copier_string(copier, thread->last.task);
    }
}
