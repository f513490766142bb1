#include "kit/outside.h"

#include <string.h>
#include <sys/uio.h>

#include "base/files.h"
#include "base/memory.h"
#include "kit/capture_file.h"

/* The pipeline does these two without asking its host. */
WRAP(process_vm_readv);
WRAP(file_read);

/* Replayed runs all began at about this time of day. */
#define WALL_CLOCK_OFFSET_NS (1700000000 * NS_PER_S)

static _Thread_local struct {
    json_t *batch; /* NULL while paused. */
    uint64_t now_ns;
    bool is_recording;
    json_t *facts;
    struct map memories; /* A tid to a map from each address to its byte plus one. */
} outside;

static struct map *memory_of(pid_t tid)
{
    if (!map_get(&outside.memories, (uint64_t)tid))
        map_put_pointer(&outside.memories, (uint64_t)tid, must_zalloc(sizeof(struct map)));
    return map_get_pointer(&outside.memories, (uint64_t)tid);
}

static void apply_read(const json_t *read)
{
    struct map *memory = memory_of((pid_t)number_at(read, "tid"));
    uint64_t address = number_at(read, "address");
    size_t size;
    AUTO_FREE uint8_t *bytes = bytes_from_json(json_object_get(read, "bytes"), &size);
    for (size_t i = 0; i < size; i++)
        map_put(memory, address + i, bytes[i] + 1U);
    if (number_at(read, "is_cut"))
        map_remove(memory, address + size);
}

static size_t recall_memory(pid_t tid, uint64_t address, uint8_t *buffer, size_t size)
{
    size_t count = 0;
    for (uint64_t value; count < size && (value = map_get(memory_of(tid), address + count)); count++)
        buffer[count] = (uint8_t)(value - 1);
    return count;
}

static void store_memory(pid_t tid, uint64_t address, const void *bytes, size_t count, size_t wanted)
{
    AUTO_FREE uint8_t *known = must_alloc(wanted + 1);
    if (recall_memory(tid, address, known, wanted) == count && memcmp(known, bytes, count) == 0)
        return;
    json_t *read = json_pack("{si,so}", "tid", tid, "bytes", bytes_to_json(bytes, count));
    set_number(read, "address", address);
    set_number(read, "is_cut", count < wanted);
    apply_read(read);
    json_array_append_new(json_object_get(outside.batch, "memory"), read);
}

/* Takes over `value`, which is NULL for a failure. */
static void store_fact(const char *key, json_t *value)
{
    value = value ?: json_null();
    if (!json_equal(value, json_object_get(outside.facts, key)))
        json_object_set(json_object_get(outside.batch, "facts"), key, value);
    json_object_set_new(outside.facts, key, value);
}

/* Evaluates `value` only while recording, and with real reads. */
#define FACT(key, value) \
    ({ \
        if (outside.is_recording && outside.batch) { \
            json_t *batch = TAKE_POINTER(outside.batch), *found = (value); \
            outside.batch = batch; \
            store_fact(key, found); \
        } \
        json_object_get(outside.facts, key); \
    })

ssize_t wrap_process_vm_readv(pid_t tid, const struct iovec *local, unsigned long local_count,
                              const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    if (!outside.batch)
        return real_process_vm_readv(tid, local, local_count, remote, remote_count, flags);
    if (local_count != 1 || remote_count != 1)
        give_up("capture files store only reads of one range of memory");
    uint64_t address = (uintptr_t)remote->iov_base;
    if (outside.is_recording) {
        ssize_t count = real_process_vm_readv(tid, local, 1, remote, 1, flags);
        store_memory(tid, address, local->iov_base, count > 0 ? (size_t)count : 0, local->iov_len);
    }
    return (ssize_t)recall_memory(tid, address, local->iov_base, local->iov_len) ?: -1;
}

