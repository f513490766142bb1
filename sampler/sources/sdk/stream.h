/* Turns the records of one buffer into the profile's spans, flows and counters. */
#pragma once

#include "sampler/pipeline/event_source.h"
#include "sampler/sources/sdk/attachments.h"
#include "sampler/sources/sdk/open_spans.h"
#include "sampler/target/inner_tids.h"

/* Set the first three, and leave the rest zero. */
struct stream {
    struct source_context *context;
    struct intake *intake;
    struct origin origin;
    struct open_spans open;
    struct inner_tids tids;
    argument_list arguments; /* Of the record in hand. */
    uint64_t loss_ns;        /* When we last learnt of a loss. */
};

/* `image` is the process as it was when it wrote them. Records after `end_ns` are left out. */
void stream_read(struct stream *stream, struct process_image *image, const struct batch *batch, uint64_t end_ns);

/* Ends the spans that are open. */
void stream_interrupt(struct stream *stream, struct process_image *image, uint64_t ts_ns);

void stream_deinit(struct stream *stream);
