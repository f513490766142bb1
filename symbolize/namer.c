#include "symbolize/namer.h"

#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "profile/language.h"
#include "symbolize/jit/generated_frame.h"

#define FRAME_NAME_MISSING_CALLER "[caller may be missing]"

/* The frames of one address, as a run of `site_frames`. */
union site {
    struct {
        uint32_t first;
        uint16_t count;
        uint16_t is_unnamed;
    };
    uint64_t packed;
};

void namer_deinit(struct namer *namer)
{
    namer_forget_frames(namer);
    free(namer->sites.items);
    free(namer->site_frames.items);
    free(namer->site_layers.items);
    advisor_deinit(&namer->advisor);
    unwritten_deinit(&namer->unwritten);
}

void namer_forget_module(struct namer *namer, const struct module *module)
{
    advisor_forget_module(&namer->advisor, module);
    if (module->id < namer->sites.count)
        map_deinit(&namer->sites.items[module->id]);
}

void namer_forget_frames(struct namer *namer)
{
    ARRAY_EACH(sites, &namer->sites) {
        map_deinit(sites);
    }
    namer->site_frames.count = namer->site_layers.count = 0;
}

static bool is_vdso(const struct module *module)
{
    return strcmp(module->file->path, VDSO_NAME) == 0;
}

static char *name_function(struct module *module, uint64_t elf_address, const char *symbol)
{
    /* The vDSO's short names are those of the C library's functions that call it. */
    if (symbol)
        return must_format("%s%s", is_vdso(module) && symbol[0] != '_' ? "__vdso_" : "", symbol);
    const struct fde_range *function = fde_index_find(module_fde_index(module), elf_address);
    return must_format("%s+0x%" PRIx64, path_basename(module->file->path), function ? function->start : elf_address);
}

static uint32_t add_source_frame(struct profile *profile, struct frame frame, const char *name, const char *module_path,
                                 const struct source_frame *source)
{
    frame.name = profile_add_string(profile, name);
    frame.module = profile_add_string(profile, module_path);
    frame.file = profile_add_string(profile, source->file ?: "");
    frame.line = source->line;
    frame.function_line = source->function_line;
    return profile_add_frame(profile, &frame);
}

static union site describe_site(struct namer *namer, struct module *module, uint64_t elf_address, bool is_brief)
{
    struct source_frame found[NAMES_MAX_INLINE_DEPTH];
    union site site = {.first = (uint32_t)namer->site_frames.count};
    site.count = (uint16_t)(is_brief && language_is_runtime_binary(module->file->path)
                                ? names_describe_briefly(module->names, elf_address, found)
                                : names_describe(module->names, elf_address, found));
    for (size_t i = 0; i < site.count; i++) {
        AUTO_FREE char *name = name_function(module, elf_address, found[i].function);
        /* No package has symbols for the inner functions of the vDSO, and its name says enough. */
        bool is_unnamed = !found[i].function && !is_vdso(module);
        site.is_unnamed |= is_unnamed;
        struct frame frame = {.kind = module->is_program ? FRAME_PROGRAM : FRAME_LIBRARY, .is_inlined = i > 0};
        if (is_unnamed) {
            frame.address = (uint32_t)elf_address;
            frame.build_id = profile_add_string(namer->profile, elf_address > UINT32_MAX ? "" : module->file->build_id);
        }
        ARRAY_PUSH(&namer->site_frames, add_source_frame(namer->profile, frame, name, module->file->path, &found[i]));
        ARRAY_PUSH(&namer->site_layers, (uint8_t)found[i].layer);
    }
    return site;
}

static union site find_site(struct namer *namer, const struct native_frame *frame, bool is_brief)
{
    struct module *module = frame->mapping->module;
    while (namer->sites.count <= module->id)
        ARRAY_PUSH(&namer->sites, (struct map){0});
    struct map *sites = &namer->sites.items[module->id];
    uint64_t elf_address = frame->runtime_address - frame->mapping->load_bias;
    uint64_t key = elf_address << 1 | is_brief;
    union site site = {.packed = map_get(sites, key)};
    if (!site.packed) {
        site = describe_site(namer, module, elf_address, is_brief);
        map_put(sites, key, site.packed);
    }
    return site;
}

struct site_frames namer_frames_at(struct namer *namer, const struct native_frame *frame)
{
    union site site = find_site(namer, frame, false);
    return (struct site_frames){namer->site_frames.items + site.first, site.count, site.is_unnamed};
}

