/* A plugin with the SDK, for a host that has none. */
#include <perfspy.h>

int plugin_work(void)
{
    int is_recording = perfspy_is_recording();
    PERFSPY_SCOPE("in plugin");
    return is_recording;
}
