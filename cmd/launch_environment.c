#include "cmd/launch_environment.h"

#include "base/memory.h"
#include "perfspy/wire.h"

struct error *launch_environment_init(struct launch_environment *environment, const struct trace_options *trace)
{
    ARRAY_PUSH(&environment->variables, must_format(PERFSPY_WIRE_ADDRESS_VARIABLE "=%s", trace->address));
    ARRAY_PUSH(&environment->variables, NULL);
    return NULL;
}

void launch_environment_deinit(struct launch_environment *environment)
{
    ARRAY_EACH(variable, &environment->variables) {
        free(*variable);
    }
    free(environment->variables.items);
    *environment = (struct launch_environment){0};
}
