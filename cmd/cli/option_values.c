#include "cmd/cli/option_values.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "render/render.h"

#define MAX_DURATION_NS 0x1p62

enum {
    MAX_RATE_HZ = 10000
};

bool option_parse_count(const char *text, long max, long *count)
{
    *count = strtol(text, NULL, 10);
    return !text[strspn(text, "0123456789")] && *count >= 1 && *count <= max;
}

const char *option_parse_decimal(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end > text && end == text + strspn(text, "0123456789.") ? end : NULL;
}

struct error *store_true(const char *value, void *field)
{
    (void)value;
    *(bool *)field = true;
    return NULL;
}

struct error *store_text(const char *value, void *field)
{
    *(const char **)field = value;
    return NULL;
}

struct error *store_in_list(const char *value, void *field)
{
    text_list *list = field;
    ARRAY_PUSH(list, value);
    return NULL;
}

struct error *store_in_set(const char *value, void *field)
{
    const text_list *list = field;
    return ARRAY_ANY(earlier, list, strcmp(*earlier, value) == 0) ? NULL : store_in_list(value, field);
}

struct error *store_one_path(const char *value, void *field)
{
    return *value ? store_text(value, field) : error_usage("the path is empty");
}

struct error *store_path(const char *value, void *field)
{
    return *value ? store_in_list(value, field) : error_usage("the path is empty");
}

struct error *store_folder(const char *value, void *field)
{
    struct stat status;
    if (stat(value, &status) != 0)
        return error_usage("%s: %s", value, strerror(errno));
    return S_ISDIR(status.st_mode) ? store_in_list(value, field) : error_usage("%s is not a folder", value);
}

struct error *store_pid(const char *value, void *field)
{
    pid_list *pids = field;
    long pid;
    if (!option_parse_count(value, INT_MAX, &pid))
        return error_hint(error_usage("'%s' is not a process id", value),
                          "Give one number above 0, or find the process by name with --pgrep PATTERN.");
    if (!ARRAY_HAS(pids, pid))
        ARRAY_PUSH(pids, (pid_t)pid);
    return NULL;
}

struct error *store_rate(const char *value, void *field)
{
    long rate_hz;
    if (!option_parse_count(value, MAX_RATE_HZ, &rate_hz))
        return error_usage("expected a whole number from 1 to %d, not '%s'", MAX_RATE_HZ, value);
    *(uint32_t *)field = (uint32_t)rate_hz;
    return NULL;
}

struct error *store_offset(const char *value, void *field)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"", NS_PER_S},  {"us", NS_PER_US},    {"ms", NS_PER_MS},
                 {"s", NS_PER_S}, {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}};
    double number;
    const char *unit = option_parse_decimal(value, &number);
    for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) != 0)
            continue;
        double ns = round(number * (double)units[i].ns);
        if (ns > MAX_DURATION_NS)
            return error_usage("'%s' is too long", value);
        *(uint64_t *)field = (uint64_t)ns;
        return NULL;
    }
    return error_usage("expected a time such as 30, 1.5s, 500ms or 2m, not '%s'", value);
}

struct error *store_duration(const char *value, void *field)
{
    TRY(store_offset(value, field));
    return *(uint64_t *)field ? NULL : error_usage("'%s' is too short: it must be above 0", value);
}

struct error *store_time_limit(const char *value, void *field)
{
    if (strcmp(value, "unlimited") != 0)
        return store_duration(value, field);
    *(uint64_t *)field = 0;
    return NULL;
}

struct error *store_limit(const char *value, void *field)
{
    long rows;
    bool is_all = strcmp(value, "all") == 0;
    if (!option_parse_count(value, INT_MAX, &rows) && !is_all)
        return error_usage("expected a whole number above 0, or all, not '%s'", value);
    *(size_t *)field = is_all ? SIZE_MAX : (size_t)rows;
    return NULL;
}

struct error *store_percent(const char *value, void *field)
{
    double percent;
    const char *unit = option_parse_decimal(value, &percent);
    if (!unit || (*unit && strcmp(unit, "%") != 0) || percent > 100)
        return error_usage("expected a percentage from 0 to 100, not '%s'", value);
    *(double *)field = percent;
    return NULL;
}

struct error *store_format(const char *value, void *field)
{
    return format_from_name(value, field);
}
