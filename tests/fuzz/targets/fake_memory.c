#include "fuzz/targets/fake_memory.h"

#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"

#define LINE_SIZE sizeof((struct memory_line *)0)->bytes
#define PAGE_BYTES 4096

ssize_t __real_process_vm_readv(pid_t pid, const struct iovec *local, size_t local_count, const struct iovec *remote,
                                size_t remote_count, unsigned long flags);
__typeof__(__real_process_vm_readv) __wrap_process_vm_readv;

static struct map lines_by_number, pages;
static pid_t recorded_pid;
static fuzz_bytes *recorded_lines;
static struct memory_damage damage;

void fake_memory_set(const uint8_t *lines, size_t size)
{
    map_deinit(&lines_by_number);
    map_deinit(&pages);
    for (size_t offset = 0; offset + sizeof(struct memory_line) <= size; offset += sizeof(struct memory_line)) {
        uint64_t address;
        memcpy(&address, lines + offset, sizeof address);
        map_put_pointer(&lines_by_number, address / LINE_SIZE, (void *)(lines + offset + sizeof address));
        map_put(&pages, address / PAGE_BYTES, true);
    }
}

void fake_memory_record(pid_t pid, fuzz_bytes *lines)
{
    fake_memory_set(NULL, 0);
    recorded_pid = pid;
    recorded_lines = lines;
}

static bool read_line(struct memory_line *line)
{
    if (!recorded_lines) {
        const void *bytes = map_get_pointer(&lines_by_number, line->address / LINE_SIZE);
        if (bytes)
            memcpy(line->bytes, bytes, LINE_SIZE);
        return bytes || map_get(&pages, line->address / PAGE_BYTES);
    }
    struct iovec local = {line->bytes, LINE_SIZE}, remote = {(void *)line->address, LINE_SIZE};
    if (__real_process_vm_readv(recorded_pid, &local, 1, &remote, 1, 0) != LINE_SIZE)
        return false;
    bool is_zero = memcmp(line->bytes, (uint8_t[LINE_SIZE]){0}, LINE_SIZE) == 0;
    if (is_zero ? !map_get(&pages, line->address / PAGE_BYTES) : !map_get(&lines_by_number, line->address / LINE_SIZE))
        fuzz_append(recorded_lines, line, sizeof *line);
    map_put(&lines_by_number, line->address / LINE_SIZE, true);
    map_put(&pages, line->address / PAGE_BYTES, true);
    return true;
}

void fake_memory_damage(struct memory_damage wanted)
{
    damage = wanted;
}

/* A word is damaged alike each time that it is read. Most damage is plausible: a count or a pointer that is nearly
 * right, or a link to the object itself. */
static void damage_words(char *bytes, uint64_t address, size_t size)
{
    for (size_t offset = -address % sizeof address; offset + sizeof address <= size; offset += sizeof address) {
        uint64_t place = address + offset, luck = hash_u64(place ^ hash_u64(damage.seed)), word;
        if ((uint32_t)luck % damage.one_in)
            continue;
        memcpy(&word, bytes + offset, sizeof word);
        const uint64_t words[] = {0,        UINT64_MAX, INT64_MAX, word ^ 1ULL << (luck >> 40) % 64,
                                  word + 1, word - 16,  word + 64, place - (luck >> 40) % 8 * sizeof word};
        memcpy(bytes + offset, &words[(luck >> 32) % COUNT_OF(words)], sizeof word);
    }
}

/* A caller has a buffer for each range, or one for them all. */
static char *place_of(const struct iovec *local, size_t local_count, size_t range, size_t earlier_size)
{
    return local_count == 1 ? (char *)local->iov_base + earlier_size : local[range].iov_base;
}

ssize_t __wrap_process_vm_readv(pid_t pid, const struct iovec *local, size_t local_count, const struct iovec *remote,
                                size_t remote_count, unsigned long flags)
{
    if (pid != FAKE_PID) {
        ssize_t size = __real_process_vm_readv(pid, local, local_count, remote, remote_count, flags);
        for (size_t i = 0, left = MAX(size, 0); damage.one_in && left; left -= MIN(left, remote[i].iov_len), i++)
            damage_words(place_of(local, local_count, i, (size_t)size - left), (uintptr_t)remote[i].iov_base,
                         MIN(left, remote[i].iov_len));
        return size;
    }
    ssize_t total = 0;
    for (size_t i = 0; i < remote_count; i++) {
        for (size_t done = 0; done < remote[i].iov_len;) {
            uint64_t address = (uintptr_t)remote[i].iov_base + done, offset = address % LINE_SIZE;
            struct memory_line line = {.address = address - offset};
            if (!read_line(&line))
                return total ?: -1;
            size_t count = MIN(LINE_SIZE - offset, remote[i].iov_len - done);
            memcpy(place_of(local, local_count, i, (size_t)total - done) + done, line.bytes + offset, count);
            done += count;
            total += (ssize_t)count;
        }
    }
    return total;
}
