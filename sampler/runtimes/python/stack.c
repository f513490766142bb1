/* Turns the Python items of a capture into a profile's frames. */
#include <string.h>

#include "base/memory.h"
#include "profile/names/identity.h"
#include "sampler/event.h"
#include "sampler/runtimes/python/python.h"
#include "symbolize/runtimes/python/code.h"
#include "symbolize/runtimes/python/native_names.h"

#define EVAL_FUNCTION "_PyEval_EvalFrameDefault"
#define JIT_ENTRY_FUNCTION "_PyJIT_Entry"
#define TRAMPOLINE_PREFIX "py::"

struct python_namer {
    struct namer *namer;
    struct map codes;    /* By fingerprint. */
    struct map plumbing; /* A function's name to 1 if it is shown, and 2 if not. */
    struct map builtins; /* By module id. */
};

struct named_code {
    struct frame frame; /* Without a line. */
    uint32_t minor;
    uint64_t added_ns; /* When it last came from the backend. */
    uint8_t *bytes;
    size_t table_offset, table_size;
    struct map frames; /* A bytecode offset to the frame's id plus one. */
};

static void free_code(struct named_code *code)
{
    map_deinit(&code->frames);
    free(code->bytes);
    free(code);
}

void python_frames_close(void *frames)
{
    AUTO_FREE struct python_namer *python = frames;
    MAP_EACH(entry, &python->codes) {
        free_code(entry->pointer);
    }
    MAP_EACH(entry, &python->builtins) {
        python_builtins_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&python->codes);
    map_deinit(&python->builtins);
    map_deinit(&python->plumbing);
}

void python_frames_add_code(void *frames, struct copied_code *copy, uint64_t now_ns)
{
    struct python_namer *python = frames;
    struct named_code *known = map_get_pointer(&python->codes, copy->header.fingerprint);
    if (known) {
        known->added_ns = now_ns;
        return;
    }
    const struct code_part *name = &copy->header.parts[CODE_NAME], *file = &copy->header.parts[CODE_FILE];
    AUTO_FREE char *name_text = python_text_to_utf8(copy->bytes.items, name->size, name->width);
    AUTO_FREE char *file_text = python_text_to_utf8(copy->bytes.items + name->size, file->size, file->width);
    struct named_code *code = must_alloc(sizeof *code);
    *code = (struct named_code){
        .frame = {.name = profile_add_string(python->namer->profile, name_text),
                  .file = profile_add_string(python->namer->profile, file_text),
                  .function_line = copy->header.first_line,
                  .kind = FRAME_INTERPRETED,
                  .language = LANGUAGE_PYTHON},
        .added_ns = now_ns,
        .minor = copy->header.version,
        .bytes = TAKE_POINTER(copy->bytes.items),
        .table_offset = (size_t)name->size + file->size,
        .table_size = copy->header.parts[CODE_LINE_TABLE].size,
    };
    map_put_pointer(&python->codes, copy->header.fingerprint, code);
}

static void forget_code(void *frames, uint64_t before_ns)
{
    struct python_namer *python = frames;
    MAP_KEEP(entry, &python->codes, ((struct named_code *)entry->pointer)->added_ns >= before_ns, free_code);
}

static void forget_module(void *frames, const struct module *module)
{
    struct python_namer *python = frames;
    AUTO_FREE struct python_builtins *builtins = map_get_pointer(&python->builtins, module->id);
    if (builtins)
        python_builtins_deinit(builtins);
    map_remove(&python->builtins, module->id);
}

static void renumber(void *frames, struct copier *copier)
{
    struct python_namer *python = frames;
    MAP_EACH(entry, &python->codes) {
        struct named_code *code = entry->pointer;
        code->frame.name = copier_string(copier, code->frame.name);
        code->frame.file = copier_string(copier, code->frame.file);
        map_deinit(&code->frames);
    }
    map_deinit(&python->plumbing);
}

void *python_frames_open(struct namer *namer, upkeep *clients)
{
    struct python_namer *python = must_zalloc(sizeof *python);
    python->namer = namer;
    upkeep_register(clients, (struct upkeep_client){python, forget_code, forget_module, renumber});
    return python;
}

static void push_frame(struct python_namer *python, const struct runtime_item *item, struct stack_builder *builder)
{
    struct profile *profile = python->namer->profile;
    struct named_code *code = map_get_pointer(&python->codes, item->value);
    if (!code) {
        builder->has_unnamed = true;
        namer_push_marker(python->namer, FRAME_NAME_UNKNOWN, builder);
        return;
    }
    uint64_t position = map_get(&code->frames, (uint32_t)item->bytecode_offset);
    if (!position) {
        struct frame frame = code->frame;
        frame.line = python_line_at(code->minor, code->bytes + code->table_offset, code->table_size,
                                    frame.function_line, item->bytecode_offset);
        position = profile_add_frame(profile, &frame) + 1ULL;
        map_put(&code->frames, (uint32_t)item->bytecode_offset, position);
    }
    builder->stack = profile_add_stack(profile, builder->stack, (uint32_t)position - 1);
}

