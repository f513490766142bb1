#include "render/viewer/code.h"

#include "base/memory.h"
#include "render/flamegraph/flamegraph.h"
#include "render/report/why/words.h"

/* As Role in script/data/recording.ts. */
enum role {
    ROLE_FUNCTION,
    ROLE_LOCK,
    ROLE_STATE
};

static uint32_t add_new_name(struct code *code, const struct view_label *label)
{
    struct pack *pack = code->pack;
    enum role role = marker_is_state(label->marker) ? ROLE_STATE
                     : label->marker == MARKER_LOCK ? ROLE_LOCK
                                                    : ROLE_FUNCTION;
    const char *old_name = code->overlay ? overlay_old_name(code->overlay, label->text) : NULL;
    return PACK_ROW(code->names, pack_text(pack, label->text), role, pack_text(pack, flamegraph_style_of(label).name),
                    flamegraph_label_colour(label), pack_text(pack, label->file), pack_text(pack, label->module),
                    pack_text(pack, old_name ?: ""));
}

static uint32_t add_name(struct code *code, const struct view_label *label)
{
    uint32_t text = pack_text(code->pack, label->text);
    return (uint32_t)MAP_GET_OR_PUT(&code->name_rows, text, add_new_name(code, label) + 1ULL) - 1;
}

static void add_calls(struct code *code)
{
    const struct view *view = &code->view;
    AUTO_FREE uint32_t *names = must_zalloc((view->labels.count + 1) * sizeof *names);
    for (size_t label = 0; label < view->labels.count; label++)
        names[label] = add_name(code, &view->labels.items[label]);
    struct pack_table *calls = PACK_TABLE(code->pack, "calls", "up", "name");
    PACK_ROW(calls, 0, 0);
    for (uint32_t node = VIEW_ROOT + 1; node < view->nodes.count; node++)
        PACK_ROW(calls, node - view->nodes.items[node].parent, names[view->nodes.items[node].label]);
}

void code_begin(struct code *code, bool has_full_paths)
{
    const struct profile *profile = code->profile;
    code->naming.view = view_of_functions(has_full_paths);
    view_init(&code->view, profile, &code->naming.view);
    frame_names_init(&code->naming.names, profile);
    code->names = PACK_TABLE(code->pack, "names", "text", "role", "style", "colour", "file", "module", "oldText");
    code->frames = PACK_TABLE(code->pack, "frames", "name", "file", "line", "source");
    code->stacks = PACK_TABLE(code->pack, "stacks", "up", "frame");
    PACK_ROW(code->stacks, 0, 0);
    code->frame_rows = must_zalloc((interner_count(&profile->frames) + 1) * sizeof *code->frame_rows);
    code->stack_rows = must_zalloc(profile->stacks.count * sizeof *code->stack_rows);
    add_calls(code);
}

void code_deinit(struct code *code)
{
    view_deinit(&code->view);
    frame_names_deinit(&code->naming.names);
    map_deinit(&code->name_rows);
    map_deinit(&code->places);
    free(code->frame_rows);
    free(code->stack_rows);
}

/* A hold's stack may have a function that no sample has, and so no label of the view. */
static uint32_t add_new_frame(struct code *code, uint32_t id)
{
    const struct profile *profile = code->profile;
    const struct frame *frame = profile_frame(profile, id);
    AUTO_FREE char *text = frame_names_text(&code->naming.names, id, &code->naming.view);
    struct view_label label = {.text = text,
                               .module = profile_string(profile, frame->module),
                               .file = profile_string(profile, frame->file),
                               .kind = frame->kind,
                               .language = frame->language};
    uint32_t line;
    AUTO_FREE char *file = frame_find_line(profile, frame, &line);
    return PACK_ROW(code->frames, add_name(code, &label), pack_text(code->pack, file), line,
                    pack_text(code->pack, source_text_line(code->source, file, line) ?: ""));
}

uint32_t code_add_stack(struct code *code, uint32_t stack)
{
    const struct stack_node *nodes = code->profile->stacks.items;
    AUTO_FREE ARRAY(uint32_t) missing = {0};
    for (uint32_t id = stack; id != STACK_EMPTY && !code->stack_rows[id]; id = nodes[id].caller)
        ARRAY_PUSH(&missing, id);
    while (missing.count) {
        uint32_t id = missing.items[--missing.count], frame = nodes[id].frame;
        if (!code->frame_rows[frame])
            code->frame_rows[frame] = add_new_frame(code, frame) + 1;
        uint32_t up = code->stacks->row_count - code->stack_rows[nodes[id].caller];
        code->stack_rows[id] = PACK_ROW(code->stacks, up, code->frame_rows[frame] - 1);
    }
    return code->stack_rows[stack];
}

static uint64_t add_new_place(struct code *code, uint32_t own_stack)
{
    CLEANUP(code_place_deinit) struct code_place place;
    code_place_init(&place, &code->naming, own_stack);
    uint32_t function = pack_text(code->pack, place.function);
    return map_key_of_pair(function, pack_text(code->pack, place.callers ?: ""));
}

struct place_texts code_add_place(struct code *code, uint32_t own_stack)
{
    uint64_t texts = MAP_GET_OR_PUT(&code->places, own_stack, add_new_place(code, own_stack));
    return (struct place_texts){(uint32_t)(texts >> 32), (uint32_t)texts};
}
