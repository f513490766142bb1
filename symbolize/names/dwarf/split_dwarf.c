#include "symbolize/names/dwarf/split_dwarf.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"

#define SLOT_MARK "perfspy's own path"

enum {
    MAX_FILE_SIZE = 1 << 30,
    PATH_SIZE = 32,
};

/* What is added to the strings. */
struct slot {
    char mark[sizeof SLOT_MARK], path[PATH_SIZE];
};

static Elf_Data *section_data(Elf *elf, const char *name, Elf_Scn **section)
{
    GElf_Shdr header;
    *section = elf_file_section(&(struct elf_file){.elf = elf}, name, &header);
    Elf_Data *data = *section && !(header.sh_flags & SHF_COMPRESSED) ? elf_getdata(*section, NULL) : NULL;
    return data && data->d_buf ? data : NULL;
}

void split_dwarf_prepare(struct elf_file *file)
{
    Elf_Scn *section;
    GElf_Shdr header;
    Elf_Data *strings =
        elf_file_section(file, ".debug_addr", &header) ? section_data(file->elf, ".debug_str", &section) : NULL;
    Elf_Data *raw = strings ? elf_rawdata(section, NULL) : NULL;
    if (!raw || strings->d_size > UINT32_MAX - sizeof(struct slot) ||
        !memmem(strings->d_buf, strings->d_size, ".dwo", sizeof ".dwo"))
        return;
    char *bytes = must_alloc(strings->d_size + sizeof(struct slot));
    memcpy(mempcpy(bytes, strings->d_buf, strings->d_size), &(struct slot){.mark = SLOT_MARK}, sizeof(struct slot));
    raw->d_buf = strings->d_buf = bytes;
    raw->d_size = strings->d_size += sizeof(struct slot);
    ARRAY_PUSH(&file->inflated, bytes);
}

/* Makes the attribute, whose text is among the strings, give the slot's path instead. Returns that path, or NULL. */
static char *redirect(Dwarf_Attribute *attribute)
{
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(attribute->cu));
    Elf_Scn *section;
    Elf_Data *strings = section_data(elf, ".debug_str", &section);
    if (!strings || strings->d_size < sizeof(struct slot))
        return NULL;
    char *start = strings->d_buf;
    struct slot *slot = (struct slot *)(start + strings->d_size - sizeof *slot);
    uint32_t old_offset = (uint32_t)(dwarf_formstring(attribute) - start), offset = (uint32_t)(slot->path - start);
    if (memcmp(slot->mark, SLOT_MARK, sizeof slot->mark) != 0)
        return NULL;
    Elf_Data *offsets = attribute->form == DW_FORM_strp ? NULL : section_data(elf, ".debug_str_offsets", &section);
    if (attribute->form == DW_FORM_strp)
        memcpy(attribute->valp, &offset, sizeof offset);
    for (size_t at = 0; offsets && at + sizeof offset <= offsets->d_size; at += sizeof offset)
        if (memcmp((char *)offsets->d_buf + at, &old_offset, sizeof offset) == 0)
            memcpy((char *)offsets->d_buf + at, &offset, sizeof offset);
    return dwarf_formstring(attribute) == slot->path ? slot->path : NULL;
}

/* libdw trusts the last string of a section to end inside it. */
static bool has_sound_strings(int fd)
{
    struct elf_file *file = elf_file_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), -1, "");
    Elf_Scn *section;
    GElf_Shdr header;
    const Elf_Data *strings = file ? section_data(file->elf, ".debug_str.dwo", &section) : NULL;
    bool is_sound = strings && strings->d_size && !((const char *)strings->d_buf)[strings->d_size - 1] &&
                    !elf_file_section(file, ".gnu_debugaltlink", &header);
    elf_file_close(file);
    return is_sound;
}

/* libdw maps the file, so its owner must not be able to cut it short. Closes `fd`. */
static int copy_file(int fd)
{
    AUTO_CLOSE int original = fd;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size > MAX_FILE_SIZE)
        return -1;
    AUTO_CLOSE int copy = memfd_create("dwo", MFD_CLOEXEC);
    bool is_whole = copy >= 0 && sendfile(copy, fd, NULL, (size_t)status.st_size) == status.st_size;
    return is_whole && has_sound_strings(copy) ? TAKE_FD(copy) : -1;
}

/* It may be in a folder that the user named, where it was compiled, or next to the binary. */
static int find_file(const char *name, const char *folder, const struct elf_file *binary,
                     const struct debug_search *search)
{
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < search->dir_count; i++)
        fd = file_reopen_regular(file_open(O_PATH, "%s/%s", search->dirs[i], path_basename(name)));
    AUTO_FREE char *compiled = must_format("%s/%s", *name == '/' || !folder ? "" : folder, name);
    AUTO_FREE char *beside =
        must_format("%.*s%s", (int)(path_basename(binary->path) - binary->path), binary->path, path_basename(name));
    if (fd < 0 && binary->root_fd >= 0)
        fd = file_open_in_root(binary->root_fd, compiled);
    if (fd < 0 && binary->root_fd >= 0)
        fd = file_open_in_root(binary->root_fd, beside);
    return copy_file(fd);
}

bool split_dwarf_open(Dwarf_Die *skeleton, const struct elf_file *binary, const struct debug_search *search,
                      Dwarf_Die *root)
{
    Dwarf_Attribute name, folder;
    if ((!dwarf_attr(skeleton, DW_AT_dwo_name, &name) && !dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &name)) ||
        !dwarf_formstring(&name))
        return false;
    AUTO_CLOSE int fd = find_file(dwarf_formstring(&name),
                                  dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &folder)), binary, search);
    char *path = fd < 0 ? NULL : redirect(&name);
    if (!path)
        return false;
    snprintf(path, PATH_SIZE, "/proc/self/fd/%d", fd);
    bool is_found = dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, root, NULL, NULL, NULL) == 0 && root->addr;
    snprintf(path, PATH_SIZE, "/");
    return is_found;
}
