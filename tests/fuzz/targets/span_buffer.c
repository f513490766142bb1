/* The memory that a program shares with us through the SDK. An input is a list of changes to it, each followed by a
 * drain. */
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/targets/target.h"
#include "sampler/pipeline/pipeline.h"
#include "sampler/sources/sdk/stream.h"

enum {
    CHUNKS_IN_USE = 3
};

#define END_NS (UINT64_C(1) << 60)

/* The bytes to write follow. */
struct change {
    uint8_t chunk, state, dropped, is_last;
    uint16_t offset, size;
};

static char *chunk_of(struct perfspy_wire_header *header, size_t index)
{
    return (char *)header + PERFSPY_WIRE_HEADER_SIZE + index * PERFSPY_WIRE_CHUNK_SIZE;
}

static struct perfspy_wire_header *empty_memory(void)
{
    static struct perfspy_wire_header *header;
    if (!header)
        header = mmap(NULL, PERFSPY_WIRE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(header->states, 0, CHUNKS_IN_USE * sizeof *header->states);
    memset(chunk_of(header, 0), 0, CHUNKS_IN_USE * PERFSPY_WIRE_CHUNK_SIZE);
    header->dropped = 0;
    return header;
}

static void play(const uint8_t *data, size_t size, struct stream *stream, struct process_image *image)
{
    AUTO_FREE struct wire_buffer *buffer = must_zalloc(sizeof *buffer);
    buffer->header = empty_memory();
    struct change change;
    for (int turn = 0; turn < 8 && size >= sizeof change; turn++) {
        memcpy(&change, data, sizeof change);
        size_t index = change.chunk % CHUNKS_IN_USE, offset = change.offset % PERFSPY_WIRE_CHUNK_SIZE;
        size_t count = MIN(MIN(change.size, size - sizeof change), PERFSPY_WIRE_CHUNK_SIZE - offset);
        memcpy(chunk_of(buffer->header, index) + offset, data + sizeof change, count);
        buffer->header->states[index] = change.state;
        buffer->header->dropped = change.dropped;
        data += sizeof change + count;
        size -= sizeof change + count;

        struct batch batch = {.to_ns = END_NS};
        batch.lost_count = wire_buffer_drain(buffer, change.is_last, SIZE_MAX, &batch.bytes);
        stream_read(stream, image, &batch, END_NS);
        free(batch.bytes.items);
    }
    stream_interrupt(stream, image, END_NS);
}

static bool run(const uint8_t *data, size_t size)
{
    static const char *const patterns[] = {"draw"};
    const struct recorder_options options = {.sampling.rate_hz = 100,
                                             .trace = {.patterns = patterns, .pattern_count = 1}};
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, true);
    struct module_set modules = {0};
    CLEANUP(pipeline_deinit) struct pipeline pipeline;
    FUZZ_REQUIRE(fuzz_succeeded(pipeline_init(
        &pipeline, &options, &(struct pipeline_setup){.host = &real_host, .modules = &modules}, &profile)));
    struct intake intake;
    intake_init(&intake, &profile);
    CLEANUP(stream_deinit) struct stream stream = {&pipeline.sources.context, &intake, .origin.pid = 1};
    struct process_image *image = process_image_new(&real_host, 1, STRING_EMPTY);
    play(data, size, &stream, image);
    process_image_free(image);
    ARRAY_EACH(span, &profile.spans) {
        FUZZ_REQUIRE(span->ts_ns + span->duration_ns <= END_NS && span->thread < profile.threads.count);
    }
    fuzz_use_profile(&profile, size / 8);
    return profile.spans.count && profile.flows.count && profile.counters.count && !profile.lost_events;
}

static void add_field(fuzz_bytes *bytes, uint8_t tag, const char *key, const void *value, uint16_t size)
{
    fuzz_append(bytes, &(struct perfspy_wire_field){tag, (uint8_t)strlen(key), size},
                sizeof(struct perfspy_wire_field));
    fuzz_append(bytes, key, strlen(key));
    fuzz_append(bytes, value, size);
}

static void add_record(fuzz_bytes *bytes, uint16_t type)
{
    const uint64_t number = 1, ts_ns = 1000 + type;
    size_t start = bytes->count;
    fuzz_append(bytes, &(struct perfspy_wire_record){type, 0, 1}, sizeof(struct perfspy_wire_record));
    add_field(bytes, PERFSPY_WIRE_FIELD_NAME, "", "draw", 4);
    for (int tag = PERFSPY_WIRE_FIELD_CATEGORY; tag <= PERFSPY_WIRE_FIELD_REAL; tag++)
        if (type <= PERFSPY_WIRE_END || tag == PERFSPY_WIRE_FIELD_FLOW || tag == PERFSPY_WIRE_FIELD_VALUE)
            add_field(bytes, tag, tag >= PERFSPY_WIRE_FIELD_TEXT ? "key" : "", &number, sizeof number);
    fuzz_append(bytes, &(uint64_t){0}, -bytes->count % 8);
    fuzz_append(bytes, &ts_ns, sizeof ts_ns);
    ((struct perfspy_wire_record *)(bytes->items + start))->size = (uint16_t)(bytes->count - start);
}

static void make_seeds(fuzz_seeds *seeds)
{
    fuzz_bytes seed = {0};
    fuzz_append(&seed, &(struct change){.state = PERFSPY_WIRE_OPEN(1) + PERFSPY_WIRE_CLOSED}, sizeof(struct change));
    for (int type = PERFSPY_WIRE_BEGIN; type <= PERFSPY_WIRE_THREAD_EXIT; type++)
        add_record(&seed, type);
    ((struct change *)seed.items)->size = (uint16_t)(seed.count - sizeof(struct change));
    ARRAY_PUSH(seeds, seed);
}

const struct fuzz_target span_buffer_target = {"span_buffer", run, make_seeds};
