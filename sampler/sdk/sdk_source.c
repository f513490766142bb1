#include "sampler/event_source.h"

static struct error *open_source(struct pipeline *pipeline, void **self)
{
    (void)pipeline;
    *self = NULL;
    return NULL;
}

const struct event_source sdk_source = {.open = open_source};
