/* A check's result for scripts. Every key is always there, and is null where there is no figure. */
#include <math.h>

#include "base/memory.h"
#include "render/report/check/wording.h"
#include "render/report/json_values.h"

static json_t *rounded_json(double number)
{
    return json_of_real(round(number * 1000) / 1000 + 0.0);
}

static json_t *figures_json(const struct estimate *estimate, double old_ms, double new_ms)
{
    return JSON_OBJECT_OF({"change_pct", rounded_json(estimate->pct)}, {"ci_low_pct", rounded_json(estimate->low_pct)},
                          {"ci_high_pct", rounded_json(estimate->high_pct)},
                          {"detectable_pct", rounded_json(estimate->detectable_pct)}, {"old_ms", rounded_json(old_ms)},
                          {"new_ms", rounded_json(new_ms)});
}

static json_t *change_json(const struct change *change)
{
    json_t *result = JSON_OBJECT_OF({"function", json_of_text(change->function)});
    json_object_update_new(result, figures_json(&change->estimate, change->old_ms, change->new_ms));
    json_object_set_new(result, "finding", json_string(check_finding_name(change->finding)));
    json_object_set_new(result, "old_name", json_of_text(change->old_name));
    json_object_set_new(result, "moved_from", json_of_text(change->moved_from));
    json_object_set_new(result, "is_new", json_boolean(change->is_new));
    json_object_set_new(result, "is_gone", json_boolean(change->is_gone));
    return result;
}

static json_t *budget_json(const struct budget *budget)
{
    static const char *const kinds[] = {
        [BUDGET_SHARE] = "share", [BUDGET_TIME] = "time", [BUDGET_BYTES] = "bytes", [BUDGET_HOLD] = "hold"};
    static const char *const units[] = {
        [BUDGET_SHARE] = "%", [BUDGET_TIME] = "ms", [BUDGET_BYTES] = "bytes", [BUDGET_HOLD] = "ms"};
    return JSON_OBJECT_OF(
        {"budget", json_of_text(budget->text)}, {"verdict", json_string(verdict_name(budget->verdict))},
        {"kind", json_string(kinds[budget->kind])}, {"name", json_of_text(budget->name)},
        {"unit", json_string(units[budget->kind])}, {"limit", rounded_json(budget->limit)},
        {"measured", budget->verdict == VERDICT_INCONCLUSIVE ? json_null() : rounded_json(budget->measured)},
        {"finding", json_of_text(budget->finding)});
}

void check_write_json(const struct check_result *result, FILE *stream)
{
    const struct comparison none = {
        .new_runs = result->after->run_count, .tolerance_pct = NAN, .machine_pct = NAN, .detectable_pct = NAN};
    const struct comparison *comparison = result->comparison ?: &none;
    json_t *regressions = json_array(), *changes = json_array(), *renames = json_array();
    ARRAY_EACH(change, &comparison->changes) {
        json_array_append_new(changes, change_json(change));
        if (change->finding == FINDING_SLOWER)
            json_array_append_new(regressions, change_json(change));
        if (change->old_name)
            json_array_append_new(renames, JSON_OBJECT_OF({"old_name", json_of_text(change->old_name)},
                                                          {"new_name", json_of_text(change->function)}));
    }
    AUTO_FREE char *headline = check_headline(result);
    json_t *budgets = JSON_ARRAY_OF(budget, result->budgets, SIZE_MAX, budget_json(budget));
    json_t *notes = JSON_ARRAY_OF(note, &comparison->notes, SIZE_MAX, json_of_text(*note));
    json_t *whole =
        result->comparison ? figures_json(&comparison->whole, comparison->old_ms, comparison->new_ms) : json_null();
    json_t *root = JSON_OBJECT_OF(
        {"verdict", json_string(verdict_name(result->verdict))}, {"summary", json_of_text(headline)},
        {"regressions", regressions}, {"changes", changes}, {"renames", renames}, {"budgets", budgets},
        {"whole", whole}, {"machine_pct", rounded_json(comparison->machine_pct)},
        {"detectable_pct", rounded_json(comparison->detectable_pct)},
        {"tolerance_pct", rounded_json(comparison->tolerance_pct)}, {"old_runs", json_of_count(comparison->old_runs)},
        {"new_runs", json_of_count(comparison->new_runs)}, {"interleaved", json_boolean(comparison->is_interleaved)},
        {"mode", json_string(mode_name(result->after->mode))}, {"updated", json_of_text(result->updated_path)},
        {"notes", notes});
    json_write_value(stream, root, JSON_INDENT(2));
    fputc('\n', stream);
}
