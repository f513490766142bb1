#include "sampler/capture/mapped_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbolize/remote_memory.h"

#define DELETED_SUFFIX " (deleted)"

enum {
    MAX_IMAGE_SIZE = 512 << 20,
};

static char *path_of(const struct maps_entry *entry)
{
    size_t length = strlen(entry->path), suffix_length = strlen(DELETED_SUFFIX);
    if (length > suffix_length && strcmp(entry->path + length - suffix_length, DELETED_SUFFIX) == 0)
        length -= suffix_length;
    return must_strndup(entry->path, length);
}

struct event *mapped_file_event(uint64_t ts_ns, pid_t pid, pid_t tid, const struct maps_entry *entry)
{
    struct event *event = event_new(EVENT_MAPPING, ts_ns, pid, tid);
    struct mapped_code *code = &event->mapping;
    code->start = entry->start;
    code->end = entry->end;
    code->inode = entry->inode;
    code->file_offset = entry->inode ? entry->file_offset : 0;
    if (entry->inode || strcmp(entry->path, VDSO_NAME) == 0)
        code->path = path_of(entry);
    /* A huge page takes the place of a page full of pointers to pages. */
    uint64_t huge_page_size = (uint64_t)getpagesize() / sizeof(void *) * (uint64_t)getpagesize();
    /* A mapping that the kernel reports as it is made comes without its neighbours. */
    bool is_new_file = !entry->file_offset && text_starts_with(entry->path, "/memfd:");
    code->may_be_moved_text = entry->orphaned_data || is_new_file || (entry->start | entry->end) % huge_page_size == 0;
    return event;
}

struct event *mapped_file_listing(uint64_t read_ns, pid_t pid, const struct maps *maps)
{
    struct event *event = event_new(EVENT_CODE_LISTING, clock_now_ns(), pid, pid);
    event->listing.read_ns = read_ns;
    ARRAY_EACH(entry, &maps->entries) {
        if (entry->is_executable)
            ARRAY_PUSH(&event->listing.ranges, (struct listed_code){entry->start, entry->end});
    }
    return event;
}

/* Every 64-bit process gets the same vDSO, so ours stands in for the target's. */
static int open_vdso(void)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    AUTO_CLOSE int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return -1;
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    return write(fd, image, size) == (ssize_t)size ? TAKE_FD(fd) : -1;
}

/* Only the low half is compared, and no device, because overlayfs and btrfs give stat() other numbers than /proc. */
static int keep_if_inode(int fd, uint64_t inode)
{
    AUTO_CLOSE int owned_fd = fd;
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && (uint32_t)status.st_ino == (uint32_t)inode ? TAKE_FD(owned_fd) : -1;
}

static bool copy_range(pid_t tid, const struct maps_entry *entry, int fd)
{
    char chunk[64 << 10];
    for (uint64_t done = 0, size = entry->end - entry->start; done < size;) {
        size_t wanted = size - done < sizeof chunk ? size - done : sizeof chunk;
        size_t count = remote_read_some(tid, entry->start + done, chunk, wanted);
        if (!count)
            break;
        if (pwrite(fd, chunk, count, (off_t)(entry->file_offset + done)) != (ssize_t)count)
            return false;
        done += count;
    }
    return true;
}

/* The last resort. What is loaded includes the unwind tables, the exported names and the build id. */
static int rebuild_from_memory(pid_t tid, uint64_t inode)
{
    struct maps maps;
    AUTO_CLOSE int fd = memfd_create("image", MFD_CLOEXEC);
    if (fd < 0 || !maps_read(tid, &maps))
        return -1;
    bool is_whole = true;
    uint64_t total = 0;
    ARRAY_EACH(entry, &maps.entries) {
        if (entry->inode != inode)
            continue;
        total += entry->end - entry->start;
        is_whole &= total < MAX_IMAGE_SIZE && entry->file_offset < MAX_IMAGE_SIZE && copy_range(tid, entry, fd);
    }
    maps_deinit(&maps);

    Elf64_Ehdr header;
    if (!is_whole || pread(fd, &header, sizeof header, 0) != sizeof header)
        return -1;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof header, 0) == sizeof header ? TAKE_FD(fd) : -1;
}

static int open_file(pid_t tid, const struct mapped_code *code)
{
    /* Following this link takes privilege. */
    int link_fd = file_open(O_PATH, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, code->start, code->end);
    int fd = keep_if_inode(file_reopen_regular(link_fd), code->inode);
    if (fd < 0)
        fd = keep_if_inode(file_open_in_root(code->root_fd, code->path), code->inode);
    if (fd < 0)
        fd = keep_if_inode(file_reopen_regular(file_open(O_PATH, "/proc/%d/exe", tid)), code->inode);
    /* A process that has gone has no root, and /proc gives the paths of one under chroot() from ours. Only the inode
     * shows that it is the right file. */
    if (fd < 0)
        fd = keep_if_inode(file_reopen_regular(file_open(O_PATH, "%s", code->path)), code->inode);
    return fd >= 0 ? fd : rebuild_from_memory(tid, code->inode);
}

