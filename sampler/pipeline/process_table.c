#include "sampler/pipeline/process_table.h"

static void forget_unused(void *self, uint64_t stale_ns)
{
    (void)stale_ns;
    struct process_table *table = self;
    MAP_EACH(entry, &table->images) {
        process_image_forget_unused(entry->pointer);
    }
}

static void renumber(void *self, struct copier *copier)
{
    struct process_table *table = self;
    MAP_EACH(entry, &table->images) {
        process_image_renumber(entry->pointer, copier);
    }
}

void process_table_register(struct process_table *table, upkeep *clients)
{
    upkeep_register(clients, (struct upkeep_client){table, .forget_unused = forget_unused, .renumber = renumber});
}
