#include "heap.h"

#include <math.h>
#include <sys/stat.h>

void enter_heap_scratch(void)
{
    enter_scratch();
    cr_assert_eq(chmod(".", 01777), 0);
    setenv("PERFSPY_LIBRARY_DIR", scratch_path("library"), 1);
}

struct folded fold(const char *const *argv)
{
    struct outcome outcome = process_run(argv);
    cr_assert_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
    struct folded profile = folded_parse(scratch_read("out.folded"));
    profile.summary = outcome.out;
    profile.messages = outcome.err;
    return profile;
}

double figure_in(const char *output, const char *key)
{
    assert_contains(output, scratch_format("%s=", key));
    return strtod(strstr(output, scratch_format("%s=", key)) + strlen(key) + 1, NULL);
}

const char *dormant_preload(void)
{
    const char *line = command_run(ARGV(perfspy_path(), "heap", "--library"));
    return scratch_format("LD_PRELOAD=%.*s", (int)strcspn(line, "\n"), line);
}

void assert_bytes(const struct folded *profile, const char *pattern, double bytes, double tolerance)
{
    double found = folded_count(profile, pattern);
    cr_assert_leq(fabs(found - bytes), tolerance * bytes, "%s has %.0f bytes, and not %.0f:\n%.1000s%s", pattern, found,
                  bytes, scratch_read("out.folded"), profile->messages);
}