/* The items that are still to be pushed. Those nearest the root are at the end. */
struct cursor {
    const struct runtime_item *items;
    size_t count;
    size_t frames_left;
    size_t collector_depth; /* As in struct runtime_result, until the collector has been pushed. Then 0. */
};

/* Whether the frame that set the collector off has been pushed, and the collector has not. */
static bool is_collector_due(const struct cursor *cursor)
{
    return cursor->frames_left < cursor->collector_depth;
}

static void push_collector_if_due(struct python_namer *python, struct cursor *cursor, struct stack_builder *builder)
{
    if (!is_collector_due(cursor))
        return;
    namer_push_marker(python->namer, FRAME_NAME_COLLECTOR, builder);
    cursor->collector_depth = 0;
}

/* Pushes what one call of the eval loop ran. */
static void push_segment(struct python_namer *python, struct cursor *cursor, struct stack_builder *builder)
{
    cursor->count -= cursor->items[cursor->count - 1].kind == ITEM_ENTRY;
    while (cursor->count && cursor->items[cursor->count - 1].kind == ITEM_FRAME) {
        push_collector_if_due(python, cursor, builder);
        push_frame(python, &cursor->items[--cursor->count], builder);
        cursor->frames_left--;
    }
}

static const char *builtin_name(struct python_namer *python, const struct native_frame *frame)
{
    struct module *module = frame->mapping->module;
    struct python_builtins *builtins = map_get_pointer(&python->builtins, module->id);
    if (!builtins) {
        builtins = must_alloc(sizeof *builtins);
        python_builtins_init(builtins, module->file);
        map_put_pointer(&python->builtins, module->id, builtins);
    }
    const struct fde_range *function =
        fde_index_find(module_fde_index(module), frame->runtime_address - frame->mapping->load_bias);
    return function ? python_builtins_find(builtins, function->start) : NULL;
}

static bool is_plumbing(struct python_namer *python, uint32_t name)
{
    if (!map_get(&python->plumbing, name))
        map_put(&python->plumbing, name, 1 + python_is_plumbing(profile_string(python->namer->profile, name)));
    return map_get(&python->plumbing, name) == 2;
}

/* Pushes a frame that has no symbol under the name that Python knows its function by, if it has one. */
static bool push_builtin(struct python_namer *python, const struct native_frame *frame, struct stack_builder *builder)
{
    struct profile *profile = python->namer->profile;
    struct site_frames site = namer_frames_at(python->namer, frame);
    const char *builtin = site.is_unnamed ? builtin_name(python, frame) : NULL;
    if (!builtin)
        return false;
    struct frame named = *profile_frame(profile, site.ids[0]);
    named.name = profile_add_string(profile, builtin);
    builder->stack = profile_add_stack(profile, builder->stack, profile_add_frame(profile, &named));
    return true;
}

static void push_library_frame(struct python_namer *python, const struct native_frame *frame,
                               struct stack_builder *builder)
{
    const struct module *module = frame->mapping ? frame->mapping->module : NULL;
    bool is_plain = module && !frame->is_signal_return && !frame->may_lack_caller;
    if (!is_plain || !python_is_extension(module->file->path) || !push_builtin(python, frame, builder))
        namer_push_native(python->namer, frame, builder);
}

/* "Plumbing" is what only starts the interpreter or passes a call on, and is hidden. A function with no name may be
 * that or not, so it is shown only if it is called from the innermost Python frame, where the work is. */
static void push_interpreter_frame(struct python_namer *python, const struct native_frame *frame, bool is_above_python,
                                   struct stack_builder *builder)
{
    struct profile *profile = python->namer->profile;
    struct site_frames site = namer_frames_at(python->namer, frame);
    if (site.is_unnamed && !push_builtin(python, frame, builder) && is_above_python)
        namer_push_native(python->namer, frame, builder);
    for (size_t i = 0; !site.is_unnamed && i < site.count; i++)
        if (!is_plumbing(python, profile_frame(profile, site.ids[i])->name))
            builder->stack = profile_add_stack(profile, builder->stack, site.ids[i]);
}

static bool is_in(const struct native_frame *frame, const struct module *module)
{
    return frame->mapping && module && frame->mapping->module == module;
}

static bool is_function(struct python_namer *python, const struct native_frame *frame, const struct module *interpreter,
                        const char *name)
{
    const struct profile *profile = python->namer->profile;
    if (!is_in(frame, interpreter))
        return false;
    uint32_t id = namer_frames_at(python->namer, frame).ids[0];
    return strcmp(profile_string(profile, profile_frame(profile, id)->name), name) == 0;
}

static bool is_eval_loop(struct python_namer *python, const struct native_frame *frame,
                         const struct module *interpreter)
{
    return is_function(python, frame, interpreter, EVAL_FUNCTION);
}

/* Whether the frame at `index` is code that CPython generated, for which a Python frame stands already: a trampoline
 * of -X perf, which calls the eval loop, or the JIT's code, which the eval loop calls. */
