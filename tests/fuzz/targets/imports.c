/* Any file that `render` is given. */
#include "base/memory.h"
#include "fuzz/targets/target.h"
#include "render/import/import.h"
#include "render/import/input.h"
#include "render/render.h"
#include "sketch/waits.h"

#define SAVED_PROFILE TESTS_DIR "/unit/profile/file/version-2.perfspy"

static bool run(const uint8_t *data, size_t size)
{
    CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_new(data, size);
    CLEANUP(profile_deinit) struct profile profile;
    if (!fuzz_succeeded(import_profile(file.path, size % 7 != 0, &profile)))
        return false;
    fuzz_use_profile(&profile, size);
    return profile.samples.count || profile_has_events(&profile);
}

/* A mutation of gzipped bytes would only ever fail their checksum. */
static void add_unzipped(fuzz_seeds *seeds, const char *path)
{
    CLEANUP(input_close) struct input input;
    FUZZ_REQUIRE(fuzz_succeeded(input_open(&input, path) ?: input_read_all(&input, 1)));
    fuzz_add_seed(seeds, input.unread.start, span_size(input.unread));
}

static void add_rendering(fuzz_seeds *seeds, const struct profile *profile, const char *format_name)
{
    const struct format *format;
    CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_new("", 0);
    FILE *stream = fopen(file.path, "we");
    FUZZ_REQUIRE(fuzz_succeeded(format_from_name(format_name, &format)
                                    ?: render_profile(profile, format, &(struct render_options){0}, stream)));
    fclose(stream);
    fuzz_add_file(seeds, file.path);
    add_unzipped(seeds, file.path);
}

static void add_waits(fuzz_seeds *seeds)
{
    CLEANUP(profile_deinit) struct profile profile;
    sketch_init_wall(&profile);
    sketch_random_waits(&profile, 1, 20);
    add_rendering(seeds, &profile, "perfspy");
    add_rendering(seeds, &profile, "chrometrace");
}

static void make_seeds(fuzz_seeds *seeds)
{
    static const char *const formats[] = {"folded", "speedscope", "chrometrace", "pprof"};
    CLEANUP(profile_deinit) struct profile profile;
    FUZZ_REQUIRE(fuzz_succeeded(import_profile(SAVED_PROFILE, true, &profile)));
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        add_rendering(seeds, &profile, formats[i]);
    fuzz_add_file(seeds, SAVED_PROFILE);
    fuzz_add_file(seeds, TESTS_DIR "/unit/profile/file/version-3.perfspy");
    add_waits(seeds);
    fuzz_add_text(seeds, "main;run (app.py:3);read_[k] 2.5\n");
    fuzz_add_text(seeds, "app 41/42 [001] 10.500000: 250000 cpu-clock:pppH:\n"
                         "\tffffffff81000010 do_read+0x10 ([kernel.kallsyms])\n"
                         "\t1130 _ZN3app4leafEv+0x4 (inlined)\n\t1200 [unknown] (/bin/app)\n\n");
    fuzz_add_text(
        seeds,
        "             app  4100 [001] U        2000000 cycles:                0           401136 f+0x4 (/a) ABI:2\n"
        "  a.c:3 ilen: 0\n|3        x++;\n");
    fuzz_add_text(seeds, "app \n\t            1130 leaf\n  a.c:3 (inlined)\n\t            1130 main\n ilen: 0\n");
    fuzz_add_text(seeds,
                  "# Samples: 1K of event 'cpu-clock'\n# Event count (approx.): 8000\n"
                  "# Children      Self  Command  Shared Object  Symbol\n"
                  "   100.00%    20.00%  app      app            [.] main\n75.00% main a.c:1;0x7f0f86;g (inlined)\n"
                  "    80.00%    80.00%  app      [vdso]         [.] 0x0f86\n75.00% main a.c:1;0x7f0f86;g (inlined)\n");
    fuzz_add_text(seeds, "# interval: 100\nP7;T0:7;/a/m.py:<module>:5;x.cc:ns::g:9;:GC: 5000,1,-4096\n");
    fuzz_add_text(seeds, "{\"nodes\":[{\"id\":1,\"callFrame\":{\"functionName\":\"(root)\"},\"children\":[2]},"
                         "{\"id\":2,\"callFrame\":{\"functionName\":\"f\",\"url\":\"file:///a.js\",\"lineNumber\":1}}],"
                         "\"startTime\":5,\"samples\":[2,1],\"timeDeltas\":[3,4]}");
    fuzz_add_text(seeds, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                         "\"shared\":{\"frames\":[{\"name\":\"a\",\"file\":\"a.c\",\"line\":1}]},"
                         "\"profiles\":[{\"type\":\"evented\",\"name\":\"t\",\"unit\":\"milliseconds\","
                         "\"startValue\":0,\"endValue\":2,\"events\":[{\"type\":\"O\",\"frame\":0,\"at\":0},"
                         "{\"type\":\"C\",\"frame\":0,\"at\":2}]}]}");
    fuzz_add_text(seeds, "{\"traceEvents\":[{\"ph\":\"B\",\"name\":\"a\",\"pid\":1,\"tid\":2,\"ts\":1},"
                         "{\"ph\":\"b\",\"name\":\"b\",\"cat\":\"c\",\"id\":\"0x1\",\"pid\":1,\"tid\":2,\"ts\":2},"
                         "{\"ph\":\"e\",\"name\":\"b\",\"cat\":\"c\",\"id\":\"0x1\",\"pid\":1,\"tid\":2,\"ts\":3},"
                         "{\"ph\":\"E\",\"pid\":1,\"tid\":2,\"ts\":4,\"args\":{\"n\":[1,{\"m\":null}]}}]}");
}

const struct fuzz_target imports_target = {"imports", run, make_seeds};
