#include "symbolize/names/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/files.h"
#include "base/memory.h"
#include "symbolize/names/debuginfod.h"
#include "symbolize/names/dwarf/split_dwarf.h"
#include "symbolize/names/inflate.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* A search for one file. Once it has a file with DWARF, further tries do nothing. */
struct hunt {
    const struct debug_search *search;
    const char *build_id; /* Empty if unknown. */
    bool has_crc;
    uint32_t crc;
    struct elf_file *found;
};

static bool has_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;
    return file && (elf_file_section(file, ".debug_info", &header) || elf_file_section(file, ".zdebug_info", &header));
}

static bool crc_matches(int fd, uint32_t expected)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size > MAX_DEBUG_BYTES)
        return false;
    unsigned char block[1 << 15];
    uLong crc = crc32(0, NULL, 0);
    ssize_t count;
    for (off_t offset = 0; offset < status.st_size; offset += count) {
        count = pread(fd, block, sizeof block, offset);
        if (count <= 0)
            return false;
        crc = crc32(crc, block, (uInt)count);
    }
    return crc == expected;
}

static bool is_same_build(const struct hunt *hunt, const struct elf_file *candidate)
{
    if (*hunt->build_id && *candidate->build_id)
        return strcmp(hunt->build_id, candidate->build_id) == 0;
    return hunt->has_crc && crc_matches(candidate->fd, hunt->crc);
}

static void consider(struct hunt *hunt, int fd, int root_fd, const char *path)
{
    struct elf_file *candidate = fd < 0 ? NULL : elf_file_open(fd, root_fd, path);
    GElf_Shdr header;
    bool is_progress =
        candidate && (has_dwarf(candidate) || (!hunt->found && elf_file_section(candidate, ".symtab", &header)));
    if (is_progress && is_same_build(hunt, candidate)) {
        elf_file_close(hunt->found);
        hunt->found = candidate;
    } else {
        elf_file_close(candidate);
    }
}

PRINTF_LIKE(3) static void try_path(struct hunt *hunt, int root_fd, const char *format, ...)
{
    if (root_fd < 0 || has_dwarf(hunt->found))
        return;
    AUTO_FREE char *path = FORMAT_ARGUMENTS(format);
    consider(hunt, file_open_in_root(root_fd, path), root_fd, path);
}

static void try_build_id(struct hunt *hunt, int root_fd, const char *directory)
{
    if (*hunt->build_id)
        try_path(hunt, root_fd, "%s/.build-id/%.2s/%s.debug", directory, hunt->build_id, hunt->build_id + 2);
}

/* Looks in one of our own folders: by build id, at the path that mirrors `folder`, and flat. */
static void try_our_tree(struct hunt *hunt, const char *tree, const char *folder, const char *name)
{
    AUTO_CLOSE int root_fd = file_open(O_PATH | O_DIRECTORY, "/");
    AUTO_FREE char *absolute = realpath(tree, NULL);
    if (!absolute)
        return;
    try_build_id(hunt, root_fd, absolute);
    /* The target chose the folder, and must not lead us out of the tree with it. */
    if (!strstr(folder, ".."))
        try_path(hunt, root_fd, "%s/%s/%s", absolute, folder, name);
    try_path(hunt, root_fd, "%s/%s", absolute, name);
}

static void try_our_trees(struct hunt *hunt, const char *folder, const char *name)
{
    for (size_t i = 0; i < hunt->search->dir_count; i++)
        try_our_tree(hunt, hunt->search->dirs[i], folder, name);
    try_our_tree(hunt, SYSTEM_DEBUG_DIR, folder, name);
}

static void try_debuginfod(struct hunt *hunt)
{
    if (hunt->search->use_debuginfod && *hunt->build_id && !has_dwarf(hunt->found))
        consider(hunt, debuginfod_fetch(hunt->build_id), -1, hunt->build_id);
}

static char *folder_of(const char *path)
{
    return must_strndup(path, (size_t)(path_basename(path) - path));
}

static struct elf_file *find_separate(const struct elf_file *file, const struct debug_search *search)
{
    struct hunt hunt = {.search = search, .build_id = file->build_id};
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &hunt.crc);
    hunt.has_crc = link != NULL;
    AUTO_FREE char *folder = folder_of(file->path);
    AUTO_FREE char *usual_name = must_format("%s.debug", path_basename(file->path));
    const char *name = link ? path_basename(link) : usual_name;

    try_build_id(&hunt, file->root_fd, SYSTEM_DEBUG_DIR);
    try_path(&hunt, file->root_fd, "%s%s", folder, name);
    try_path(&hunt, file->root_fd, "%s.debug/%s", folder, name);
    try_path(&hunt, file->root_fd, SYSTEM_DEBUG_DIR "%s%s", folder, name);
    try_our_trees(&hunt, folder, name);
    try_our_trees(&hunt, folder, path_basename(file->path)); /* A copy from before it was stripped. */
    try_debuginfod(&hunt);
    return hunt.found;
}

