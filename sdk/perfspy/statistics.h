/* Part of perfspy.h: asks the perfspy program for a profile's statistics, and reads the records of its answer. */
#ifndef PERFSPY_STATISTICS_H
#define PERFSPY_STATISTICS_H

#include "recorder.h"
#include "records.h"

#define PERFSPY_NO_MEMORY "there is no memory for the statistics"

static inline const char *perfspy_bad_records(void)
{
    return perfspy_fail("%s did not print the statistics that were expected", perfspy_program());
}

/* Names point into `storage`, which has `size` bytes. */
PERFSPY_COLD const char *perfspy_unpack_records(struct perfspy_statistics *statistics, size_t size)
{
    const struct perfspy_records_summary *summary = (const struct perfspy_records_summary *)(void *)statistics->storage;
    const struct perfspy_records_row *row = (const struct perfspy_records_row *)(const void *)(summary + 1);
    if (size <= sizeof *summary || summary->magic != PERFSPY_RECORDS_MAGIC || statistics->storage[size - 1] ||
        summary->function_count > size || summary->span_count > size || summary->text_size - 1 >= size ||
        sizeof *summary + (summary->function_count + summary->span_count) * sizeof *row + summary->text_size != size)
        return perfspy_bad_records();
    const char *texts = statistics->title = statistics->storage + size - summary->text_size;
    statistics->duration_s = summary->duration_s;
    statistics->samples = summary->samples;
    statistics->lost_samples = summary->lost_samples;
    statistics->lost_events = summary->lost_events;
    statistics->functions =
        (struct perfspy_function_statistics *)calloc(summary->function_count + 1, sizeof *statistics->functions);
    statistics->spans = (struct perfspy_span_statistics *)calloc(summary->span_count + 1, sizeof *statistics->spans);
    if (!statistics->functions || !statistics->spans)
        return PERFSPY_NO_MEMORY;
    for (size_t i = 0; i < summary->function_count + summary->span_count; i++, row++) {
        if (row->name >= summary->text_size)
            return perfspy_bad_records();
        struct perfspy_function_statistics function = {texts + row->name, row->self_ms, row->total_ms};
        struct perfspy_span_statistics span = {function.name, row->count,     row->self_ms,
                                               row->total_ms, row->median_ms, row->p90_ms,
                                               row->p99_ms,   row->max_ms,    row->memory_bytes};
        if (i < summary->function_count)
            statistics->functions[statistics->function_count++] = function;
        else
            statistics->spans[statistics->span_count++] = span;
    }
    return NULL;
}

/* `fd` is an empty file for the program's answer. */
PERFSPY_COLD const char *perfspy_fetch_records(const char *path, int fd, struct perfspy_statistics *statistics)
{
    const char *arguments[] = {perfspy_program(), PERFSPY_RECORDS_OPTION, strcmp(path, "-") == 0 ? "./-" : path, NULL};
    const char *error = perfspy_run_to_end(arguments, fd);
    /* A perfspy from before the option names it in its complaint. */
    if (error && strstr(error, PERFSPY_RECORDS_OPTION))
        return perfspy_fail("%s is older than the perfspy.h that this program was built with: upgrade it",
                            perfspy_program());
    if (error)
        return error;
    struct stat file;
    if (fstat(fd, &file) != 0 || (statistics->storage = (char *)malloc((size_t)file.st_size + 1)) == NULL)
        return PERFSPY_NO_MEMORY;
    long size = PERFSPY_CALL(SYS_pread64, fd, statistics->storage, file.st_size, 0);
    return perfspy_unpack_records(statistics, size > 0 ? (size_t)size : 0);
}

PERFSPY_COLD const char *perfspy_load_locked(const char *path, struct perfspy_statistics *statistics)
{
    char recording[PERFSPY_PATH_SIZE];
    const char *error = path ? NULL : perfspy_find_recording(recording);
    if (error)
        return error;
    int fd = perfspy_make_memfd("perfspy-statistics");
    if (fd < 0)
        return perfspy_fail("cannot make a file for the statistics: %s", strerror(errno));
    error = perfspy_fetch_records(path ? path : recording, fd, statistics);
    perfspy_close(fd);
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
