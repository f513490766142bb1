/* Gives SQL the nesting of spans, which SQL itself could work out only in quadratic time. */
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "profile/analysis/spans.h"
#include "profile/file/query.h"

struct nested_slices {
    ARRAY(uint64_t) ids;         /* Of the row of each span, rising. */
    struct span_nesting nesting; /* All zeros until it is needed. */
};

static uint64_t column_u64(sqlite3_stmt *select, int column)
{
    int64_t value = sqlite3_column_int64(select, column);
    return (uint64_t)MAX(value, 0);
}

static int load(struct nested_slices *slices, sqlite3 *db)
{
    const char *sql = "SELECT id, ts, dur, utid, task FROM slice WHERE lock_id IS NULL ORDER BY id";
    AUTO_FINALIZE sqlite3_stmt *select = NULL;
    int result = sqlite3_prepare_v2(db, sql, -1, &select, NULL);
    if (result != SQLITE_OK)
        return result;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, true);
    slices->ids.count = 0;
    while ((result = sqlite3_step(select)) == SQLITE_ROW) {
        ARRAY_PUSH(&slices->ids, column_u64(select, 0));
        ARRAY_PUSH(&profile.spans, (struct program_span){.ts_ns = column_u64(select, 1),
                                                         .duration_ns = column_u64(select, 2),
                                                         .thread = (uint32_t)column_u64(select, 3),
                                                         .task = column_u64(select, 4) & SPAN_MAX_TASK});
    }
    if (result != SQLITE_DONE)
        return result;
    span_nesting_init(&slices->nesting, &profile);
    return SQLITE_OK;
}

static void answer(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct nested_slices *slices = sqlite3_user_data(context);
    int result = slices->nesting.places ? SQLITE_OK : load(slices, sqlite3_context_db_handle(context));
    if (result != SQLITE_OK) {
        sqlite3_result_error_code(context, result);
        return;
    }
    uint64_t id = (uint64_t)sqlite3_value_int64(values[0]);
    const uint64_t *found = ARRAY_FLOOR(&slices->ids, id);
    const char *wanted = (const char *)sqlite3_value_text(values[1]);
    if (!found || *found != id || !wanted || !slices->nesting.places)
        return;
    const struct span_place *place = &slices->nesting.places[found - slices->ids.items];
    if (strcmp(wanted, "depth") == 0)
        sqlite3_result_int64(context, place->depth);
    else if (strcmp(wanted, "self_dur") == 0)
        sqlite3_result_int64(context, (int64_t)place->self_ns);
    else if (strcmp(wanted, "parent_id") == 0 && place->parent != SPAN_NONE)
        sqlite3_result_int64(context, (int64_t)slices->ids.items[place->parent]);
}

static void release(void *context)
{
    struct nested_slices *slices = context;
    span_nesting_deinit(&slices->nesting);
    free(slices->ids.items);
    free(slices);
}

void nesting_add_function(sqlite3 *db)
{
    sqlite3_create_function_v2(db, "span_nesting", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                               must_zalloc(sizeof(struct nested_slices)), answer, NULL, NULL, release);
}
