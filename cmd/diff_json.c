#include <math.h>
#include <stdlib.h>

#include "cmd/cli/messages.h"
#include "cmd/diff_writers.h"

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
    return json_pack("{so so ss so so}", "name", json_of_text(row->name), "old_name", json_of_text(row->old_name),
                     "status", statuses[row->presence], "self", amounts_json(row->self), "total",
                     amounts_json(row->total));
}

static void write_value(FILE *stream, const char *before, json_t *value)
{
    fputs(before, stream);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    fputs(text ?: "null", stream);
    free(text);
    json_decref(value);
}

/* Row by row, as a million of them would take gigabytes as one tree. */
void diff_write_json(const struct diff_result *result, FILE *stream)
{
    const struct diff *diff = result->diff;
    write_value(stream, "{\n  \"old\": ", json_of_text(result->names[SIDE_OLD]));
    write_value(stream, ",\n  \"new\": ", json_of_text(result->names[SIDE_NEW]));
    write_value(stream, ",\n  \"unit\": ", json_of_text(diff_total_unit(diff)));
    write_value(stream, ",\n  \"total\": ", amounts_json(diff->totals));
    write_value(stream, ",\n  \"normalized\": ", json_boolean(diff->is_normalized));
    fputs(",\n  \"functions\": [", stream);
    for (size_t i = 0; i < diff->rows.count && i < (result->settings->report.limit ?: SIZE_MAX); i++)
        write_value(stream, i ? ",\n    " : "\n    ", row_json(&diff->rows.items[i]));
    write_value(stream, "\n  ],\n  \"notes\": ", json_of_notes(&diff->sums[SIDE_NEW]));
    fputs("\n}\n", stream);
}
