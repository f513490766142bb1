#include "sampler/capture/moved_text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "symbolize/remote_memory.h"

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

bool moved_text_locate(pid_t tid, int fd, const struct maps_entry *data, struct mapped_code *code)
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
