#include "profile/analysis/causes/critical_sections.h"

#include "base/memory.h"

/* A sweep is not one instant, so now and then it finds a thread at the place while another has the lock. */
#define LEAST_RELEASER_SHARE 0.9

/* By the same chance, a few ticks can make any busy function look like a holder's. They must not decide many others. */
#define MAX_OPEN_PER_RELEASER 3

void critical_sections_deinit(struct critical_sections *sections)
{
    MAP_FREE(&sections->places, free);
}

void critical_sections_add_releaser(struct critical_sections *sections, uint64_t place, uint32_t lock)
{
    struct section_list *list = map_get_or_zalloc(&sections->places, place, sizeof *list);
    size_t i = 0;
    while (i < list->count && list->items[i].lock != lock)
        i++;
    if (i == MAX_LOCKS_OF_A_PLACE)
        return;
    list->count += i == list->count;
    list->items[i].lock = lock;
    list->items[i].releaser_count++;
}

struct section_list *critical_sections_at(const struct critical_sections *sections, uint64_t place)
{
    return map_get_pointer(&sections->places, place);
}

bool section_is_critical(const struct section *section)
{
    return section->releaser_count >= LEAST_RELEASER_SHARE * section->settled_count &&
           section->open_count <= (uint64_t)MAX_OPEN_PER_RELEASER * section->releaser_count;
}
