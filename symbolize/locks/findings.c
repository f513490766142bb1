#include "symbolize/locks/findings.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"

enum naming {
    PLAIN,
    WITH_SOURCE_FILE,
    WITH_MODULE,
    NAMING_COUNT,
};

struct origin {
    const char *scopes[NAMING_COUNT];
    uint32_t name_ids[NAMING_COUNT];
};

void lock_list_deinit(lock_list *locks)
{
    ARRAY_FREE(lock, locks, free(lock->name));
}

char *address_as_name(uint64_t runtime_address)
{
    return must_format("0x%" PRIx64, runtime_address);
}

void findings_attribute(struct findings *findings, const struct image *image, const struct variable *variable)
{
    struct origin origin = {
        .scopes = {[WITH_SOURCE_FILE] = variable->source_file, [WITH_MODULE] = image_file_name(image)}};
    while (findings->origins.count < findings->locks.count)
        ARRAY_PUSH(&findings->origins, origin);
}

static void drop_aliases(struct findings *findings)
{
    CLEANUP(map_deinit) struct map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < findings->locks.count; i++) {
        struct lock lock = findings->locks.items[i];
        if (!map_add(&seen, lock.runtime_address)) {
            free(lock.name);
            continue;
        }
        findings->origins.items[kept] = findings->origins.items[i];
        findings->locks.items[kept++] = lock;
    }
    findings->locks.count = findings->origins.count = kept;
}

void findings_deliver(struct findings *findings, lock_list *locks)
{
    drop_aliases(findings);
    CLEANUP(interner_deinit) struct interner names = {0};
    CLEANUP(map_deinit) struct map uses = {0};
    for (size_t i = 0; i < findings->locks.count; i++) {
        struct origin *origin = &findings->origins.items[i];
        for (enum naming naming = PLAIN; naming < NAMING_COUNT; naming++) {
            const char *scope = origin->scopes[naming];
            AUTO_FREE char *name =
                must_format("%s%s%s", scope ? scope : "", scope ? "::" : "", findings->locks.items[i].name);
            uint32_t id = origin->name_ids[naming] = interner_add_text(&names, name);
            if (scope || naming == PLAIN)
                map_increase(&uses, id, 1);
        }
    }
    for (size_t i = 0; i < findings->locks.count; i++) {
        const uint32_t *ids = findings->origins.items[i].name_ids;
        enum naming naming = PLAIN;
        while (naming < NAMING_COUNT && map_get(&uses, ids[naming]) > 1)
            naming++;
        struct lock lock = findings->locks.items[i];
        lock.name = naming < NAMING_COUNT ? text_printable(interner_get(&names, ids[naming]))
                                          : address_as_name(lock.runtime_address);
        ARRAY_PUSH(locks, lock);
    }
    lock_list_deinit(&findings->locks);
    free(findings->origins.items);
    *findings = (struct findings){0};
}
