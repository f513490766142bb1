#include "sampler/sources/probes/expected_files.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/arch/system.h"

#define SYSTEM_FOLDERS \
    "/usr/local/lib:/lib/" ARCH_LIBRARY_FOLDER ":/usr/lib/" ARCH_LIBRARY_FOLDER ":/lib64:/usr/lib64:/lib:/usr/lib"

enum {
    MAX_FILES = 512
};

static char *expand_origin(const char *folder, const char *origin)
{
    static const char *const spellings[] = {"$ORIGIN", "${ORIGIN}"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strncmp(folder, spellings[i], strlen(spellings[i])) == 0)
            return must_format("%s%s", origin, folder + strlen(spellings[i]));
    return must_strdup(*folder ? folder : ".");
}

/* The real path of the first such file in `folders`, which may be NULL; or NULL. */
static char *search(const char *name, const char *folders, const char *origin, int mode)
{
    if (strchr(name, '/'))
        return access(name, mode) == 0 ? realpath(name, NULL) : NULL;
    AUTO_FREE char *list = folders ? must_strdup(folders) : NULL;
    for (char *rest = list, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *expanded = expand_origin(folder, origin);
        AUTO_FREE char *path = must_format("%s/%s", expanded, name);
        if (access(path, mode) == 0)
            return realpath(path, NULL);
    }
    return NULL;
}

static int open_regular(const char *path)
{
    return path ? file_reopen_regular(file_open(O_PATH, "%s", path)) : -1;
}

static void add_path(struct catalog *catalog, struct probed_process *process, const char *path)
{
    AUTO_CLOSE int root_fd = file_open(O_PATH | O_DIRECTORY, "/");
    struct probed_file *file = catalog_add(catalog, open_regular(path), root_fd, path);
    if (file)
        probed_process_add_file(process, file);
}

/* The string of the `index`th dynamic entry with that tag, or NULL. */
static const char *dynamic_string(const struct elf_file *file, int64_t tag, size_t index)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_table(file, ".dynamic", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag && index-- == 0)
            return elf_strptr(file->elf, header.sh_link, entry.d_un.d_val);
    return NULL;
}

static void add_libraries(struct catalog *catalog, struct probed_process *process, const struct elf_file *file)
{
    AUTO_FREE char *copy = must_strdup(file->path);
    const char *origin = dirname(copy), *name;
    const char *const places[] = {dynamic_string(file, DT_RPATH, 0), getenv("LD_LIBRARY_PATH"),
                                  dynamic_string(file, DT_RUNPATH, 0), SYSTEM_FOLDERS};
    for (size_t i = 0; process->files.count < MAX_FILES && (name = dynamic_string(file, DT_NEEDED, i)); i++) {
        AUTO_FREE char *path = NULL;
        for (size_t j = 0; j < COUNT_OF(places) && !path; j++)
            path = search(name, places[j], origin, R_OK);
        add_path(catalog, process, path);
    }
}

/* A path may have spaces in it too, so it is the fewest words that name a program. */
static char *find_program(const char *words)
{
    for (size_t length = 0; length < PATH_MAX;) {
        length += strcspn(words + length, " ");
        AUTO_FREE char *name = must_strndup(words, length);
        AUTO_FREE char *path = search(name, getenv("PATH"), ".", X_OK);
        AUTO_CLOSE int fd = open_regular(path);
        if (fd >= 0)
            return TAKE_POINTER(path);
        if (!words[length++])
            break;
    }
    return NULL;
}

/* NULL unless it is a script. */
static char *find_interpreter(const char *path)
{
    char line[256] = {0};
    AUTO_CLOSE int fd = open_regular(path);
    if (fd < 0 || read(fd, line, sizeof line - 1) < 2 || strncmp(line, "#!", 2) != 0)
        return NULL;
    line[strcspn(line, "\n")] = '\0';
    return find_program(line + strspn(line, "#! "));
}

void expected_files_add(struct catalog *catalog, struct probed_process *process, const char *command_line)
{
    AUTO_FREE char *program = find_program(command_line);
    AUTO_FREE char *interpreter = find_interpreter(program);
    add_path(catalog, process, interpreter ?: program);
    for (size_t i = 0; i < process->files.count; i++)
        add_libraries(catalog, process, process->files.items[i]->module->file);
}
