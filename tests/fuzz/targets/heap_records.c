/* What the heap library's ring holds, which the target can overwrite. */
#include "base/memory.h"
#include "fuzz/targets/target.h"
#include "preload/wire.h"
#include "sampler/capture/heap/records.h"
#include "sampler/pipeline/pipeline.h"

static bool run(const uint8_t *data, size_t size)
{
    const struct recorder_options options = {.sampling = {.mode = MODE_HEAP, .rate_hz = 1000}};
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, true);
    struct module_set modules = {0};
    CLEANUP(pipeline_deinit) struct pipeline pipeline;
    FUZZ_REQUIRE(fuzz_succeeded(pipeline_init(
        &pipeline, &options, &(struct pipeline_setup){.host = &real_host, .modules = &modules}, &profile)));
    CLEANUP(event_queue_deinit) struct event_queue queue;
    FUZZ_REQUIRE(fuzz_succeeded(event_queue_init(&queue)));
    const pid_t pid = INT32_MAX;
    event_queue_push(&queue, event_new(EVENT_PROGRAM, 0, pid, pid));
    bool is_read = heap_records_read(&(struct heap_reader){&queue, pid, .latest_ns = NS_PER_S}, data, size);
    ARRAY_EACH(event, &queue.unpublished) {
        pipeline_handle(&pipeline, *event);
    }
    profile.duration_ns = NS_PER_S;
    pipeline_finish(&pipeline, NS_PER_S);
    FUZZ_REQUIRE(profile.heap.live_bytes >= 0 || profile.heap.allocated_bytes > 0x1p53);
    fuzz_use_profile(&profile, size / 8);
    return is_read && profile.samples.count;
}

static void make_seeds(fuzz_seeds *seeds)
{
    static const char parts[] = "keepapp.py\x80\x00";
    fuzz_bytes seed = {0};
    struct heap_code_record code = {{HEAP_RECORD_CODE, sizeof code + sizeof parts - 1, 0},
                                    {3, RUNTIME_PYTHON, 11, 1, {{0, 4, 1}, {0, 6, 1}, {0, 2, 1}}}};
    fuzz_append(&seed, &code, sizeof code);
    fuzz_append(&seed, parts, sizeof parts - 1);
    const struct runtime_item items[] = {{3, 0, ITEM_FRAME}, {64, 0, ITEM_ENTRY}, {0}};
    for (uint32_t key = 1; key <= 2; key++) {
        struct heap_sample_record sample = {{HEAP_RECORD_SAMPLE, sizeof sample + sizeof items, key},
                                            .key = key,
                                            .inner_tid = 1,
                                            .block_size = 1 << 20,
                                            .weight = 1 << 20,
                                            .runtime = {.runtime_id = RUNTIME_PYTHON, .has_frames = key == 1},
                                            .item_count = 2};
        fuzz_append(&seed, &sample, sizeof sample);
        fuzz_append(&seed, items, sizeof items);
        struct heap_free_record freed = {{HEAP_RECORD_FREE, sizeof freed, 9}, key, key % 2};
        fuzz_append(&seed, &freed, sizeof freed);
    }
    ARRAY_PUSH(seeds, seed);
}

const struct fuzz_target heap_records_target = {"heap_records", run, make_seeds};
