#include "symbolize/runtimes/python/locks/frames.h"

#include "symbolize/runtimes/python/locals.h"

char *python_frame_function(struct python_reader *reader, uint64_t frame)
{
    return python_code_name(reader, python_frame_code(reader, frame));
}

char *python_function_name(struct python_reader *reader, uint64_t function)
{
    return python_code_name(reader, python_read_word(reader, function + reader->objects->function_code));
}

static uint64_t skip_shims(struct python_reader *reader, uint64_t frame)
{
    const int max_shims = 8;
    const struct python_layout *layout = reader->layout;
    for (int i = 0; i < max_shims && frame; i++) {
        uint8_t owner = 0;
        if (!layout->owner_first_shim || !python_read(reader, frame + layout->frame_owner, &owner, sizeof owner) ||
            owner < layout->owner_first_shim)
            return frame;
        frame = python_read_word(reader, frame + layout->frame_previous);
    }
    return 0;
}

uint64_t python_top_frame(struct python_reader *reader, uint64_t thread)
{
    const struct python_layout *layout = reader->layout;
    uint64_t frame = python_read_word(reader, thread + layout->thread_frame);
    return skip_shims(reader, layout->cframe_previous ? python_read_word(reader, frame + layout->cframe_frame) : frame);
}

uint64_t python_calling_frame(struct python_reader *reader, uint64_t frame)
{
    return skip_shims(reader, python_read_word(reader, frame + reader->layout->frame_previous));
}