char *wrap_file_read(size_t *size, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    AUTO_FREE char *path = must_vformat(path_format, arguments);
    va_end(arguments);
    if (!outside.batch || strncmp(path, "/proc/", strlen("/proc/")) != 0)
        return real_file_read(size, "%s", path);
    AUTO_FREE char *real = NULL;
    const char *text = json_string_value(FACT(path, json_string(real = real_file_read(NULL, "%s", path))));
    if (text && size)
        *size = strlen(text);
    return text ? must_strdup(text) : NULL;
}

static uint64_t read_clock(clockid_t clock)
{
    return outside.now_ns + (clock == CLOCK_REALTIME ? WALL_CLOCK_OFFSET_NS : 0);
}

static pid_t live_thread(pid_t pid)
{
    AUTO_FREE char *key = must_format("live thread of %d", pid);
    return (pid_t)json_integer_value(FACT(key, json_integer(real_host.proc_live_thread(pid)))) ?: pid;
}

static json_t *list_real_threads(pid_t pid)
{
    pid_list list = {0};
    real_host.proc_list_threads(pid, &list);
    json_t *tids = json_array();
    ARRAY_EACH(tid, &list) {
        json_array_append_new(tids, json_integer(*tid));
    }
    free(list.items);
    return tids;
}

static void list_threads(pid_t pid, pid_list *list)
{
    AUTO_FREE char *key = must_format("threads of %d", pid);
    const json_t *tids = FACT(key, list_real_threads(pid));
    for (size_t i = 0; i < json_array_size(tids); i++)
        ARRAY_PUSH(list, (pid_t)json_integer_value(json_array_get(tids, i)));
}

/* The pipeline uses only the name. */
static bool read_stat(pid_t id, struct proc_stat *stat)
{
    AUTO_FREE char *key = must_format("name of %d", id);
    const char *name =
        json_string_value(FACT(key, real_host.proc_read_stat(id, stat) ? json_string(stat->name) : NULL));
    *stat = (struct proc_stat){0};
    snprintf(stat->name, sizeof stat->name, "%s", name ?: "");
    return name != NULL;
}

static void trim_name(pid_t pid, char *name)
{
    AUTO_FREE char *key = must_format("trimmed name %s of %d", name, pid);
    const json_t *trimmed = FACT(key, (real_host.process_command_trim_name(pid, name), json_string(name)));
    if (json_is_string(trimmed) && json_string_length(trimmed) < strlen(name))
        name[json_string_length(trimmed)] = '\0';
}

/* The pipeline calls these two only to look again for a perf map. The mapping's event has led it there already. */
static bool read_no_status(pid_t id, struct proc_status *status)
{
    (void)id;
    (void)status;
    return false;
}

static int open_no_root(pid_t tid)
{
    (void)tid;
    return -1;
}

const struct host outside_host = {
    .clock_read_ns = read_clock,
    .proc_live_thread = live_thread,
    .proc_list_threads = list_threads,
    .proc_read_stat = read_stat,
    .proc_read_status = read_no_status,
    .process_command_trim_name = trim_name,
    .open_root = open_no_root,
};

static void enter(json_t *batch, bool is_recording)
{
    outside.facts = outside.facts ?: json_object();
    outside.batch = batch;
    outside.now_ns = number_at(batch, "now_ns");
    outside.is_recording = is_recording;
}

void outside_record(json_t *batch)
{
    json_object_set_new(batch, "facts", json_object());
    json_object_set_new(batch, "memory", json_array());
    enter(batch, true);
}

void outside_replay(json_t *batch)
{
    enter(batch, false);
    json_object_update(outside.facts, json_object_get(batch, "facts"));
    const json_t *reads = json_object_get(batch, "memory");
    for (size_t i = 0; i < json_array_size(reads); i++)
        apply_read(json_array_get(reads, i));
}

void outside_pause(void)
{
    outside.batch = NULL;
}

void outside_reset(void)
{
    outside_pause();
    json_decref(TAKE_POINTER(outside.facts));
    MAP_EACH(entry, &outside.memories) {
        map_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&outside.memories);
}
