/* Seeded profiles go through each writer and back, whole and damaged. */
#include <zlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "imported.h"
#include "support/scratch.h"

static void random_profile(struct profile *profile, uint64_t *seed, size_t sample_count, bool is_time)
{
    static const char *const names[] = {"main", "ma", "f(int, char)", "worker 7", "a\"b\\c", "线程", "bad\xff", "<T>"};
    profile_init(profile, is_time);
    profile->rate_hz = is_time ? 100 : 0;
    profile->ns_per_weight = is_time ? 1e7 : 0;
    for (int32_t tid = 1; tid <= 3; tid++)
        profile_add_thread(profile,
                           &(struct thread){1, tid, profile_add_string(profile, "thread"), STRING_EMPTY, STRING_EMPTY});
    for (size_t i = 0; i < sample_count; i++) {
        struct sample sample = {.ts_ns = (i + 1) * 50000000, .weight = (double)(1 + random_next(seed) % 4)};
        sample.thread = random_next(seed) % 3;
        for (uint64_t depth = 1 + random_next(seed) % 6; depth; depth--) {
            struct frame frame = {.name = profile_add_string(profile, names[random_next(seed) % COUNT_OF(names)])};
            frame.kind = random_next(seed) % 5 ? FRAME_PROGRAM : FRAME_KERNEL;
            sample.stack = profile_add_stack(profile, sample.stack, profile_add_frame(profile, &frame));
        }
        profile_add_sample(profile, &sample);
    }
}

static const char *const formats[] = {"folded", "speedscope", "pprof", "perfspy"};

/* Speedscope's events have times in place of counts. */
static const char *in_samples(const struct imported *imported, double ns_per_sample)
{
    if (imported->ns_per_weight == 0 || imported->ns_per_weight == ns_per_sample)
        return imported->folded;
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (const char *line = imported->folded, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *count = memrchr(line, ' ', (size_t)(end - line));
        fprintf(stream, "%.*s %.15g\n", (int)(count - line), line,
                strtod(count, NULL) * imported->ns_per_weight / ns_per_sample);
    }
    fclose(stream);
    return scratch_own(text);
}

Test(round_trip, every_stack_keeps_its_weight)
{
    for (uint64_t round = 0; round < 12; round++) {
        uint64_t seed = round;
        CLEANUP(profile_deinit) struct profile profile;
        random_profile(&profile, &seed, round == 11 ? 3000 : round * 20, round % 2);
        size_t size;
        const char *expected = render_bytes(&profile, "folded", &size);
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            const char *bytes = render_bytes(&profile, formats[i], &size);
            struct imported imported = read_file(write_bytes(bytes, size));
            cr_assert(strcmp(in_samples(&imported, profile.ns_per_weight), expected) == 0, "%s, seed %d", formats[i],
                      (int)round);
            if (strcmp(formats[i], "folded") != 0)
                cr_assert_eq(imported.total * imported.ns_per_weight,
                             profile_total_weight(&profile) * profile.ns_per_weight);
        }
    }
}

static void assert_damage_is_survived(const char *bytes, size_t size, uint64_t *seed)
{
    AUTO_FREE char *damaged = must_alloc(size);
    for (int round = 0; round < 300; round++) {
        memcpy(damaged, bytes, size);
        for (uint64_t count = 1 + random_next(seed) % 4; count; count--) {
            uint64_t random = random_next(seed);
            damaged[random_next(seed) % size] = random & 1 ? (char)(random >> 8) : bytes[(random >> 8) % size];
        }
        struct imported imported = try_bytes(damaged, round % 4 ? size : random_next(seed) % size);
        if (imported.error)
            assert_has(imported.error, "cannot read");
        else
            cr_assert(imported.total > 0 || *imported.notes, "nothing was read, and nothing was said");
    }
}

Test(garbage, is_read_or_refused_and_never_crashes)
{
    uint64_t seed = 1;
    CLEANUP(profile_deinit) struct profile profile;
    random_profile(&profile, &seed, 5, true);
    for (size_t i = 0; strcmp(formats[i], "perfspy") != 0; i++) {
        /* Unzipped, so that the damage gets past gzip's checksum. */
        size_t size;
        const char *bytes = render_bytes(&profile, formats[i], &size);
        char plain[8192];
        gzFile file = gzopen(write_bytes(bytes, size), "r");
        size = gzfread(plain, 1, sizeof plain, file);
        gzclose(file);
        assert_damage_is_survived(plain, size, &seed);
    }
    size_t trace_size;
    const char *trace = render_bytes(&profile, "chrometrace", &trace_size);
    assert_damage_is_survived(trace, trace_size, &seed);
    const char *perf =
        "java 1/2 [3] 4.5: 6 cycles:u:\n\t1f La/B;::c->La/D;::e+0x1 (/tmp/perf-1.map)\n\t2 [unknown] (x)\n\n"
        "  dd 7 8.9: 1 cycles: ff f(int) (/bin/dd)\n";
    assert_damage_is_survived(perf, strlen(perf), &seed);
}
