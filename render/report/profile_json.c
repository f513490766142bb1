#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "render/report/events_report.h"
#include "render/report/locks_report.h"
#include "render/report/profile_report.h"

static json_t *weight_json(double weight)
{
    return weight == floor(weight) && fabs(weight) < 0x1p63 ? json_integer((json_int_t)weight) : json_of_real(weight);
}

/* The time that a weight stands for, if it does. */
static json_t *ms_json(const struct profile *profile, double weight)
{
    return profile_counts_time(profile) ? json_of_real(weight * profile->ns_per_weight / NS_PER_MS) : json_null();
}

static json_t *function_json(const struct profile *profile, const struct function_total *function, bool has_self)
{
    return JSON_OBJECT_OF({"name", json_string(function->name)},
                          {"self_ms", has_self ? ms_json(profile, function->self) : NULL},
                          {"self", has_self ? weight_json(function->self) : NULL},
                          {"total_ms", ms_json(profile, function->total)}, {"total", weight_json(function->total)});
}

static json_t *functions_json(const struct profile_report *report, const function_list *functions, bool has_self)
{
    return JSON_ARRAY_OF(function, functions, report->limit, function_json(report->profile, function, has_self));
}

static json_t *subject_json(const struct profile_report *report)
{
    AUTO_FREE function_list callers = stats_callers(report->stats, report->subject->id);
    AUTO_FREE function_list callees = stats_callees(report->stats, report->subject->id);
    json_t *result = function_json(report->profile, report->subject, true);
    json_object_set_new(result, "callers", functions_json(report, &callers, false));
    json_object_set_new(result, "callees", functions_json(report, &callees, false));
    return result;
}

static json_t *thread_json(const struct profile *profile, const struct thread_total *row)
{
    return JSON_OBJECT_OF({"pid", json_integer(row->thread->pid)}, {"tid", json_integer(row->thread->tid)},
                          {"name", json_of_string(profile, row->thread->name)},
                          {"total_ms", ms_json(profile, row->total)}, {"total", weight_json(row->total)},
                          {"running_ms", ms_json(profile, row->running)}, {"running", weight_json(row->running)});
}

json_t *profile_report_json(const struct profile_report *report)
{
    const struct profile *profile = report->profile;
    double total = report->stats->total;
    AUTO_FREE thread_total_list threads = stats_threads(profile);
    json_t *result = JSON_OBJECT_OF(
        {"command", json_of_string(profile, profile->command)},
        {"title", json_of_optional_string(profile, profile->title)}, {"mode", json_string(mode_name(profile->mode))},
        {"rate_hz", json_of_optional_count(profile->rate_hz)},
        {"duration_s", profile->duration_ns ? json_real((double)profile->duration_ns / NS_PER_S) : json_null()},
        {"samples", strcmp(profile_unit(profile), "samples") == 0 ? weight_json(total) : json_null()},
        {"lost", json_of_count(profile->tallies[TALLY_LOST])}, {"unit", json_of_string(profile, profile->unit)},
        {"total_ms", ms_json(profile, total)}, {"total", weight_json(total)},
        {"function", report->subject ? subject_json(report) : NULL},
        {"functions", functions_json(report, &report->stats->functions, true)});
    json_object_update_new(result, events_json(profile, report->limit));
    json_object_set_new(result, "threads", JSON_ARRAY_OF(row, &threads, report->limit, thread_json(profile, row)));
    json_object_set_new(result, "locks", locks_json(profile));
    json_object_set_new(result, "culprits", locks_culprits_json(profile, &report->view));
    json_object_set_new(result, "notes", json_of_notes(profile));
    return result;
}
