/* Part of perfspy.h: reads what `perfspy report --json` prints. Names stay where they are in that text. */
#ifndef PERFSPY_STATISTICS_H
#define PERFSPY_STATISTICS_H

#include "recorder.h"

struct perfspy_json {
    char *next;
    int has_failed;
};

static inline int perfspy_json_accept(struct perfspy_json *json, char wanted)
{
    json->next += strspn(json->next, " \n\r\t,:");
    if (*json->next != wanted)
        return 0;
    json->next++;
    return 1;
}

/* Whether the array or object has another item. */
static inline int perfspy_json_goes_on(struct perfspy_json *json, char closer)
{
    if (json->has_failed || perfspy_json_accept(json, closer))
        return 0;
    json->has_failed = !*json->next;
    return !json->has_failed;
}

static inline void perfspy_json_skip_word(struct perfspy_json *json)
{
    size_t length = strcspn(json->next, " \n\r\t,:]}");
    json->has_failed |= !length;
    json->next += length;
}

/* perfspy writes UTF-8 as it is, so only ASCII is ever escaped. */
static inline char perfspy_json_unescape(struct perfspy_json *json)
{
    const char *const letters = "bfnrt", *found = strchr(letters, *json->next);
    char digits[5] = "";
    if (*json->next++ != 'u' || strspn(json->next, "0123456789abcdefABCDEF") < 4)
        return found ? "\b\f\n\r\t"[found - letters] : json->next[-1];
    memcpy(digits, json->next, 4);
    json->next += 4;
    return (char)strtol(digits, NULL, 16);
}

/* null counts as empty. */
PERFSPY_COLD const char *perfspy_json_text(struct perfspy_json *json)
{
    if (!perfspy_json_accept(json, '"')) {
        perfspy_json_skip_word(json);
        return "";
    }
    char *text = json->next, *end = text;
    while (*json->next && *json->next != '"') {
        *end = *json->next++;
        if (*end == '\\' && *json->next)
            *end = perfspy_json_unescape(json);
        end++;
    }
    json->has_failed |= !perfspy_json_accept(json, '"');
    *end = '\0';
    return text;
}

/* strtod() would want the decimal point of the program's locale. null counts as 0. */
PERFSPY_COLD double perfspy_json_number(struct perfspy_json *json)
{
    int is_negative = perfspy_json_accept(json, '-'), is_fraction = 0;
    const char *digit = json->next;
    double number = 0, scale = 1;
    long exponent = 0;
    perfspy_json_skip_word(json);
    for (; *digit == '.' || (*digit >= '0' && *digit <= '9'); digit++) {
        exponent -= is_fraction;
        is_fraction |= *digit == '.';
        number = *digit == '.' ? number : number * 10 + (*digit - '0');
    }
    if (*digit == 'e' || *digit == 'E')
        exponent += strtol(digit + 1, NULL, 10);
    for (long i = 0; i < labs(exponent) && i < 308; i++)
        scale *= 10;
    number = exponent < 0 ? number / scale : number * scale;
    return is_negative ? -number : number;
}

static inline uint64_t perfspy_json_count(struct perfspy_json *json)
{
    double number = perfspy_json_number(json);
    return number > 0 && number < 1e19 ? (uint64_t)number : 0;
}

PERFSPY_COLD void perfspy_json_skip(struct perfspy_json *json)
{
    long depth = 0;
    do {
        if (perfspy_json_accept(json, '[') || perfspy_json_accept(json, '{'))
            depth++;
        else if (perfspy_json_accept(json, ']') || perfspy_json_accept(json, '}'))
            depth--;
        else
            perfspy_json_text(json);
    } while (depth > 0 && !json->has_failed);
}

/* A function's keys are some of a span's. */
PERFSPY_COLD struct perfspy_span_statistics perfspy_json_row(struct perfspy_json *json)
{
    static const char *const keys[] = {"self_ms", "total_ms", "median_ms", "p90_ms", "p99_ms", "max_ms"};
    struct perfspy_span_statistics row = {"", 0, 0, 0, 0, 0, 0, 0, 0};
    double *const times[] = {&row.self_ms, &row.total_ms, &row.median_ms, &row.p90_ms, &row.p99_ms, &row.max_ms};
    json->has_failed |= !perfspy_json_accept(json, '{');
    while (perfspy_json_goes_on(json, '}')) {
        const char *key = perfspy_json_text(json);
        size_t time = 0;
        while (time < sizeof keys / sizeof *keys && strcmp(key, keys[time]) != 0)
            time++;
        if (time < sizeof keys / sizeof *keys)
            *times[time] = perfspy_json_number(json);
        else if (strcmp(key, "name") == 0)
            row.name = perfspy_json_text(json);
        else if (strcmp(key, "count") == 0)
            row.count = perfspy_json_count(json);
        else if (strcmp(key, "memory_bytes") == 0)
            row.memory_bytes = (int64_t)perfspy_json_number(json);
        else
            perfspy_json_skip(json);
    }
    return row;
}

