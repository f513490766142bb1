#include "render/viewer/samples.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "profile/analysis/reasons.h"
#include "profile/thread_samples.h"
#include "render/report/json_values.h"
#include "render/viewer/waits.h"

/* Times are kept to a power of ten, which is at most this, and a hundredth of the time between a thread's samples. */
#define MAX_TICK_NS 100000U
#define LEAST_TICKS_APART 100

/* It is interned by its bytes. */
struct row {
    uint32_t call, thread, stack, reason;
    struct sample_cause cause;
    uint32_t is_suspended;
};

struct packer {
    const struct profile *profile;
    const uint32_t *sample_rows;
    uint64_t tick_ns;
    struct pack_table *tracks, *samples;
};

static void add_reasons(struct pack *pack, const struct reasons *reasons)
{
    struct pack_table *table = PACK_TABLE(pack, "reasons", "text", "state", "isLockLike");
    ARRAY_EACH(reason, &reasons->list) {
        PACK_ROW(table, pack_text(pack, reason->name), reason->state, reason->is_lock_like);
    }
}

static int compare_rows(const void *first, const void *second, void *rows)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const struct row *row_a = interner_get(rows, a), *row_b = interner_get(rows, b);
    return COMPARE(row_a->call, row_b->call) ?: COMPARE(row_a->thread, row_b->thread) ?: COMPARE(a, b);
}

/* The rows go in the order of their calls, which the flamegraph relies on. Returns the place that each got. */
static uint32_t *add_rows(struct code *code, struct interner *rows)
{
    uint32_t count = interner_count(rows);
    AUTO_FREE uint32_t *order = must_zalloc((count + 1ULL) * sizeof *order);
    for (uint32_t id = 0; id < count; id++)
        order[id] = id;
    qsort_r(order, count, sizeof *order, compare_rows, rows);
    struct pack_table *table =
        PACK_TABLE(code->pack, "rows", "call", "thread", "stack", "reason", "place", "link", "isSuspended");
    uint32_t *places = must_zalloc((count + 1ULL) * sizeof *places);
    for (uint32_t i = 0; i < count; i++) {
        const struct row *row = interner_get(rows, order[i]);
        places[order[i]] = PACK_ROW(table, row->call, row->thread, code_add_stack(code, row->stack), row->reason,
                                    row->cause.place, row->cause.link, row->is_suspended);
    }
    return places;
}

static uint32_t *find_rows(struct code *code)
{
    const struct profile *profile = code->profile;
    AUTO_FREE struct sample_cause *causes = waits_pack(code);
    CLEANUP(reasons_deinit) struct reasons reasons = {.profile = profile};
    CLEANUP(interner_deinit) struct interner rows = {0};
    uint32_t *sample_rows = must_zalloc((profile->samples.count + 1) * sizeof *sample_rows);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        struct row row = {code->view.sample_nodes[i],    sample->thread, sample->stack,
                          reasons_add(&reasons, sample), causes[i],      sample->is_suspended};
        sample_rows[i] = interner_add(&rows, &row, sizeof row);
    }
    add_reasons(code->pack, &reasons);
    AUTO_FREE uint32_t *places = add_rows(code, &rows);
    for (size_t i = 0; i < profile->samples.count; i++)
        sample_rows[i] = places[sample_rows[i]];
    return sample_rows;
}

static uint64_t choose_tick_ns(const struct profile *profile)
{
    double apart_ns =
        (double)profile->duration_ns * (double)profile->threads.count / fmax(1, (double)profile->samples.count);
    uint64_t tick_ns = 1;
    while (tick_ns < MAX_TICK_NS && 10.0 * LEAST_TICKS_APART * (double)tick_ns <= apart_ns)
        tick_ns *= 10;
    return tick_ns;
}

/* `indices` are of one thread's samples, or of its suspended tasks', in time order. */
static void add_track(struct packer *packer, const uint32_t *indices, size_t count)
{
    const struct profile *profile = packer->profile;
    const struct sample *first = &profile->samples.items[indices[0]];
    PACK_ROW(packer->tracks, first->thread, first->is_suspended, (double)count);
    uint64_t last_tick = 0;
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = &profile->samples.items[indices[i]];
        uint64_t tick = MAX(last_tick, (sample->ts_ns - MIN(sample->ts_ns, profile->start_ns)) / packer->tick_ns);
        PACK_ROW(packer->samples, (double)(tick - last_tick), packer->sample_rows[indices[i]], sample->weight);
        last_tick = tick;
    }
}

static int compare_samples(const void *first, const void *second, void *samples)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const struct sample *all = samples;
    return COMPARE(all[a].thread, all[b].thread) ?: COMPARE(all[a].ts_ns, all[b].ts_ns) ?: COMPARE(a, b);
}

static void add_tracks(struct packer *packer)
{
    const struct profile *profile = packer->profile;
    struct sample *samples = profile->samples.items;
    CLEANUP(thread_samples_deinit) struct thread_samples groups;
    thread_samples_init(&groups, profile);
    uint32_t *indices = groups.indices;
    size_t count = profile->samples.count, first_suspended = groups.starts[profile->threads.count];
    qsort_r(indices + first_suspended, count - first_suspended, sizeof *indices, compare_samples, samples);
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1;
             end < count && end != first_suspended && samples[indices[end]].thread == samples[indices[start]].thread;)
            end++;
        add_track(packer, indices + start, end - start);
    }
}

void samples_pack(struct code *code)
{
    struct pack *pack = code->pack;
    AUTO_FREE uint32_t *sample_rows = find_rows(code);
    struct packer packer = {
        .profile = code->profile,
        .sample_rows = sample_rows,
        .tick_ns = choose_tick_ns(code->profile),
        .tracks = PACK_TABLE(pack, "tracks", "thread", "isSuspended", "length"),
        .samples = PACK_TABLE(pack, "samples", "step", "row", "weight"),
    };
    json_object_set_new(pack->facts, "tickNs", json_of_count(packer.tick_ns));
    add_tracks(&packer);
}
