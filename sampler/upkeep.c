#include "sampler/upkeep.h"

#include "base/memory.h"

static void forget_module(void *context, const struct module *module)
{
    const upkeep *clients = context;
    ARRAY_EACH(client, clients) {
        if (client->forget_module)
            client->forget_module(client->self, module);
    }
}

bool upkeep_forget_unused(upkeep *clients, struct module_set *modules, uint64_t stale_ns)
{
    ARRAY_EACH(client, clients) {
        if (client->forget_unused)
            client->forget_unused(client->self, stale_ns);
    }
    return module_set_drop_unused(modules, forget_module, clients) > 0;
}

void upkeep_renumber(const upkeep *clients, struct profile *profile)
{
    CLEANUP(profile_deinit) struct profile old = *profile;
    profile_init(profile, true);
    profile->start_ns = old.start_ns;
    profile->duration_ns = old.duration_ns;
    profile->wall_start_ns = old.wall_start_ns;
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, &old, profile);
    copier_set_facts(&copier);
    copier_add_notes(&copier);
    copier_add_contents(&copier);
    ARRAY_EACH(client, clients) {
        if (client->renumber)
            client->renumber(client->self, &copier);
    }
}