struct elf_file *debug_file_find(const char *build_id, const char *path, const struct debug_search *search)
{
    size_t length = strspn(build_id, "0123456789abcdef");
    if (build_id[length] || length < 2)
        return NULL;
    struct hunt hunt = {.search = search, .build_id = build_id};
    AUTO_FREE char *folder = folder_of(path);
    AUTO_FREE char *usual_name = must_format("%s.debug", path_basename(path));
    try_our_trees(&hunt, folder, usual_name);
    try_our_trees(&hunt, folder, path_basename(path));
    try_debuginfod(&hunt);
    return hunt.found;
}

static struct elf_file *find_shared(const struct elf_file *file, const struct elf_file *holder,
                                    const struct debug_search *search, const char *link, const char *build_id)
{
    struct hunt hunt = {.search = search, .build_id = build_id};
    AUTO_FREE char *holder_folder = folder_of(holder->path);
    AUTO_FREE char *link_folder = folder_of(link);
    bool is_in_system_tree = strncmp(link_folder, SYSTEM_DEBUG_DIR, strlen(SYSTEM_DEBUG_DIR)) == 0;

    try_path(&hunt, holder->root_fd, "%s%s", link[0] == '/' ? "" : holder_folder, link);
    try_build_id(&hunt, file->root_fd, SYSTEM_DEBUG_DIR);
    try_our_trees(&hunt, link_folder + (is_in_system_tree ? strlen(SYSTEM_DEBUG_DIR) : 0), path_basename(link));
    try_debuginfod(&hunt);
    return hunt.found;
}

/* libdw trusts the last string of a section to end inside it. By now it has our own, decompressed copy of each. */
static void terminate_strings(const struct elf_file *file)
{
    static const char *const kinds[] = {"debug_str", "debug_line_str", "debug_info", "debug_types"};
    size_t names_index;
    if (elf_getshdrstrndx(file->elf, &names_index) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(file->elf, names_index, header.sh_name) : NULL;
        /* The same sections also go by names such as .zdebug_str, .debug_str.dwo and .gnu.debuglto_.debug_str. */
        for (size_t i = 0; name && i < COUNT_OF(kinds); i++) {
            const char *match = strstr(name, kinds[i]);
            Elf_Data *data = match && match[strlen(kinds[i])] != '_' ? elf_getdata(section, NULL) : NULL;
            if (data && data->d_buf && data->d_size)
                ((char *)data->d_buf)[data->d_size - 1] = '\0';
        }
    }
}

/* libdw would read these whole. They are a fifth of the DWARF, or more, and say nothing that we ask. */
static void hide_unused_sections(const struct elf_file *file)
{
    static const char *const names[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                        ".debug_macinfo", ".debug_pubnames", ".debug_pubtypes"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_file_section(file, names[i], &header);
        header.sh_type = SHT_NOBITS;
        header.sh_flags = 0;
        if (section)
            gelf_update_shdr(section, &header);
    }
}

static Dwarf *open_dwarf(struct debug_info *info, struct elf_file *file)
{
    hide_unused_sections(file);
    uint64_t room = MAX_DEBUG_BYTES;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        GElf_Chdr compression;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        uint64_t size = header.sh_size;
        if (size <= room && header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compression))
            size = compression.ch_size;
        if (size > room)
            return NULL;
        room -= size;
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        info->has_packed_section |= !inflate_section(file, section);
    split_dwarf_prepare(file);
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (dwarf)
        terminate_strings(file);
    return dwarf;
}

/* False if the DWARF needs a shared file that we lack. Left alone, libdw would look for that itself, outside the
 * target's root and whatever kind of file the path names. */
static bool attach_shared(struct debug_info *info, const struct elf_file *file, const struct debug_search *search)
{
    const char *link;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &link, &id);
    if (size <= 0 || size > BUILD_ID_MAX_SIZE)
        return size == 0;
    char build_id[sizeof file->build_id];
    for (ssize_t i = 0; i < size; i++)
        snprintf(build_id + 2 * i, 3, "%02x", ((const unsigned char *)id)[i]);

    info->shared = find_shared(file, info->separate ? info->separate : file, search, link, build_id);
    info->shared_dwarf = info->shared ? open_dwarf(info, info->shared) : NULL;
    if (!info->shared_dwarf || dwelf_dwarf_gnu_debugaltlink(info->shared_dwarf, &link, &id) != 0)
        return false;
    dwarf_setalt(info->dwarf, info->shared_dwarf);
    return true;
}

struct debug_info debug_info_find(const struct elf_file *file, const struct debug_search *search)
{
    struct debug_info info = {.separate = has_dwarf(file) ? NULL : find_separate(file, search)};
    if (!info.separate && !has_dwarf(file))
        info.mini = inflate_mini_debug_info(file);
    return info;
}

void debug_info_load(struct debug_info *info, struct elf_file *file, const struct debug_search *search)
{
    info->dwarf = info->separate ? open_dwarf(info, info->separate) : NULL;
    if (!info->dwarf)
        info->dwarf = open_dwarf(info, file); /* Even without .debug_info, it may have a .debug_frame. */
    if (info->dwarf && !attach_shared(info, file, search)) {
        dwarf_end(TAKE_POINTER(info->dwarf));
        info->lacks_shared_file = true;
    }
}

void debug_info_deinit(struct debug_info *info)
{
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    elf_file_close(info->separate);
    elf_file_close(info->shared);
    elf_file_close(info->mini);
    *info = (struct debug_info){0};
}
