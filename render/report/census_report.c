#include "render/report/census_report.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "render/number.h"

static char *spell_bytes(const struct census *census, int64_t bytes)
{
    AUTO_FREE char *amount = number_spell_bytes(fabs((double)bytes));
    return must_format("%s%s", bytes < 0 ? "-" : census->is_change ? "+" : "", amount);
}

static char *spell_count(const struct census *census, int64_t count)
{
    return must_format("%s%" PRId64, census->is_change && count > 0 ? "+" : "", count);
}

static void write_table(struct document *document, const struct census *census, const struct census_table *rows,
                        const char *heading, size_t limit)
{
    struct column columns[] = {{"BYTES", "Bytes", .width = 11},
                               {"SHARE", "Share", .width = 7, .is_hidden = census->is_change},
                               {"OBJECTS", "Objects", .width = 11},
                               {heading, .gap = 2, .has_words = true}};
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < rows->rows.count && i < limit; i++) {
        const struct census_row *row = &rows->rows.items[i];
        AUTO_FREE char *bytes = spell_bytes(census, row->bytes);
        AUTO_FREE char *count = spell_count(census, row->count);
        table_add_row(&table, "%s\t%.1f%%\t%s\t%s", bytes, 100 * (double)row->bytes / fmax((double)census->bytes, 1),
                      count, profile_string(&census->profile, row->name));
    }
    document_limited_table(document, &table, rows->rows.count);
}

void census_report_write(struct document *document, const struct census *census, size_t limit)
{
    const struct profile *profile = &census->profile;
    AUTO_FREE char *bytes = spell_bytes(census, census->bytes);
    AUTO_FREE char *count = spell_count(census, census->count);
    AUTO_FREE char *time = must_format(" in %.1f s", (double)profile->duration_ns / NS_PER_S);
    document_line(document, "%s", profile_string(profile, profile->command));
    document_line(document, "%s objects and %s%s; %s is resident", count, bytes, census->is_change ? time : "",
                  number_of_bytes((double)census->resident_bytes).text);
    document_line(document, "Not counted: %" PRIu64 " that changed while they were read, and %" PRIu64 " unreadable",
                  census->changed_count, census->unreadable_count);
    write_table(document, census, &census->owners, "OWNER", limit);
    write_table(document, census, &census->types, "TYPE", limit);
}

static json_t *rows_json(const struct census *census, const struct census_table *table, size_t limit)
{
    return JSON_ARRAY_OF(row, &table->rows, limit,
                         JSON_OBJECT_OF({"name", json_of_string(&census->profile, row->name)},
                                        {"count", json_integer(row->count)}, {"bytes", json_integer(row->bytes)}));
}

json_t *census_report_json(const struct census *census, size_t limit)
{
    const struct profile *profile = &census->profile;
    json_t *types = rows_json(census, &census->types, limit), *owners = rows_json(census, &census->owners, limit);
    return JSON_OBJECT_OF(
        {"command", json_of_string(profile, profile->command)},
        {"duration_s", census->is_change ? json_of_real((double)profile->duration_ns / NS_PER_S) : json_null()},
        {"count", json_integer(census->count)}, {"bytes", json_integer(census->bytes)},
        {"resident_bytes", json_of_count(census->resident_bytes)}, {"changed", json_of_count(census->changed_count)},
        {"unreadable", json_of_count(census->unreadable_count)}, {"types", types}, {"owners", owners},
        {"notes", json_of_notes(profile)});
}
