#include "render/flamegraph.h"

/* All are light enough for dark text. Violet is left for the matches of a search. */
static const struct frame_style styles[FRAME_KIND_COUNT] = {
    [FRAME_PROGRAM] = {"program", 0xf7934c, 0xfcc95f}, [FRAME_LIBRARY] = {"library", 0x74b0e6, 0x9ad6ea},
    [FRAME_JIT] = {"JIT", 0x74c686, 0xb2dc7c},         [FRAME_KERNEL] = {"kernel", 0xee7f82, 0xf5a5a8},
    [FRAME_MARKER] = {"marker", 0xc8cdd4, 0xdadee3},   [FRAME_PYTHON] = {"Python", 0x4fc4b5, 0x93e0c4},
};

const struct frame_style *flamegraph_style_of(enum frame_kind kind)
{
    return &styles[kind];
}

uint32_t flamegraph_colour(enum frame_kind kind, uint32_t shade)
{
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        uint32_t from = styles[kind].from >> shift & 0xff, to = styles[kind].to >> shift & 0xff;
        colour |= (from * (255 - shade) + to * shade) / 255 << shift;
    }
    return colour;
}
