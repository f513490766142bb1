#include "symbolize/advice.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define ADVICE_SHARE 0.05

/* One flaw in one module, or in the code that one kind of runtime generates. */
struct flaw_cause {
    enum flaw flaw;
    bool is_generated;
    enum jit jit;
    struct module *module; /* NULL for generated code, and once the module is closed. */
    double weight;
    char *advice; /* NULL until it is needed. */
};

void advisor_deinit(struct advisor *advisor)
{
    ARRAY_FREE(cause, &advisor->causes, free(cause->advice));
    free(advisor->present.items);
    map_deinit(&advisor->cause_ids);
    interner_deinit(&advisor->sets);
}

void advisor_forget_module(struct advisor *advisor, const struct module *module)
{
    ARRAY_EACH(cause, &advisor->causes) {
        if (cause->module != module)
            continue;
        free(cause->advice);
        *cause = (struct flaw_cause){0};
    }
}

void advisor_begin_stack(struct advisor *advisor, const struct address_space *space)
{
    advisor->present.count = 0;
    advisor->jit = space->interpreter.module ? space->interpreter.jit : space->jit;
}

void advisor_note(struct advisor *advisor, enum flaw flaw, struct module *module)
{
    uint64_t key = map_key_of_pair(module ? JIT_COUNT + module->id : advisor->jit, flaw);
    struct flaw_cause *cause = MAP_ITEM(&advisor->cause_ids, key, &advisor->causes, (struct flaw_cause){0});
    uint32_t id = (uint32_t)(cause - advisor->causes.items);
    *cause = (struct flaw_cause){flaw, !module, advisor->jit, module, cause->weight, cause->advice};
    if (!ARRAY_HAS(&advisor->present, id))
        ARRAY_PUSH(&advisor->present, id);
}

uint32_t advisor_end_stack(struct advisor *advisor)
{
    size_t size = advisor->present.count * sizeof *advisor->present.items;
    return size ? 1 + interner_add(&advisor->sets, advisor->present.items, size) : 0;
}

void advisor_count(struct advisor *advisor, uint32_t flaws, double weight)
{
    if (!flaws)
        return;
    const uint32_t *ids = interner_get(&advisor->sets, flaws - 1);
    for (size_t i = 0; i < advisor->sets.entries.items[flaws - 1].size / sizeof *ids; i++)
        advisor->causes.items[ids[i]].weight += weight;
}

static const char *unwinding_advice(const struct module *module)
{
    /* Debian has it in a folder of that name, and Alpine as ld-musl-ARCH.so.1. */
    if (!module->is_program && strstr(module->file->path, "-musl"))
        return "musl's unwind tables are in its debug file: install musl-dbg on Alpine, or musl-dbgsym on Debian.";
    return "That code has no unwind tables: build it with -fasynchronous-unwind-tables, and do not strip it.";
}

static const char *generated_code_advice(const struct jit_traits *jit, enum flaw flaw)
{
    if (flaw == FLAW_UNNAMED)
        return jit->for_names ?: "No file that perfspy can read holds that code.";
    if (flaw == FLAW_NOT_IN_PERF_MAP)
        return jit->for_more_names ?: "The process's perf map or jitdump file does not cover that code.";
    return jit->for_callers ?: "Its callers can be found only where it keeps frame pointers.";
}

static char *advise(const struct flaw_cause *cause)
{
    if (cause->is_generated)
        return must_strdup(generated_code_advice(jit_traits(cause->jit), cause->flaw));
    switch (cause->flaw) {
    case FLAW_NO_UNWIND_DATA:
        return must_strdup(unwinding_advice(cause->module));
    case FLAW_STACK_SWITCH:
        return must_strdup("Go's runtime or C code was running on a system stack, and the goroutine's was not found.");
    case FLAW_PACKED_SECTION:
        return must_strdup("A debug section is damaged, or compressed with neither zlib nor zstd.");
    default:
        return names_advice(cause->module->names);
    }
}

void advisor_add_notes(struct advisor *advisor, struct profile *profile, bool has_figures)
{
    static const char *const symptoms[] = {
        [FLAW_UNNAMED] = "have unnamed frames in",
        [FLAW_NOT_IN_PERF_MAP] = "have unnamed frames in",
        [FLAW_NO_UNWIND_DATA] = "are truncated or may lack a caller in",
        [FLAW_STACK_SWITCH] = "are truncated in",
        [FLAW_PACKED_SECTION] = "may lack lines and inlined functions in",
    };
    double total = profile_sampled_weight(profile);
    ARRAY_EACH(cause, &advisor->causes) {
        double weight = TAKE_VALUE(cause->weight, 0);
        if (total == 0 || weight <= total * ADVICE_SHARE || (!cause->is_generated && !cause->module))
            continue;
        char share[16] = "Some";
        if (has_figures)
            snprintf(share, sizeof share, "%.0f%% of", 100 * weight / total);
        cause->advice = cause->advice ?: advise(cause);
        profile_add_passing_note(profile, "%s samples %s %s. %s", share, symptoms[cause->flaw],
                                 cause->is_generated ? "generated code" : cause->module->file->path, cause->advice);
    }
}
