/* Rendering a profile, as an output_writer. */
#pragma once

#include "render/render.h"

struct render_job {
    const struct profile *profile;
    const struct format *format;
    const struct render_options *options;
};

static inline struct error *render_job_write(FILE *stream, void *context)
{
    const struct render_job *job = context;
    return render_profile(job->profile, job->format, job->options, stream);
}
