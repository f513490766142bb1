#include <math.h>

#include "cmd/diff_writers.h"
#include "cmd/messages.h"

static json_t *number_json(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *amounts_json(const double *amounts)
{
    double change = diff_change(amounts);
    return json_pack("{so so so so}", "old", number_json(amounts[SIDE_OLD]), "new", number_json(amounts[SIDE_NEW]),
                     "change", number_json(change), "change_pct",
                     amounts[SIDE_OLD] > 0 ? number_json(100 * change / amounts[SIDE_OLD]) : json_null());
}

static json_t *row_json(const struct diff_row *row)
{
    static const char *const statuses[] = {
        [PRESENCE_BOTH] = "both", [PRESENCE_NEW] = "new", [PRESENCE_GONE] = "gone", [PRESENCE_RENAMED] = "renamed"};
    return json_pack("{so so ss so so}", "name", message_json_text(row->name), "old_name",
                     message_json_text(row->old_name), "status", statuses[row->presence], "self",
                     amounts_json(row->self), "total", amounts_json(row->total));
}

void diff_write_json(const struct diff_result *result, FILE *stream)
{
    const struct diff *diff = result->diff;
    json_t *object = json_object(), *functions = json_array();
    for (size_t i = 0; i < diff->rows.count && i < (result->settings->report.limit ?: SIZE_MAX); i++)
        json_array_append_new(functions, row_json(&diff->rows.items[i]));
    json_object_set_new(object, "old", message_json_text(result->names[SIDE_OLD]));
    json_object_set_new(object, "new", message_json_text(result->names[SIDE_NEW]));
    json_object_set_new(object, "unit", message_json_text(diff_total_unit(diff)));
    json_object_set_new(object, "total", amounts_json(diff->totals));
    json_object_set_new(object, "normalized", json_boolean(diff->is_normalized));
    json_object_set_new(object, "functions", functions);
    json_object_set_new(object, "notes", message_json_notes(&diff->sums[SIDE_NEW]));
    json_dumpf(object, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    fputc('\n', stream);
    json_decref(object);
}