static bool has_same_bytes(pid_t tid, const struct elf_file *file, uint64_t start, uint64_t end, uint64_t load_bias)
{
    char ours[256], theirs[sizeof ours];
    size_t size = MIN(sizeof ours, end - start);
    uint64_t middle = start + (end - start - size) / 2;
    return elf_file_read(file, middle - load_bias, ours, size) && remote_read_some(tid, middle, theirs, size) == size &&
           memcmp(ours, theirs, size) == 0;
}

static bool locate_at_bias(pid_t tid, const struct elf_file *file, uint64_t load_bias, struct mapped_code *code)
{
    const uint64_t page_size = (uint64_t)getpagesize();
    ARRAY_EACH(text, &file->segments) {
        uint64_t start = MAX(code->start, load_bias + text->p_vaddr);
        uint64_t end = MIN(code->end, load_bias + text->p_vaddr + text->p_filesz);
        if (text->p_type != PT_LOAD || !(text->p_flags & PF_X) || start >= end ||
            !has_same_bytes(tid, file, start, end, load_bias))
            continue;
        code->start = start - start % page_size;
        code->end = roundup(end, page_size);
        code->file_offset = code->start - load_bias - text->p_vaddr + text->p_offset;
        return true;
    }
    return false;
}

/* Whether `code` holds the bytes that the binary `fd` would have there. `data` is a mapping of that binary. If so, cuts
 * `code` to the part that does, and sets its offset in the file. */
static bool locate_moved_text(pid_t tid, int fd, const struct maps_entry *data, struct mapped_code *code)
{
    struct elf_file *file = elf_file_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), -1, data->path);
    bool is_found = false;
    /* Segments share pages of the file, so the offset may belong to any of several. */
    for (size_t i = 0; file && !is_found && i < file->segments.count; i++) {
        const GElf_Phdr *segment = &file->segments.items[i];
        uint64_t load_bias = data->start - data->file_offset - (segment->p_vaddr - segment->p_offset);
        is_found = segment->p_type == PT_LOAD && segment->p_offset < data->file_offset + (data->end - data->start) &&
                   data->file_offset < segment->p_offset + segment->p_filesz &&
                   locate_at_bias(tid, file, load_bias, code);
    }
    elf_file_close(file);
    return is_found;
}

/* Some programs copy their code to other memory and put that in its place, to have it on huge pages. The addresses stay
 * the same, but the mapping is no longer of the binary. The binary's data still is, and leads to it. If `code` is such
 * a copy, this makes it a mapping of that binary. */
static bool open_moved_text(pid_t tid, struct mapped_code *code)
{
    CLEANUP(maps_deinit) struct maps maps;
    const struct maps_entry *entry = maps_read(tid, &maps) ? ARRAY_FLOOR(&maps.entries, code->start) : NULL;
    const struct maps_entry *data = entry ? entry->orphaned_data : NULL;
    if (!data)
        return false;
    AUTO_FREE char *path = path_of(data);
    struct mapped_code binary = {
        .start = data->start, .end = data->end, .inode = data->inode, .path = path, .root_fd = code->root_fd};
    AUTO_CLOSE int fd = open_file(tid, &binary);
    if (fd < 0 || !locate_moved_text(tid, fd, data, code))
        return false;
    free(code->path);
    code->path = TAKE_POINTER(path);
    code->inode = data->inode;
    code->fd = TAKE_FD(fd);
    code->is_moved_text = true;
    return true;
}

void mapped_file_open(struct event *event)
{
    struct mapped_code *code = &event->mapping;
    if (code->path && !code->inode) {
        code->fd = open_vdso();
        return;
    }
    if (code->start > INT64_MAX) /* The kernel's [vsyscall]. */
        return;
    pid_t tid = event->pid;
    code->root_fd = proc_open_root(tid);
    if (code->root_fd < 0 && (tid = proc_live_thread(event->pid)) != event->pid)
        code->root_fd = proc_open_root(tid);
    if (code->root_fd < 0 && code->relative)
        code->root_fd = proc_open_root(code->relative);
    if (code->may_be_moved_text && open_moved_text(tid, code))
        return;
    struct proc_status status;
    if (code->path) {
        code->fd = open_file(tid, code);
    } else if (code->root_fd >= 0 && proc_read_status(event->pid, &status)) {
        code->inner_pid = status.inner_id;
        code->owner = status.effective_uid;
    }
}

struct runtime_instance mapped_file_find_runtime(struct runtime_binaries *binaries, pid_t pid)
{
    struct runtime_instance best = {0};
    pid_t tid = proc_live_thread(pid);
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!maps_read(tid, &maps))
        return best;
    ARRAY_EACH(entry, &maps.entries) {
        if (!entry->is_executable || (best.binary && best.binary->details))
            continue;
        struct event *event = mapped_file_event(0, pid, tid, entry);
        mapped_file_open(event);
        struct runtime_instance found = runtime_find(binaries, &event->mapping);
        best = found.binary ? found : best;
        event_free(event);
    }
    return best;
}
