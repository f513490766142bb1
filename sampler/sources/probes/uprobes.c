#include "sampler/sources/probes/uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "bpf/options.h"
#include "sampler/capture/perf_events.h"
#include "sampler/target/diagnose.h"

extern const char probes_bpf_object[], probes_bpf_object_end[];

enum {
    RING_SIZE = 4 << 20,
    ATTACH_UPROBE_MULTI = 48,
};

/* The attributes of BPF_LINK_CREATE for it, which came with Linux 6.6 and so are not in every system's headers. */
struct multi_attributes {
    uint32_t program_fd, target_fd, attach_type, flags;
    uint64_t path, file_offsets, counter_offsets, cookies;
    uint32_t count, uprobe_flags;
    int32_t pid, unused;
};

static int link_many(int program_fd, pid_t pid, const char *path, const uint64_t *file_offsets, const uint64_t *cookies,
                     size_t count)
{
    struct multi_attributes attributes = {
        .program_fd = (uint32_t)program_fd,
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = (uintptr_t)path,
        .file_offsets = (uintptr_t)file_offsets,
        .cookies = (uintptr_t)cookies,
        .count = (uint32_t)count,
        .pid = pid,
    };
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof attributes);
}

/* A kernel that knows such links objects to the folder. Its first versions took the pid for one thread, and the fix for
 * that also refuses a negative pid. */
static bool can_link_many(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    BPF_OPTIONS(bpf_prog_load_opts, options);
    options.expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI;
    AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, COUNT_OF(nothing), &options);
    const uint64_t zero = 0;
    return fd >= 0 && link_many(fd, 0, "/", &zero, &zero, 1) < 0 && errno == EBADF &&
           link_many(fd, -1, "/", &zero, &zero, 1) < 0 && errno == EINVAL;
}

struct error *uprobes_open(struct uprobes *uprobes)
{
    *uprobes = (struct uprobes){.has_multi = !getenv("PERFSPY_NO_UPROBE_MULTI") && can_link_many()};
    BPF_OPTIONS(bpf_object_open_opts, options);
    options.object_name = "perfspy_probes";
    struct bpf_object *object = uprobes->object =
        bpf_object__open_mem(probes_bpf_object, (size_t)(probes_bpf_object_end - probes_bpf_object), &options);
    if (!object)
        return error_from_errno(errno, "cannot open the embedded BPF programs");
    struct bpf_program *on_probe = bpf_object__find_program_by_name(object, "on_probe");
    struct bpf_map *ring = bpf_object__find_map_by_name(object, "ring");
    bpf_map__set_max_entries(ring, RING_SIZE);
    bpf_map__set_autocreate(bpf_object__find_map_by_name(object, "followed"), false);
    if (uprobes->has_multi)
        bpf_program__set_expected_attach_type(on_probe, (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
    if (bpf_object__load(object) != 0)
        return error_hint(error_from_errno(errno, "cannot load the BPF programs for uprobes"),
                          "They take Linux 6.0 with CONFIG_UPROBE_EVENTS.");
    uprobes->program_fd = bpf_program__fd(on_probe);
    uprobes->ring_fd = bpf_map__fd(ring);
    BPF_OPTIONS(bpf_test_run_opts, run);
    if (bpf_prog_test_run_opts(bpf_program__fd(bpf_object__find_program_by_name(object, "learn_namespace")), &run) != 0)
        return diagnose_ebpf("run a BPF program", errno);
    uprobes->exit_link = bpf_program__attach(bpf_object__find_program_by_name(object, "on_thread_exit"));
    return uprobes->exit_link ? NULL : diagnose_ebpf("attach to the kernel's tracepoints", errno);
}

void uprobes_close(struct uprobes *uprobes)
{
    links_await_closed(&uprobes->links);
    bpf_link__destroy(uprobes->exit_link);
    bpf_object__close(uprobes->object);
    *uprobes = (struct uprobes){0};
}

/* Though it is opened on the main thread, it fires in all that share its memory. */
static int link_one(int program_fd, pid_t pid, const char *path, uint64_t file_offset, uint64_t cookie)
{
    AUTO_FREE char *type = file_read(NULL, "/sys/bus/event_source/devices/uprobe/type");
    if (!type)
        return -1;
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = (uint32_t)atoi(type),
        .uprobe_path = (uintptr_t)path,
        .probe_offset = file_offset,
    };
    AUTO_CLOSE int event_fd = perf_event_open_on_thread(&attributes, pid);
    BPF_OPTIONS(bpf_link_create_opts, options);
    options.perf_event.bpf_cookie = cookie;
    return event_fd < 0 ? -1 : bpf_link_create(program_fd, event_fd, BPF_PERF_EVENT, &options);
}

struct error *uprobes_attach(struct uprobes *uprobes, pid_t pid, const struct elf_file *file, const site_list *sites,
                             uint32_t group, link_list *links)
{
    AUTO_FREE char *path = must_format("/proc/self/fd/%d", file->fd);
    AUTO_FREE uint64_t *file_offsets = must_realloc(NULL, sites->count, sizeof *file_offsets);
    AUTO_FREE uint64_t *cookies = must_realloc(NULL, sites->count, sizeof *cookies);
    for (size_t i = 0; i < sites->count; i++) {
        /* The entry is the first site, and goes in last, so that no call begins whose end would be missed. */
        const struct site *site = &sites->items[sites->count - 1 - i];
        const GElf_Phdr *segment = elf_file_segment_at(file, site->elf_address);
        file_offsets[i] = site->elf_address - segment->p_vaddr + segment->p_offset;
        cookies[i] = (uint64_t)group << COOKIE_GROUP_SHIFT | site->roles;
    }
    for (size_t i = 0; i < sites->count; i += uprobes->has_multi ? sites->count : 1) {
        int fd = uprobes->has_multi ? link_many(uprobes->program_fd, pid, path, file_offsets, cookies, sites->count)
                                    : link_one(uprobes->program_fd, pid, path, file_offsets[i], cookies[i]);
        if (fd < 0)
            return error_from_errno(errno, "the kernel refused a probe");
        ARRAY_PUSH(links, links_add(&uprobes->links, fd));
    }
    return NULL;
}

uint64_t uprobes_count_lost(const struct uprobes *uprobes)
{
    struct probe_losses losses = {0};
    uint32_t key = 0;
    bpf_map_lookup_elem(bpf_map__fd(bpf_object__find_map_by_name(uprobes->object, ".data.losses")), &key, &losses);
    return losses.hit_count;
}
