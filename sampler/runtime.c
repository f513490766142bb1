#include "sampler/runtime.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"
#include "sampler/event.h"
#include "symbolize/arch/go.h"
#include "symbolize/go/module_data.h"

/* A target can map new files for ever. */
#define MAX_OTHER_FILES 4096

void runtime_binaries_deinit(struct runtime_binaries *binaries)
{
    MAP_EACH(entry, &binaries->found) {
        struct runtime_binary *binary = entry->pointer;
        free(binary->details);
        free(binary);
    }
    map_deinit(&binaries->found);
    map_deinit(&binaries->others);
}

static struct runtime_binary *recognise(struct runtime_binaries *binaries, const struct elf_file *file,
                                        const struct stat *status)
{
    /* Copies of one build share an entry, as some programs unpack their interpreter anew at each start. */
    uint64_t key = *file->build_id ? hash_bytes(file->build_id, strlen(file->build_id)) ^ (uint64_t)status->st_size
                                   : file_identity(status);
    if (map_get(&binaries->found, key))
        return map_get_pointer(&binaries->found, key);
    for (enum runtime_id id = RUNTIME_NONE + 1; id < RUNTIME_COUNT; id++) {
        struct runtime_binary found = {.runtime = runtimes[id]};
        if (!runtimes[id]->recognise(file, &found))
            continue;
        struct runtime_binary *binary = MUST_COPY(found);
        map_put_pointer(&binaries->found, key, binary);
        return binary;
    }
    return NULL;
}

static struct go_slot find_go_slot(const struct elf_file *file, uint64_t load_bias)
{
    struct go_module_data module;
    struct go_slot slot =
        file->is_go && go_module_data_find(file, &module) ? arch_go_find_slot(file, module.text) : (struct go_slot){0};
    slot.offset_address += slot.offset_address ? load_bias : 0;
    return slot;
}

struct runtime_instance runtime_find(struct runtime_binaries *binaries, struct mapped_code *code)
{
    struct runtime_instance instance = {0};
    struct stat status;
    if (code->fd < 0 || fstat(code->fd, &status) != 0)
        return instance;
    uint64_t known = map_get(&binaries->others, file_identity(&status));
    if (known) {
        code->go.offset = known - 1;
        return instance;
    }
    struct elf_file *file = elf_file_open(fcntl(code->fd, F_DUPFD_CLOEXEC, 0), -1, code->path);
    if (file && elf_file_load_bias(file, code->start, code->end, code->file_offset, &instance.load_bias)) {
        instance.binary = recognise(binaries, file, &status);
        code->go = find_go_slot(file, instance.load_bias);
        if (binaries->others.count >= MAX_OTHER_FILES)
            map_deinit(&binaries->others);
        if (!instance.binary && !code->go.offset_address && code->go.offset + 1)
            map_put(&binaries->others, file_identity(&status), code->go.offset + 1);
    }
    elf_file_close(file);
    return instance;
}
