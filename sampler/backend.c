#include "sampler/backend.h"

void backend_publish(struct backend_context *context)
{
    followed_count_cpu(&context->followed);
    event_queue_publish(&context->queue);
    if (!context->followed.processes.count) {
        context->is_finished = true;
        event_queue_wake(&context->queue);
    }
}
