/* The format is that of tools/perf/Documentation/jitdump-specification.txt in Linux. */
#include "symbolize/jit/jitdump.h"

#include <fnmatch.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "symbolize/jit/code_map.h"

enum {
    MAGIC = 0x4a695444,
    FLAG_COUNTS_CYCLES = 1, /* Its times are on a clock that we do not have. */
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    MAX_RECORDS_PER_REFRESH = 2 << 20,
};

struct file_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t ts, flags;
};

struct record_header {
    uint32_t type, size;
    uint64_t ts;
};

struct record {
    struct record_header header;
    uint32_t pid, tid;
    uint64_t mapping_address;
    union {
        struct {
            uint64_t start, size, index;
            char name[CODE_MAP_MAX_NAME_LENGTH]; /* The code itself follows. */
        } load;
        struct {
            uint64_t old_start, start, size;
        } move;
    };
};

struct jitdump {
    int fd;
    off_t offset; /* Of the next record; 0 until the file's header has been read. */
    bool has_times;
    struct code_map code;
};

static void *open_mapped(int *fd, const char *path)
{
    bool is_dump = fnmatch("jit-[0-9]*.dump", path_basename(path), 0) == 0;
    return is_dump ? MUST_COPY((struct jitdump){.fd = TAKE_FD(*fd)}) : NULL;
}

static void close_dump(void *namer)
{
    struct jitdump *dump = namer;
    code_map_deinit(&dump->code);
    close(dump->fd);
    free(dump);
}

static void add_record(struct jitdump *dump, const struct record *record, size_t size)
{
    const size_t name_offset = offsetof(struct record, load.name);
    /* A time that is yet to come is of another time namespace. */
    uint64_t ts_ns = dump->has_times && record->header.ts <= clock_now_ns() ? record->header.ts : 0;
    if (size < name_offset)
        return;
    if (record->header.type == RECORD_LOAD) {
        code_map_add(&dump->code, (struct generated_code){record->load.start, record->load.size, ts_ns},
                     record->load.name, strnlen(record->load.name, size - name_offset));
    } else if (record->header.type == RECORD_MOVE) {
        const char *name = code_map_find(&dump->code, record->move.old_start, UINT64_MAX) ?: "";
        code_map_add(&dump->code, (struct generated_code){record->move.start, record->move.size, ts_ns}, name,
                     strlen(name));
    }
}

/* False if the next record has not been written yet, or is no record. */
static bool read_record(struct jitdump *dump)
{
    struct record record;
    ssize_t size = pread(dump->fd, &record, sizeof record, dump->offset);
    if (size < (ssize_t)sizeof record.header || record.header.size < sizeof record.header ||
        (size_t)size < MIN(record.header.size, sizeof record))
        return false;
    add_record(dump, &record, MIN(record.header.size, sizeof record));
    dump->offset += record.header.size;
    return true;
}

static bool refresh(void *namer)
{
    struct jitdump *dump = namer;
    struct file_header header;
    if (!dump->offset && pread(dump->fd, &header, sizeof header, 0) == sizeof header && header.magic == MAGIC &&
        header.size >= sizeof header) {
        dump->offset = header.size;
        dump->has_times = !(header.flags & FLAG_COUNTS_CYCLES);
    }
    for (size_t count = 0; dump->offset && count < MAX_RECORDS_PER_REFRESH && read_record(dump);)
        count++;
    return true;
}

static const char *find(void *namer, uint64_t runtime_address, uint64_t ts_ns)
{
    const struct jitdump *dump = namer;
    return code_map_find(&dump->code, runtime_address, ts_ns);
}

const struct code_namer_kind jitdump_namer = {
    .open_mapped = open_mapped, .close = close_dump, .refresh = refresh, .find = find, .has_times = true};
