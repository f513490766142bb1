#include "symbolize/runtimes/python/loops/landmarks.h"

#include <string.h>

#include "base/array.h"
#include "base/memory.h"
#include "symbolize/runtimes/python/code.h"
#include "symbolize/runtimes/python/locals.h"

enum {
    /* An idle loop is two frames deep. The rest is room for wrappers of its selector, and for shims. */
    MAX_FRAMES = 8,
    MAX_PATH_LENGTH = 4096,
};

static const struct {
    const char *function, *file_ending;
    enum python_landmark landmark;
} landmarks[] = {
    {"_run", "asyncio/events.py", LANDMARK_CALLBACK},
    {"_run_once", "asyncio/base_events.py", LANDMARK_ASYNCIO_LOOP},
    {"run_forever", "asyncio/base_events.py", LANDMARK_ASYNCIO_LOOP},
    {"_run_once", "nest_asyncio.py", LANDMARK_ASYNCIO_LOOP},
    {"run", "gevent/hub.py", LANDMARK_HUB},
    {"run", "gevent/libuv/loop.py", LANDMARK_LIBUV_HUB},
    {"run", "gevent/threadpool.py", LANDMARK_HUB_POOL},
};

static bool is_in_file(struct python_reader *reader, uint64_t code, const char *ending)
{
    struct python_text text;
    if (!python_read_text(reader, python_read_word(reader, code + reader->layout->code_file), MAX_PATH_LENGTH, &text))
        return false;
    AUTO_FREE char *path = python_text_to_utf8(text.characters, text.length * text.width, text.width);
    free(text.characters);
    return strlen(path) >= strlen(ending) && strcmp(path + strlen(path) - strlen(ending), ending) == 0;
}

static enum python_landmark landmark_of(struct python_reader *reader, uint64_t code)
{
    AUTO_FREE char *function = python_code_name(reader, code);
    for (size_t i = 0; function && i < COUNT_OF(landmarks); i++)
        if (strcmp(function, landmarks[i].function) == 0 && is_in_file(reader, code, landmarks[i].file_ending))
            return landmarks[i].landmark;
    return LANDMARK_NONE;
}

enum python_landmark python_nearest_landmark(struct python_reader *reader, uint64_t thread)
{
    const struct python_layout *layout = reader->layout;
    uint64_t frame = python_read_word(reader, thread + layout->thread_frame);
    if (layout->cframe_frame || layout->cframe_previous)
        frame = python_read_word(reader, frame + layout->cframe_frame);
    for (int depth = 0; frame && depth < MAX_FRAMES; depth++) {
        bool is_shim = layout->owner_first_shim &&
                       (uint8_t)python_read_u32(reader, frame + layout->frame_owner) >= layout->owner_first_shim;
        enum python_landmark landmark = is_shim ? LANDMARK_NONE : landmark_of(reader, python_frame_code(reader, frame));
        if (landmark)
            return depth && (landmark == LANDMARK_HUB || landmark == LANDMARK_LIBUV_HUB) ? LANDMARK_UNDER_HUB
                                                                                         : landmark;
        frame = python_read_word(reader, frame + layout->frame_previous);
    }
    return LANDMARK_NONE;
}
