#include "symbolize/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    MAX_SEGMENTS = 1024,
    MAX_DYNAMIC_ENTRIES = 512,
};

static void read_headers(struct elf_file *file)
{
    GElf_Phdr segment;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++)
        ARRAY_PUSH(&file->segments, segment);

    GElf_Shdr header;
    file->is_go = elf_file_section(file, ".go.buildinfo", &header) != NULL;

    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    for (ssize_t i = 0; size <= BUILD_ID_MAX_SIZE && i < size; i++)
        snprintf(file->build_id + 2 * i, 3, "%02x", ((const unsigned char *)id)[i]);
}

struct elf_file *elf_file_open(int fd, int root_fd, const char *path)
{
    elf_version(EV_CURRENT);
    struct elf_file *file = MUST_COPY((struct elf_file){
        .elf = elf_begin(fd, ELF_C_READ, NULL),
        .fd = fd,
        .root_fd = root_fd < 0 ? -1 : fcntl(root_fd, F_DUPFD_CLOEXEC, 0),
        .path = must_strdup(path),
    });
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || gelf_getclass(file->elf) != ELFCLASS64) {
        elf_file_close(file);
        return NULL;
    }
    read_headers(file);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    close_pointee(&file->fd);
    close_pointee(&file->root_fd);
    ARRAY_FREE(bytes, &file->inflated, free(*bytes));
    free(file->segments.items);
    free(file->path);
    free(file);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names_index;
    if (elf_getshdrstrndx(file->elf, &names_index) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(file->elf, names_index, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

Elf_Scn *elf_file_table(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = elf_file_section(file, name, header);
    return section && header->sh_size <= ELF_MAX_TABLE_SIZE ? section : NULL;
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    return ARRAY_FIND(segment, &file->segments, segment->p_type == type);
}

const GElf_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t elf_address)
{
    return ARRAY_FIND(segment, &file->segments,
                      segment->p_type == PT_LOAD && elf_address - segment->p_vaddr < segment->p_filesz);
}

size_t elf_file_read_some(const struct elf_file *file, uint64_t elf_address, void *buffer, size_t size)
{
    const GElf_Phdr *segment = elf_file_segment_at(file, elf_address);
    if (!segment)
        return 0;
    uint64_t offset = elf_address - segment->p_vaddr;
    ssize_t count = pread(file->fd, buffer, MIN(size, segment->p_filesz - offset), (off_t)(segment->p_offset + offset));
    return count > 0 ? (size_t)count : 0;
}

bool elf_file_read(const struct elf_file *file, uint64_t elf_address, void *buffer, size_t size)
{
    return elf_file_read_some(file, elf_address, buffer, size) == size;
}

uint64_t elf_file_dynamic_value(const struct elf_file *file, int64_t tag, uint64_t fallback)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES] = {0};
    size_t count = segment ? MIN(segment->p_filesz, sizeof entries) / sizeof *entries : 0;
    if (!count || !elf_file_read(file, segment->p_vaddr, entries, count * sizeof *entries))
        return fallback;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == tag)
            return entries[i].d_un.d_val;
    return fallback;
}

bool elf_file_load_bias(const struct elf_file *file, uint64_t start, uint64_t end, uint64_t file_offset,
                        uint64_t *load_bias)
{
    /* With lld, segments share pages of the file, so the offset alone does not tell which one was mapped. */
    ARRAY_EACH(segment, &file->segments) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            segment->p_offset < file_offset + (end - start) && file_offset < segment->p_offset + segment->p_filesz) {
            *load_bias = start - file_offset - (segment->p_vaddr - segment->p_offset);
            return true;
        }
    }
    return false;
}
