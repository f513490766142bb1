/* What the pipeline knows of one process while it runs one program. */
#pragma once

#include "profile/profile.h"
#include "sampler/event.h"
#include "symbolize/address_space.h"
#include "symbolize/names/perf_map.h"

struct process_image {
    pid_t pid;
    uint32_t name;
    struct address_space space;
    struct map threads; /* A tid to its entry in the profile, plus one. */
    struct perf_map *perf_map;
    uint64_t perf_map_read_ns;
};

struct process_image *process_image_new(pid_t pid, uint32_t name);
struct process_image *process_image_fork(const struct process_image *parent, pid_t pid);

/* Accepts NULL. */
void process_image_free(struct process_image *image);

/* Takes the file's descriptor out of `code`. Returns the module, or NULL if the code is not from a readable binary. */
struct module *process_image_map(struct process_image *image, struct module_set *modules, struct mapped_code *code);

/* Its perf map, read at least up to `ts_ns`; or NULL. */
struct perf_map *process_image_perf_map(struct process_image *image, uint64_t ts_ns);

/* The thread's entry in the profile, which this makes or renames as needed. */
uint32_t process_image_thread(struct process_image *image, struct profile *profile, pid_t tid, const char *name);
