#include "sampler/target/maps.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static bool parse_line(char *line, struct maps_entry *entry)
{
    entry->start = strtoull(line, &line, 16);
    if (*line != '-')
        return false;
    entry->end = strtoull(line + 1, &line, 16);
    if (strnlen(line, 6) < 6)
        return false;
    entry->is_writable = line[2] == 'w';
    entry->is_executable = line[3] == 'x';
    entry->is_shared = line[4] == 's';
    entry->file_offset = strtoull(line + 6, &line, 16);
    uint64_t major = strtoull(line, &line, 16);
    if (*line != ':')
        return false;
    entry->device = major << 32 | strtoull(line + 1, &line, 16);
    entry->inode = strtoull(line, &line, 10);
    entry->path = line + strspn(line, " ");
    return true;
}

static void find_orphaned_data(struct maps *maps)
{
    const struct maps_entry *next_file = NULL;
    for (size_t i = maps->entries.count; i-- > 0;) {
        struct maps_entry *entry = &maps->entries.items[i];
        if (entry->is_executable && next_file && next_file->file_offset && next_file->inode != entry->inode)
            entry->orphaned_data = next_file;
        else if (entry->inode)
            next_file = entry;
    }
}

bool maps_read(pid_t tid, struct maps *maps)
{
    *maps = (struct maps){.text = file_read(NULL, "/proc/%d/maps", tid)};
    for (char *rest = maps->text, *line; (line = strsep(&rest, "\n"));) {
        struct maps_entry entry = {0};
        if (parse_line(line, &entry))
            ARRAY_PUSH(&maps->entries, entry);
    }
    find_orphaned_data(maps);
    if (!maps->entries.count)
        maps_deinit(maps);
    return maps->entries.count > 0;
}

void maps_deinit(struct maps *maps)
{
    free(maps->text);
    free(maps->entries.items);
    *maps = (struct maps){0};
}
