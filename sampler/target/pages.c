#include "sampler/target/pages.h"

#include <sys/param.h>
#include <unistd.h>

/* Bits of an entry of /proc/PID/pagemap. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)

bool pages_may_be_heap(const struct maps_entry *entry)
{
    return entry->is_writable && !entry->is_shared && !entry->inode && strcmp(entry->path, "[stack]") != 0;
}

size_t pages_list_used(int pagemap_fd, uint64_t start, uint64_t end, uint32_t unit_size, struct remote_span *units)
{
    const uint64_t page_size = (uint64_t)getpagesize(), first_page = start / page_size;
    uint64_t pages[PAGES_MAX_STEP_UNITS + 1];
    size_t size = ((end - 1) / page_size - first_page + 1) * sizeof *pages, count = 0;
    bool is_known = pread(pagemap_fd, pages, size, (off_t)(first_page * sizeof *pages)) == (ssize_t)size;
    for (uint64_t unit = roundup(start, unit_size); unit < end; unit += unit_size)
        if (!is_known || pages[unit / page_size - first_page] & (PAGE_PRESENT | PAGE_SWAPPED))
            units[count++] = (struct remote_span){unit, unit_size};
    return count;
}
