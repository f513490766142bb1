#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/cli/settings.h"
#include "cmd/locks/locks_json.h"
#include "cmd/report_data.h"
#include "cmd/report_events.h"

static json_t *weight_json(double weight)
{
    if (!isfinite(weight))
        return json_null();
    return weight == floor(weight) && weight < 0x1p63 ? json_integer((json_int_t)weight) : json_real(weight);
}

static json_t *text_json(const struct profile *profile, uint32_t string)
{
    return json_of_string(profile, string);
}

/* Sets KEY to the weight, and KEY_ms to the time that it stands for. */
static void set_amount(const struct report *report, json_t *object, const char *key, double weight)
{
    double ms = weight * report->profile->ns_per_weight / NS_PER_MS;
    AUTO_FREE char *ms_key = must_format("%s_ms", key);
    json_object_set_new(object, ms_key,
                        report->profile->ns_per_weight > 0 && isfinite(ms) ? json_real(ms) : json_null());
    json_object_set_new(object, key, weight_json(weight));
}

static json_t *function_json(const struct report *report, const struct function_total *function, bool has_self)
{
    json_t *result = json_object();
    json_object_set_new(result, "name", json_string(function->name));
    if (has_self)
        set_amount(report, result, "self", function->self);
    set_amount(report, result, "total", function->total);
    return result;
}

static json_t *functions_json(const struct report *report, const function_list *functions, bool has_self)
{
    json_t *result = json_array();
    for (size_t i = 0; i < MIN(functions->count, report->limit); i++)
        json_array_append_new(result, function_json(report, &functions->items[i], has_self));
    return result;
}

static json_t *subject_json(const struct report *report)
{
    CLEANUP(function_list_deinit) function_list callers = stats_callers(report->stats, report->subject->id);
    CLEANUP(function_list_deinit) function_list callees = stats_callees(report->stats, report->subject->id);
    json_t *result = function_json(report, report->subject, true);
    json_object_set_new(result, "callers", functions_json(report, &callers, false));
    json_object_set_new(result, "callees", functions_json(report, &callees, false));
    return result;
}

static json_t *threads_json(const struct report *report)
{
    CLEANUP(thread_total_list_deinit) thread_total_list threads = stats_threads(report->profile);
    json_t *result = json_array();
    for (size_t i = 0; i < MIN(threads.count, report->limit); i++) {
        const struct thread *thread = threads.items[i].thread;
        json_t *row = json_pack("{si si so}", "pid", thread->pid, "tid", thread->tid, "name",
                                text_json(report->profile, thread->name));
        set_amount(report, row, "total", threads.items[i].total);
        set_amount(report, row, "running", threads.items[i].running);
        json_array_append_new(result, row);
    }
    return result;
}

void report_print_json(const struct report *report)
{
    const struct profile *profile = report->profile;
    bool counts_samples = strcmp(profile_string(profile, profile->unit), "samples") == 0;
    json_t *result = json_object();
    json_object_set_new(result, "command", text_json(profile, profile->command));
    json_object_set_new(result, "title",
                        profile->title == STRING_EMPTY ? json_null() : text_json(profile, profile->title));
    json_object_set_new(result, "mode", json_string(mode_name(profile->mode)));
    json_object_set_new(result, "rate_hz", profile->rate_hz ? json_integer(profile->rate_hz) : json_null());
    json_object_set_new(result, "duration_s",
                        profile->duration_ns ? json_real((double)profile->duration_ns / NS_PER_S) : json_null());
    json_object_set_new(result, "samples", counts_samples ? weight_json(report->stats->total) : json_null());
    json_object_set_new(result, "lost", json_integer((json_int_t)profile->tallies[TALLY_LOST]));
    json_object_set_new(result, "unit", text_json(profile, profile->unit));
    set_amount(report, result, "total", report->stats->total);
    if (report->subject)
        json_object_set_new(result, "function", subject_json(report));
    json_object_set_new(result, "functions", functions_json(report, &report->stats->functions, true));
    report_events_add_json(profile, report->limit, result);
    json_object_set_new(result, "threads", threads_json(report));
    json_object_set_new(result, "locks", locks_json(profile));
    json_object_set_new(result, "culprits", locks_culprits_json(profile, &report->view));
    json_object_set_new(result, "notes", json_of_notes(profile));
    message_json(result);
}
