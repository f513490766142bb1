#include "cmd/check/budget_parse.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/option_values.h"
#include "render/import/span.h"

#define HOLD_PREFIX "hold:"

/* 0 if that is no unit of size. */
static double bytes_in(const char *unit)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"B", 1}, {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(unit, units[i].name) == 0)
            return units[i].bytes;
    return 0;
}

static struct error *parse_limit(struct span limit, struct budget *budget)
{
    struct span unit = limit;
    while (span_size(unit) && (is_digit(*unit.start) || *unit.start == '.'))
        unit.start++;
    int digits = (int)(unit.start - limit.start);
    unit = span_trim(unit);
    if (!span_size(limit))
        return error_usage("it has no limit");
    if (!digits || (span_size(unit) && is_digit(*unit.start)))
        return error_usage("'%.*s' is not a limit", (int)span_size(limit), limit.start);
    if (!span_size(unit))
        return error_usage("its limit needs a unit, such as %%, ms or s");

    AUTO_FREE char *joined = must_format("%.*s%.*s", digits, limit.start, (int)span_size(unit), unit.start);
    if (span_ends_with(unit, "%")) {
        if (budget->kind == BUDGET_HOLD)
            return error_usage("the limit of a hold is a time, not a share");
        budget->kind = BUDGET_SHARE;
        return store_percent(joined, &budget->limit);
    }
    const char *rest = option_parse_decimal(joined, &budget->limit);
    if (rest && bytes_in(rest) > 0 && budget->kind != BUDGET_HOLD) {
        budget->kind = BUDGET_BYTES;
        budget->limit *= bytes_in(rest);
        return NULL;
    }
    uint64_t limit_ns;
    TRY(store_duration(joined, &limit_ns));
    budget->limit = (double)limit_ns / NS_PER_MS;
    return NULL;
}

static struct error *parse(const char *text, struct budget *budget)
{
    /* The last "<=" counts, as a C++ name may contain "operator<=". */
    const char *sign = NULL;
    for (const char *next = text; (next = strstr(next, "<=")); next++)
        sign = next;
    if (!sign)
        return strchr(text, '<') ? error_usage("write <= in place of <") : error_usage("it has no <=");

    struct span name = span_trim((struct span){text, sign});
    /* "hold::run" is a function in a namespace. */
    if (span_starts_with(name, HOLD_PREFIX) && !span_starts_with(name, HOLD_PREFIX ":")) {
        budget->kind = BUDGET_HOLD;
        name = span_trim((struct span){name.start + strlen(HOLD_PREFIX), name.end});
    }
    if (!span_size(name))
        return error_usage("it names no %s", budget->kind == BUDGET_HOLD ? "lock" : "function");
    TRY(parse_limit(span_trim(span_of(sign + strlen("<="))), budget));
    budget->name = must_strndup(name.start, span_size(name));
    return NULL;
}

struct error *budget_parse(const char *text, struct budget *budget)
{
    *budget = (struct budget){.text = text, .kind = BUDGET_TIME, .verdict = VERDICT_INCONCLUSIVE};
    struct error *error = parse(text, budget);
    if (!error)
        return NULL;
    return error_hint(error_context(error, "--budget '%s'", text),
                      "A budget is a share ('encode<=20%%'), a time in each run ('encode<=150ms') or a lock's longest "
                      "hold ('hold:gil<=10ms').\nWith --mode heap it is a size ('encode<=8MB'). Quote it, or the shell "
                      "takes the < for itself.");
}
