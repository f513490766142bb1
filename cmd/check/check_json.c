/* A check's result for scripts. Every key is always there, and is null where there is no figure. */
#include <math.h>

#include "base/memory.h"
#include "cmd/check/check_wording.h"
#include "cmd/check/check_writers.h"
#include "cmd/cli/messages.h"

static json_t *number_json(double number)
{
    return isfinite(number) ? json_real(round(number * 1000) / 1000 + 0.0) : json_null();
}

static json_t *figures_json(const struct estimate *estimate, double old_ms, double new_ms)
{
    return json_pack("{so so so so so so}", "change_pct", number_json(estimate->pct), "ci_low_pct",
                     number_json(estimate->low_pct), "ci_high_pct", number_json(estimate->high_pct), "detectable_pct",
                     number_json(estimate->detectable_pct), "old_ms", number_json(old_ms), "new_ms",
                     number_json(new_ms));
}

static json_t *change_json(const struct change *change)
{
    json_t *result = json_pack("{so}", "function", json_of_text(change->function));
    json_object_update_new(result, figures_json(&change->estimate, change->old_ms, change->new_ms));
    json_object_set_new(result, "finding", json_string(check_finding_name(change->finding)));
    json_object_set_new(result, "old_name", json_of_text(change->old_name));
    json_object_set_new(result, "moved_from", json_of_text(change->moved_from));
    json_object_set_new(result, "is_new", json_boolean(change->is_new));
    json_object_set_new(result, "is_gone", json_boolean(change->is_gone));
    return result;
}

static void add_changes(json_t *root, const struct comparison *comparison)
{
    json_t *regressions = json_array(), *changes = json_array(), *renames = json_array();
    ARRAY_EACH(change, &comparison->changes) {
        json_array_append_new(changes, change_json(change));
        if (change->finding == FINDING_SLOWER)
            json_array_append_new(regressions, change_json(change));
        if (change->old_name)
            json_array_append_new(renames, json_pack("{so so}", "old_name", json_of_text(change->old_name), "new_name",
                                                     json_of_text(change->function)));
    }
    json_object_set_new(root, "regressions", regressions);
    json_object_set_new(root, "changes", changes);
    json_object_set_new(root, "renames", renames);
}

static json_t *budgets_json(const budget_list *budgets)
{
    static const char *const kinds[] = {[BUDGET_SHARE] = "share", [BUDGET_TIME] = "time", [BUDGET_HOLD] = "hold"};
    json_t *results = json_array();
    ARRAY_EACH(budget, budgets) {
        json_t *result = json_object();
        json_object_set_new(result, "budget", json_of_text(budget->text));
        json_object_set_new(result, "verdict", json_string(verdict_name(budget->verdict)));
        json_object_set_new(result, "kind", json_string(kinds[budget->kind]));
        json_object_set_new(result, "name", json_of_text(budget->name));
        json_object_set_new(result, "unit", json_string(budget->kind == BUDGET_SHARE ? "%" : "ms"));
        json_object_set_new(result, "limit", number_json(budget->limit));
        json_object_set_new(result, "measured",
                            budget->verdict == VERDICT_INCONCLUSIVE ? json_null() : number_json(budget->measured));
        json_object_set_new(result, "finding", json_of_text(budget->finding));
        json_array_append_new(results, result);
    }
    return results;
}

void check_write_json(const struct check_result *result, FILE *stream)
{
    const struct comparison none = {
        .new_runs = result->after->run_count, .tolerance_pct = NAN, .machine_pct = NAN, .detectable_pct = NAN};
    const struct comparison *comparison = result->comparison ?: &none;
    AUTO_FREE char *headline = check_headline(result);
    json_t *root = json_object(), *notes = json_array();
    json_object_set_new(root, "verdict", json_string(verdict_name(result->verdict)));
    json_object_set_new(root, "summary", json_of_text(headline));
    add_changes(root, comparison);
    json_object_set_new(root, "budgets", budgets_json(result->budgets));
    json_object_set_new(root, "whole",
                        result->comparison ? figures_json(&comparison->whole, comparison->old_ms, comparison->new_ms)
                                           : json_null());
    json_object_set_new(root, "machine_pct", number_json(comparison->machine_pct));
    json_object_set_new(root, "detectable_pct", number_json(comparison->detectable_pct));
    json_object_set_new(root, "tolerance_pct", number_json(comparison->tolerance_pct));
    json_object_set_new(root, "old_runs", json_integer((json_int_t)comparison->old_runs));
    json_object_set_new(root, "new_runs", json_integer((json_int_t)comparison->new_runs));
    json_object_set_new(root, "interleaved", json_boolean(comparison->is_interleaved));
    json_object_set_new(root, "mode", json_string(mode_name(result->after->mode)));
    json_object_set_new(root, "updated", json_of_text(result->updated_path));
    ARRAY_EACH(note, &comparison->notes) {
        json_array_append_new(notes, json_of_text(*note));
    }
    json_object_set_new(root, "notes", notes);
    json_dumpf(root, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    fputc('\n', stream);
    json_decref(root);
}