/* The arrays have room for as many rows as the text has braces. */
PERFSPY_COLD void perfspy_json_rows(struct perfspy_json *json, int are_spans, struct perfspy_statistics *statistics)
{
    json->has_failed |= !perfspy_json_accept(json, '[');
    while (perfspy_json_goes_on(json, ']')) {
        struct perfspy_span_statistics row = perfspy_json_row(json);
        struct perfspy_function_statistics function = {row.name, row.self_ms, row.total_ms};
        if (are_spans)
            statistics->spans[statistics->span_count++] = row;
        else
            statistics->functions[statistics->function_count++] = function;
    }
}

PERFSPY_COLD const char *perfspy_parse_statistics(struct perfspy_statistics *statistics)
{
    struct perfspy_json json = {statistics->storage, 0};
    size_t max_rows = 1;
    for (const char *brace = json.next; (brace = strchr(brace, '{')) != NULL; brace++)
        max_rows++;
    statistics->functions = (struct perfspy_function_statistics *)calloc(max_rows, sizeof *statistics->functions);
    statistics->spans = (struct perfspy_span_statistics *)calloc(max_rows, sizeof *statistics->spans);
    if (!statistics->functions || !statistics->spans)
        return "there is no memory for the statistics";
    statistics->title = "";
    json.has_failed = !perfspy_json_accept(&json, '{');
    while (perfspy_json_goes_on(&json, '}')) {
        const char *key = perfspy_json_text(&json);
        if (strcmp(key, "title") == 0)
            statistics->title = perfspy_json_text(&json);
        else if (strcmp(key, "duration_s") == 0)
            statistics->duration_s = perfspy_json_number(&json);
        else if (strcmp(key, "samples") == 0)
            statistics->samples = perfspy_json_count(&json);
        else if (strcmp(key, "lost") == 0)
            statistics->lost_samples = perfspy_json_count(&json);
        else if (strcmp(key, "lost_events") == 0)
            statistics->lost_events = perfspy_json_count(&json);
        else if (strcmp(key, "functions") == 0 || strcmp(key, "spans") == 0)
            perfspy_json_rows(&json, *key == 's', statistics);
        else
            perfspy_json_skip(&json);
    }
    return json.has_failed ? perfspy_fail("%s report did not print the JSON that was expected", perfspy_program())
                           : NULL;
}

PERFSPY_COLD const char *perfspy_read_report(const char *path, char **text)
{
    /* Without the "./", a name could be taken for an option. */
    size_t size = strlen(path) + 3;
    char *argument = (char *)malloc(size), fd_path[32];
    if (!argument)
        return "there is no memory for the statistics";
    snprintf(argument, size, "%s%s", *path == '-' ? "./" : "", path);
    const char *arguments[] = {perfspy_program(), "report", "--json", argument, NULL};
    int fd = perfspy_make_memfd("perfspy-report");
    const char *error = fd < 0 ? perfspy_fail("cannot make a file for the report: %s", strerror(errno))
                               : perfspy_run_to_end(arguments, fd);
    struct stat file;
    snprintf(fd_path, sizeof fd_path, "/proc/self/fd/%d", fd);
    if (!error && fstat(fd, &file) == 0 && (*text = (char *)malloc((size_t)file.st_size + 1)) != NULL)
        perfspy_read_file(fd_path, *text, (size_t)file.st_size + 1);
    else if (!error)
        error = "there is no memory for the statistics";
    perfspy_close(fd);
    free(argument);
    return error;
}

PERFSPY_COLD const char *perfspy_load_locked(const char *path, struct perfspy_statistics *statistics)
{
    char recording[PERFSPY_PATH_SIZE];
    const char *error = path ? NULL : perfspy_find_recording(recording);
    if (!error)
        error = perfspy_read_report(path ? path : recording, &statistics->storage);
    if (!error)
        error = perfspy_parse_statistics(statistics);
    if (error)
        perfspy_free_statistics(statistics);
    return error;
}

static inline const char *perfspy_load_statistics(const char *path, struct perfspy_statistics *statistics)
{
    memset(statistics, 0, sizeof *statistics);
    return PERFSPY_LOCKED(perfspy_load_locked(path, statistics));
}

#endif
