#include <math.h>

#include "base/hash.h"
#include "render/flamegraph/flamegraph.h"

/* All are light enough for dark text. Violet is left for the matches of a search. */
static const struct frame_style styles[FRAME_KIND_COUNT] = {
    [FRAME_PROGRAM] = {"program", 0xf7934c, 0xfcc95f}, [FRAME_LIBRARY] = {"library", 0x74b0e6, 0x9ad6ea},
    [FRAME_JIT] = {"JIT", 0x74c686, 0xb2dc7c},         [FRAME_KERNEL] = {"kernel", 0xee7f82, 0xf5a5a8},
    [FRAME_MARKER] = {"marker", 0xc8cdd4, 0xdadee3},   [FRAME_IMPORTED] = {"imported", 0xf4795b, 0xfcdc62},
};

/* A state has one colour, so that it can be told at a glance along the top of the graph. */
static const struct frame_style marker_styles[MARKER_COUNT] = {
    [MARKER_LOCK] = {"lock", 0xd2b48c, 0xe0c9a6},
    [MARKER_RUNNABLE] = {"waiting for a CPU", 0xf2ee4e, 0xf2ee4e},
    [MARKER_SLEEPING] = {"sleeping", 0xdbe4ff, 0xdbe4ff},
    [MARKER_DISK] = {"disk", 0xa9b665, 0xa9b665},
    [MARKER_STOPPED] = {"stopped", 0x9aa3ad, 0x9aa3ad},
    [MARKER_WAITING] = {"waiting for a lock", 0xff8ac8, 0xff8ac8},
    [MARKER_COLLECTOR] = {"garbage collector", 0xf08a5d, 0xf08a5d},
};

struct frame_style flamegraph_style_of(const struct view_label *label)
{
    const struct language_traits *language = language_traits(label->language);
    if (language->origin_of)
        return language->styles[language->origin_of(label->name, label->file)];
    return label->marker == MARKER_OTHER ? styles[label->kind] : marker_styles[label->marker];
}

uint32_t flamegraph_colour(struct frame_style style, uint32_t shade)
{
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        uint32_t from = style.from >> shift & 0xff, to = style.to >> shift & 0xff;
        colour |= (from * (255 - shade) + to * shade) / 255 << shift;
    }
    return colour;
}

uint32_t flamegraph_label_colour(const struct view_label *label)
{
    return flamegraph_colour(flamegraph_style_of(label), hash_bytes(label->text, strlen(label->text)) & 0xff);
}

/* Blue and orange stay apart in every common kind of colour blindness, as red and green do not. */
uint32_t flamegraph_heat_colour(double heat)
{
    static const struct frame_style less = {"less", 0xe4e6e9, 0x4a9be0}, more = {"more", 0xe4e6e9, 0xff8a14};
    return flamegraph_colour(heat < 0 ? less : more, (uint32_t)(255 * fmin(fabs(heat), 1)));
}
