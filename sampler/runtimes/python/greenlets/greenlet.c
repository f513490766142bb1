#include "sampler/runtimes/python/greenlets/greenlet.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/dicts.h"

enum {
    MAX_FRAMES = 2048,
    MAX_STEPS = 8 * MAX_FRAMES,
};

static uint64_t member(struct python_reader *reader, uint64_t body, uint32_t word)
{
    return python_read_word(reader, body + word * sizeof(uint64_t));
}

/* A greenlet whose thread has ended, or was left behind by a fork, never runs again. */
static bool find_thread(const struct greenlet_library *library, uint64_t main_object, struct greenlet_thread *thread)
{
    const struct greenlet_thread *found = ARRAY_FIND(each, &library->threads, each->main_object == main_object);
    if (found)
        *thread = *found;
    return found != NULL;
}

struct greenlet greenlet_at(const struct greenlet_library *library, struct python_reader *reader, uint64_t body)
{
    const struct greenlet_layout *layout = &library->layout;
    struct greenlet greenlet = {.state = GREENLET_ABSENT, .body = body};
    uint64_t vtable = member(reader, body, 0);
    bool is_main = vtable == layout->main_vtable;
    if ((!is_main && vtable != layout->user_vtable) || !member(reader, body, layout->stack_start))
        return greenlet;
    greenlet.object = member(reader, body, is_main ? layout->main_object : layout->user_object);
    if (!find_thread(library, is_main ? greenlet.object : member(reader, body, layout->user_main), &greenlet.thread) ||
        python_read_word(reader, greenlet_body_pointer(layout, greenlet.object)) != body)
        return greenlet;

    /* Which other greenlet is running does not matter, and so must not be noted in the reader's journal. */
    size_t noted_count = reader->cache->journal.count;
    bool is_current = python_read_word(reader, greenlet.thread.current_pointer) == greenlet.object;
    reader->cache->journal.count = noted_count;
    uint64_t frame_object = member(reader, body, layout->top_frame);
    if (frame_object) {
        /* The frame is put here before a switch, and taken away after the switch back. */
        uint32_t offset = reader->objects->frame_object_frame;
        greenlet.top_frame = offset ? python_read_word(reader, frame_object + offset) : frame_object;
        greenlet.state = greenlet.top_frame ? GREENLET_SUSPENDED : GREENLET_SWITCHING;
    } else if (member(reader, body, layout->stack_saved)) {
        greenlet.state = GREENLET_SUSPENDED;
    } else {
        greenlet.state = is_current ? GREENLET_RUNNING : GREENLET_SWITCHING;
    }
    return greenlet;
}

struct greenlet greenlet_of(const struct greenlet_library *library, struct python_reader *reader, uint64_t object)
{
    return greenlet_at(library, reader, python_read_word(reader, greenlet_body_pointer(&library->layout, object)));
}

static uint64_t innermost_frame(struct python_reader *reader, const struct greenlet *greenlet)
{
    const struct python_layout *layout = reader->layout;
    if (greenlet->state != GREENLET_RUNNING)
        return greenlet->top_frame;
    uint64_t frame = python_read_word(reader, greenlet->thread.python_state + layout->thread_frame);
    return layout->cframe_previous ? python_read_word(reader, frame + layout->cframe_frame) : frame;
}

static enum greenlet_walk walk(struct python_reader *reader, const struct greenlet *greenlet, size_t limit,
                               greenlet_frame_list *frames)
{
    const struct python_layout *layout = reader->layout;
    uint64_t address = innermost_frame(reader, greenlet);
    for (int step = 0; address; step++) {
        uint64_t previous;
        uint8_t owner = 0;
        if (step == MAX_STEPS || frames->count >= limit)
            return GREENLET_WALK_CUT;
        if (!python_read(reader, address + layout->frame_previous, &previous, sizeof previous) ||
            (layout->owner_first_shim && !python_read(reader, address + layout->frame_owner, &owner, sizeof owner)))
            return GREENLET_WALK_FAILED;
        /* A shim is on the C stack. While a greenlet is suspended, its frames are linked around its shims. */
        bool is_shim = layout->owner_first_shim && owner >= layout->owner_first_shim;
        if (is_shim && greenlet->state != GREENLET_RUNNING)
            return GREENLET_WALK_FAILED;
        if (!is_shim) {
            struct greenlet_frame frame = {.code = python_read_word(reader, address + layout->frame_code)};
            frame.instruction = layout->minor <= 10 ? python_read_u32(reader, address + layout->frame_instruction)
                                                    : python_read_word(reader, address + layout->frame_instruction);
            if (layout->frame_bytecode_index)
                frame.bytecode_copy = python_read_u32(reader, address + layout->frame_bytecode_index);
            ARRAY_PUSH(frames, frame);
        }
        address = previous;
    }
    return GREENLET_WALK_WHOLE;
}

enum greenlet_walk greenlet_read_frames(struct python_reader *reader, const struct greenlet *greenlet,
                                        greenlet_frame_list *frames)
{
    return walk(reader, greenlet, MAX_FRAMES, frames);
}

uint64_t greenlet_root_code(struct python_reader *reader, const struct greenlet *greenlet)
{
    AUTO_FREE greenlet_frame_list frames = {0};
    bool is_whole = walk(reader, greenlet, MAX_STEPS, &frames) == GREENLET_WALK_WHOLE;
    return is_whole && frames.count ? frames.items[frames.count - 1].code : 0;
}

char *greenlet_name(struct python_reader *reader, const struct greenlet *greenlet)
{
    uint64_t given = python_read_attribute(reader, greenlet->object, "name");
    char *name = given ? python_read_name(reader, given) : NULL;
    if (!name && greenlet_is_main(greenlet))
        return must_strdup("main greenlet");
    struct python_type type;
    if (name || !python_read_type(reader, greenlet->object, &type))
        return name;
    const char *dot = strrchr(type.name, '.');
    return must_format("%s at 0x%" PRIx64, dot ? dot + 1 : type.name, greenlet->object);
}
