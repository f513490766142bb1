/* Makes spans while it overwrites its own buffer, in ways that the seed in its first argument decides. It also
 * announces a buffer that has no seal, and then shrinks it. Its first span, `sound`, has been read before any of that.
 */
#include "../workload.h"

#include <perfspy.h>

static void await_drain(void)
{
    uint64_t *state = perfspy_v1_thread.state;
    perfspy_close_chunk(&perfspy_v1_thread);
    while (state && PERFSPY_LOAD(*state) != PERFSPY_WIRE_FREE && perfspy_is_recording())
        usleep(1000);
}

static void announce_unsealed(void)
{
    int fd = memfd_create(PERFSPY_WIRE_NAME, 0);
    MUST(ftruncate(fd, PERFSPY_WIRE_SIZE) == 0 && write(fd, &(uint64_t){PERFSPY_WIRE_MAGIC}, 8) == 8);
    MUST(perfspy_announce(perfspy_v1_process.header->address, fd));
    for (int i = 0; i < 2; i++) {
        perfspy_instant("waiting");
        await_drain();
    }
    MUST(ftruncate(fd, 0) == 0);
}

static void damage_some_events(unsigned *seed)
{
    perfspy_begin("outer", perfspy_text("key", "value"), perfspy_real("real", 1));
    char *start = perfspy_v1_thread.next;
    perfspy_counter("counter", 1, perfspy_category("category"));
    perfspy_flow_start("flow", 1, perfspy_integer("integer", 1));
    perfspy_begin("inner");
    perfspy_end();
    perfspy_end();
    long size = perfspy_v1_thread.next - start;
    for (int i = 0; size > 0 && size < PERFSPY_WIRE_MAX_RECORD_SIZE && i < 3; i++)
        start[rand_r(seed) % size] = (char)(rand_r(seed) % 2 ? rand_r(seed) : rand_r(seed) % 16);
    perfspy_close_chunk(&perfspy_v1_thread);
}

int main(int argc, char **argv)
{
    unsigned seed = (unsigned)run_length_s(argc, argv);
    MUST(perfspy_is_recording());
    perfspy_begin("sound");
    perfspy_end();
    announce_unsealed();
    for (int i = 0; i < 1500; i++)
        damage_some_events(&seed);
    for (size_t i = 1600; i < 1700; i++) {
        for (size_t j = 0; j < 256; j++)
            perfspy_chunk(i)[j] = (char)rand_r(&seed);
        perfspy_v1_process.header->states[i] = (uint64_t)rand_r(&seed) << 33 | (uint64_t)rand_r(&seed);
    }
    perfspy_v1_process.header->dropped = UINT64_MAX;
}
