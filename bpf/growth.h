/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Measures each change of a process's resident memory, and decides which growth is worth a capture.
 *
 * The kernel's tracepoint says that a counter has changed, but not by how much, so we keep its last value. */
#pragma once

#include "bpf/ring.h"

enum {
    /* The kernel's counters are of file pages, anonymous pages, swap entries and shared memory. */
    PAGE_KIND_COUNT = 4,
    PAGE_KIND_SWAPPED = 2,

    /* The mean growth between captures. At the least every page is captured. The most keeps a function's size true
     * however fast it grows, and is still so much that filling it costs the kernel far more than we do. */
    MAX_STEP_BYTES = 512 << 10,
    /* The step is chosen anew after this many captures, or this long. */
    EPOCH_CAPTURES = 32,
    EPOCH_MAX_NS = 500 * 1000 * 1000,
};

/* Since Linux 6.2 a counter is a shared total plus a part for each CPU, which moves to the total when it gets large. */
struct page_counts {
    __s64 pages[PAGE_KIND_COUNT];
};

struct cpu_page_counts {
    __s32 pages[PAGE_KIND_COUNT];
    __u64 addresses[PAGE_KIND_COUNT]; /* Where this CPU's parts are; 0 until this CPU has seen the counter change. */
};

/* page_totals and page_parts are keyed by the id of the address space. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, struct page_counts);
} page_totals SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_PERCPU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, struct cpu_page_counts);
} page_parts SEC(".maps");

/* For each CPU rather than each thread, or threads and processes that grow by less than a step would never show. */
struct growth_meter {
    __u64 cpu_offset; /* From a per-CPU pointer to this CPU's copy. */
    __u64 pending_bytes, due_bytes, step_bytes;
    __u64 epoch_start_ns, epoch_bytes, epoch_captures;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct growth_meter);
} growth_meters SEC(".maps");

/* The verifier allows arithmetic only on a copy that it cannot trace to a pointer. */
static __always_inline __u64 address_of(const void *pointer)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof address, (const void *)&pointer);
    return address;
}

/* The kernel's table of offsets has no symbol in many builds, but our own per-CPU map is displaced by the same one. */
static __always_inline __u64 cpu_offset(struct growth_meter *meter)
{
    if (!meter->cpu_offset) {
        const char *map = (const char *)address_of(&growth_meters);
        __u64 base = 0;
        bpf_probe_read_kernel(&base, sizeof base, map + bpf_core_field_offset(struct bpf_array, pptrs));
        meter->cpu_offset = address_of(meter) - base;
    }
    return meter->cpu_offset;
}

static __always_inline const struct percpu_counter *page_counter(const struct mm_struct *mm, __u32 kind)
{
    const char *counters = (const char *)address_of(mm) + bpf_core_field_offset(struct mm_struct, rss_stat);
    return (const struct percpu_counter *)(counters + (__u64)kind * bpf_core_type_size(struct percpu_counter));
}

static __always_inline __s64 read_total(const struct mm_struct *mm, __u32 kind)
{
    if (!bpf_core_type_exists(struct mm_rss_stat))
        return BPF_CORE_READ(page_counter(mm, kind), count);
    const char *counters =
        (const char *)address_of(mm) + bpf_core_field_offset(struct mm_struct___before_6_2, rss_stat);
    __s64 total = 0;
    bpf_probe_read_kernel(&total, sizeof total, counters + kind * sizeof total);
    return total;
}

/* By how much this CPU's part has changed. */
static __always_inline __s32 reread_part(const struct mm_struct *mm, __u32 kind, struct cpu_page_counts *parts,
                                         struct growth_meter *meter)
{
    if (bpf_core_type_exists(struct mm_rss_stat) || !bpf_core_field_exists(struct percpu_counter, counters))
        return 0;
    __s32 before = parts->pages[kind];
    bool is_known = parts->addresses[kind];
    if (!is_known)
        parts->addresses[kind] = (__u64)BPF_CORE_READ(page_counter(mm, kind), counters) + cpu_offset(meter);
    bpf_probe_read_kernel(&parts->pages[kind], sizeof before, (const void *)parts->addresses[kind]);
    return is_known ? parts->pages[kind] - before : 0;
}

static __always_inline void begin_counting(const struct mm_struct *mm, __u64 id)
{
    struct page_counts totals;
    for (__u32 kind = 0; kind < PAGE_KIND_COUNT; kind++)
        totals.pages[kind] = read_total(mm, kind);
    bpf_map_update_elem(&page_totals, &id, &totals, BPF_NOEXIST);
    bpf_map_update_elem(&page_parts, &id, &(struct cpu_page_counts){0}, BPF_NOEXIST);
}

/* By how many pages the counter has just changed. Other threads' changes go through their own CPUs' parts. */
static __always_inline __s64 measure_change(const struct mm_struct *mm, __u32 kind, struct cpu_page_counts *parts,
                                            struct growth_meter *meter)
{
    __s64 change = reread_part(mm, kind, parts, meter);
    if (parts->pages[kind])
        return change;
    __u64 id = ADDRESS_SPACE_ID(mm);
    struct page_counts *totals = bpf_map_lookup_elem(&page_totals, &id);
    if (!totals) {
        begin_counting(mm, id); /* It had been crowded out of the map. */
        return 0;
    }
    __s64 total = read_total(mm, kind);
    return change + total - __sync_lock_test_and_set(&totals->pages[kind], total);
}

static __always_inline void choose_step(struct growth_meter *meter)
{
    __u64 now_ns = bpf_ktime_get_ns(), elapsed_ns = now_ns - meter->epoch_start_ns;
    if (++meter->epoch_captures < EPOCH_CAPTURES && elapsed_ns < EPOCH_MAX_NS)
        return;
    __u64 step = meter->epoch_bytes * settings.period_ns / (elapsed_ns + 1);
    __u64 min_step = settings.page_size / 2;
    meter->step_bytes = step < min_step ? min_step : step > MAX_STEP_BYTES ? MAX_STEP_BYTES : step;
    meter->epoch_start_ns = now_ns;
    meter->epoch_bytes = meter->epoch_captures = 0;
}

/* The weight of the capture that this growth calls for, which is all that has grown since the last; or 0. Each
 * threshold is drawn anew, as a fixed one can stay in step with a loop. */
static __always_inline __u64 meter_growth(struct growth_meter *meter, __u64 bytes)
{
    __u64 weight = meter->pending_bytes += bytes;
    if (weight < meter->due_bytes)
        return 0;
    meter->pending_bytes = 0;
    meter->epoch_bytes += weight;
    choose_step(meter);
    meter->due_bytes = meter->step_bytes / 2 + ((meter->step_bytes * bpf_get_prandom_u32()) >> 32);
    return weight;
}