static void push_named(struct namer *namer, const char *name, enum frame_kind kind, struct stack_builder *builder)
{
    struct frame frame = {.name = profile_add_string(namer->profile, name), .kind = (uint16_t)kind};
    builder->stack = profile_add_stack(namer->profile, builder->stack, profile_add_frame(namer->profile, &frame));
}

void namer_push_marker(struct namer *namer, const char *name, struct stack_builder *builder)
{
    push_named(namer, name, FRAME_MARKER, builder);
}

void namer_push_kernel(struct namer *namer, const char *name_or_null, struct stack_builder *builder)
{
    builder->has_unnamed |= !name_or_null;
    push_named(namer, name_or_null ? name_or_null : FRAME_NAME_UNKNOWN, FRAME_KERNEL, builder);
}

const char *namer_generated_name(const struct native_frame *frame, const struct stack_builder *builder)
{
    return code_namers_find(&builder->space->namers, frame->runtime_address, builder->ts_ns);
}

static bool push_by_code_namer(struct namer *namer, const struct native_frame *frame, struct stack_builder *builder)
{
    const char *name = namer_generated_name(frame, builder);
    if (!name)
        return false;
    struct frame named = generated_frame(namer->profile, builder->space->jit, name);
    builder->stack = profile_add_stack(namer->profile, builder->stack, profile_add_frame(namer->profile, &named));
    return true;
}

static void push_generated(struct namer *namer, const struct native_frame *frame, struct stack_builder *builder)
{
    const struct code_namers *namers = &builder->space->namers;
    if (push_by_code_namer(namer, frame, builder))
        return;
    builder->has_unnamed = true;
    uint32_t id;
    if (namer->can_name_later && frame->mapping && code_namers_have_times(namers) &&
        unwritten_add(&namer->unwritten, namer->profile, builder->space, frame->runtime_address, builder->ts_ns, &id)) {
        builder->stack = profile_add_stack(namer->profile, builder->stack, id);
        return;
    }
    if (frame->mapping)
        advisor_note(&namer->advisor, namers->has_source ? FLAW_NOT_IN_PERF_MAP : FLAW_UNNAMED, NULL);
    namer_push_marker(namer, FRAME_NAME_UNKNOWN, builder);
}

/* A layer of a function takes the place of the outer layer that called it. */
static void push_layer(struct profile *profile, uint32_t id, enum code_layer layer, struct stack_builder *builder)
{
    struct frame frame = *profile_frame(profile, id);
    uint32_t caller = builder->stack;
    if (caller != STACK_EMPTY && caller == builder->layered_stack && layer > builder->layer &&
        profile_leaf(profile, caller)->name == frame.name) {
        frame.is_inlined &= profile_leaf(profile, caller)->is_inlined;
        id = profile_add_frame(profile, &frame);
        caller = profile->stacks.items[caller].caller;
    }
    builder->stack = builder->layered_stack = profile_add_stack(profile, caller, id);
    builder->layer = layer;
}

static void push_site(struct namer *namer, union site site, struct stack_builder *builder)
{
    for (size_t i = site.first; i < site.first + site.count; i++) {
        uint32_t id = namer->site_frames.items[i];
        enum code_layer layer = namer->site_layers.items[i];
        if (layer == LAYER_NONE || builder->stack == STACK_EMPTY)
            builder->stack = profile_add_stack(namer->profile, builder->stack, id);
        else if (layer != LAYER_PLUMBING)
            push_layer(namer->profile, id, layer, builder);
    }
}

void namer_push_native(struct namer *namer, const struct native_frame *frame, struct stack_builder *builder)
{
    if (frame->may_lack_caller)
        namer_push_marker(namer, FRAME_NAME_MISSING_CALLER, builder);
    if (frame->is_signal_return) {
        namer_push_marker(namer, "[signal]", builder);
        return;
    }
    if (!frame->mapping || !frame->mapping->module) {
        push_generated(namer, frame, builder);
        return;
    }
    union site site = find_site(namer, frame, builder->is_runtime_brief);
    /* V8 lists its built-in functions too, which a stripped binary does not name. */
    if (site.is_unnamed && frame->mapping->module->jit != JIT_UNKNOWN && push_by_code_namer(namer, frame, builder))
        return;
    push_site(namer, site, builder);
    builder->has_unnamed |= site.is_unnamed;
    if (site.is_unnamed)
        advisor_note(&namer->advisor, FLAW_UNNAMED, frame->mapping->module);
    else if (names_has_packed_section(frame->mapping->module->names))
        advisor_note(&namer->advisor, FLAW_PACKED_SECTION, frame->mapping->module);
}
