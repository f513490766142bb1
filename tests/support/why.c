#include "support/why.h"

#include <fnmatch.h>
#include <math.h>

const json_t *why_run(const char *const *argv)
{
    return why_parse(command_run(command_join(ARGV(argv[0], argv[1], "--json"), argv + 2)));
}

static void check_link(const json_t *link)
{
    const char *evidence = string_at(link, "evidence");
    cr_assert(strcmp(evidence, "owner") == 0 || strcmp(evidence, "releaser") == 0, "%s", evidence);
    cr_assert(number_at(link, "pid") >= 0 && number_at(link, "tid") >= 0 && string_at(link, "thread"));
    cr_assert(*string_at(link, "via") && *string_at(link, "state") && array_at(link, "stack"));
}

const json_t *why_parse(const char *text)
{
    const json_t *result = parse(text), *causes = array_at(result, "causes");
    double sum_ms = number_at(result, "unknown_ms"), previous_ms = INFINITY;
    for (ITEMS(cause, causes)) {
        const json_t *victim = json_object_get(cause, "victim"), *chain = array_at(cause, "chain");
        cr_assert(string_at(victim, "thread") && array_at(victim, "stack") && json_array_size(chain));
        for (ITEMS(link, chain))
            check_link(link);
        cr_assert_leq(number_at(cause, "waited_ms"), previous_ms);
        previous_ms = number_at(cause, "waited_ms");
        sum_ms += previous_ms;
    }
    cr_assert_float_eq(sum_ms, number_at(result, "waited_ms"), 1);
    return result;
}

const json_t *first_cause(const json_t *result)
{
    const json_t *cause = json_array_get(array_at(result, "causes"), 0);
    if (!cause)
        cr_assert_fail("no cause in %s", show(result));
    return cause;
}

const json_t *root_cause(const json_t *cause)
{
    const json_t *chain = array_at(cause, "chain");
    return json_array_get(chain, json_array_size(chain) - 1);
}

bool has_frame(const json_t *link, const char *glob)
{
    const json_t *stack = array_at(link, "stack");
    for (ITEMS(frame, stack)) {
        if (fnmatch(glob, json_string_value(frame), 0) == 0)
            return true;
    }
    return false;
}

double blamed_ms(const json_t *result, const char *glob)
{
    const json_t *causes = array_at(result, "causes");
    double sum_ms = 0;
    for (ITEMS(cause, causes))
        sum_ms += has_frame(root_cause(cause), glob) ? number_at(cause, "waited_ms") : 0;
    return sum_ms;
}
