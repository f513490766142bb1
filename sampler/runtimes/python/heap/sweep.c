#include "sampler/runtimes/python/heap/sweep.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/memory.h"
#include "sampler/runtimes/python/heap/contents.h"
#include "sampler/target/pages.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
    ALIGNMENT = 16,
    SMALL_SIZE = 1024,
    MAX_CACHED_BLOCKS = 4096,
};

struct sweep {
    struct object_kinds *kinds;
    struct address_set *found;
    uint64_t next; /* The end of the last object, within which no other begins. */
};

/* `words` has PYTHON_MAX_HEADER_WORDS more than the span. */
static void search(struct sweep *sweep, struct remote_span span, const uint64_t *words)
{
    struct python_reader *reader = &sweep->kinds->reader;
    for (uint64_t address = MAX(span.runtime_address, sweep->next); address < span.runtime_address + span.size;) {
        const uint64_t *header = words + (address - span.runtime_address) / WORD_SIZE;
        const struct object_kind *kind = object_kind_of_header(sweep->kinds, header);
        uint64_t size = ALIGNMENT;
        if (kind) {
            address_set_add(sweep->found, address);
            size = kind->form == OBJECT_TEXT ? reader->layout->text_ascii_data : kind->basic_size;
        }
        sweep->next = address += roundup(size, ALIGNMENT);
    }
    if (reader->cache->blocks.count > MAX_CACHED_BLOCKS)
        remote_cache_empty(reader->cache);
}

uint64_t object_sweep(struct object_kinds *kinds, pid_t tid, struct address_set *found)
{
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!maps_read(tid, &maps))
        return 0;
    AUTO_CLOSE int pagemap_fd = file_open(O_RDONLY, "/proc/%d/pagemap", tid);
    AUTO_FREE uint64_t *words = must_zalloc(PAGES_MAX_STEP_SIZE + PYTHON_MAX_HEADER_WORDS * WORD_SIZE);
    struct sweep sweep = {kinds, found, 0};
    uint64_t total = 0;
    ARRAY_EACH(entry, &maps.entries) {
        for (uint64_t start = entry->start; pages_may_be_heap(entry) && start < entry->end;
             start += PAGES_MAX_STEP_SIZE) {
            struct remote_span pages[PAGES_MAX_STEP_UNITS];
            size_t count =
                pages_list_used(pagemap_fd, start, MIN(start + PAGES_MAX_STEP_SIZE, entry->end), PAGES_MIN_SIZE, pages);
            remote_read_spans(tid, pages, count, words);
            for (size_t i = 0; i < count; i++)
                search(&sweep, pages[i], words + i * PAGES_MIN_SIZE / WORD_SIZE);
            total += count * PAGES_MIN_SIZE;
        }
    }
    return total;
}

/* The collector's header, just before the object, links to the next one's, which links back. */
static bool is_tracked(struct python_reader *reader, uint64_t object)
{
    const uint64_t flags = 7, header = object - 2 * WORD_SIZE;
    uint64_t next = python_read_word(reader, header) & ~flags;
    return next && (python_read_word(reader, next + WORD_SIZE) & ~flags) == header;
}

bool object_is_credible(struct python_reader *reader, const struct object_kind *kind, uint64_t object)
{
    if (reader->layout->is_free_threaded || object_size(reader, kind, object) <= SMALL_SIZE)
        return true;
    if (kind->is_collected)
        return is_tracked(reader, object);
    const uint32_t most_references = 1 << 16;
    char last = 1;
    python_read(reader, object + object_inline_size(reader, kind, object) - 1, &last, 1);
    return python_read_u32(reader, object) < most_references &&
           (kind->form == OBJECT_NDARRAY || kind->form == OBJECT_BYTEARRAY ||
            ((kind->form == OBJECT_TEXT || kind->form == OBJECT_BYTES) && !last));
}