static bool is_generated_by_python(struct python_namer *python, const struct native_stack *native, size_t index,
                                   bool is_called_by_eval, const struct module *interpreter,
                                   const struct stack_builder *builder)
{
    const struct native_frame *frame = &native->frames.items[index];
    if (frame->is_signal_return || (frame->mapping && frame->mapping->module))
        return false;
    const char *name = namer_generated_name(frame, builder);
    if (name)
        return strncmp(name, TRAMPOLINE_PREFIX, strlen(TRAMPOLINE_PREFIX)) == 0;
    return is_called_by_eval || (index > 0 && is_eval_loop(python, frame - 1, interpreter)) ||
           (index + 1 < native->frames.count && is_function(python, frame + 1, interpreter, JIT_ENTRY_FUNCTION));
}

/* From 3.11, each entry has an address in the C frame that made it. Returns whether one is in this frame. */
static bool push_segments_by_address(struct python_namer *python, struct cursor *cursor,
                                     const struct native_frame *frame, uint64_t frame_end,
                                     struct stack_builder *builder)
{
    bool is_eval = false;
    while (cursor->count) {
        const struct runtime_item *last = &cursor->items[cursor->count - 1];
        bool is_empty = cursor->count == 1 || last[-1].kind == ITEM_ENTRY;
        if (last->kind == ITEM_ENTRY && !is_empty && last->value < frame->stack_pointer)
            break;
        is_eval |= last->kind == ITEM_ENTRY && last->value >= frame->stack_pointer && last->value < frame_end;
        push_segment(python, cursor, builder);
    }
    return is_eval;
}

/* Up to 3.10, each Python frame has a call of the eval loop to itself, and two items. A call at the leaf may have no
 * frame yet; frames for which no call is left belong to a part of the native stack that was cut off. */
static void push_segments_by_count(struct python_namer *python, struct cursor *cursor, size_t calls_left,
                                   struct stack_builder *builder)
{
    if (cursor->count)
        push_segment(python, cursor, builder);
    while (cursor->count > 2 * calls_left)
        push_segment(python, cursor, builder);
}

/* The index of the native frame at which the collector starts. Where the interpreter has no symbols, it is the first of
 * the run of the interpreter's frames that the collector is in. */
static size_t find_native_collector(struct python_namer *python, const struct capture *capture,
                                    const struct native_stack *native, const struct module *interpreter)
{
    const struct profile *profile = python->namer->profile;
    const struct native_frame *frames = native->frames.items;
    for (size_t i = native->frames.count; i-- > 0;) {
        struct site_frames site = {0};
        if (is_in(&frames[i], interpreter))
            site = namer_frames_at(python->namer, &frames[i]);
        for (size_t inlined = 0; inlined < site.count; inlined++)
            if (python_is_collector(profile_string(profile, profile_frame(profile, site.ids[inlined])->name)))
                return i;
    }
    /* The two innermost frames may be an extension's tp_traverse, and the interpreter's visitor that it calls. */
    size_t index = capture->runtime.collector_position ? 0 : 2;
    while (index + 1 < native->frames.count &&
           (frames[index + 1].stack_pointer <= capture->runtime.collector_position ||
            is_in(&frames[index + 1], interpreter)))
        index++;
    return index;
}

static void push_mixed(struct python_namer *python, const struct capture *capture, struct cursor *cursor,
                       const struct native_stack *native, struct stack_builder *builder)
{
    const struct module *interpreter = builder->space->interpreter.module;
    bool has_addresses = ARRAY_ANY(item, &capture->runtime_items, item->kind == ITEM_ENTRY && item->value);
    size_t calls_left =
        ARRAY_SUM(size_t, frame, &native->frames, !has_addresses && is_eval_loop(python, frame, interpreter));

    size_t collector = cursor->collector_depth ? find_native_collector(python, capture, native, interpreter) : 0;
    uint64_t frame_end = 0;
    bool is_called_by_eval = false;
    for (size_t i = native->frames.count; i-- > 0; frame_end = native->frames.items[i].stack_pointer) {
        const struct native_frame *frame = &native->frames.items[i];
        bool is_eval = is_eval_loop(python, frame, interpreter);
        if (has_addresses)
            is_eval |= push_segments_by_address(python, cursor, frame, frame_end, builder);
        else if (is_eval)
            push_segments_by_count(python, cursor, --calls_left, builder);
        if (is_generated_by_python(python, native, i, is_called_by_eval, interpreter, builder))
            continue;
        is_called_by_eval = is_eval;
        if (i <= collector)
            push_collector_if_due(python, cursor, builder);
        if (!is_in(frame, interpreter))
            push_library_frame(python, frame, builder);
        else if (!is_eval)
            push_interpreter_frame(python, frame, cursor->count == 0, builder);
    }
}

void python_frames_push(void *frames, const struct capture *capture, const struct native_stack *native,
                        struct stack_builder *builder)
{
    struct cursor cursor = {capture->runtime_items.items, capture->runtime_items.count,
                            .collector_depth = capture->runtime.collector_depth};
    ARRAY_EACH(item, &capture->runtime_items) {
        cursor.frames_left += item->kind == ITEM_FRAME;
    }
    if (native)
        push_mixed(frames, capture, &cursor, native, builder);
    while (cursor.count)
        push_segment(frames, &cursor, builder);
    push_collector_if_due(frames, &cursor, builder);
}
