/* Gives SQL the labels that reports give functions. A label depends on the other functions that have the same name. */
#include <string.h>

#include "base/memory.h"
#include "profile/file/query.h"
#include "profile/names/frame_names.h"

struct labelled_frames {
    struct profile profile;   /* Only frames, each with a stack. */
    struct map frames;        /* By the id of a row: its frame plus one. */
    struct frame_names names; /* All zeros until it is needed. */
};

static uint32_t column_string(struct profile *profile, sqlite3_stmt *select, int column)
{
    return profile_add_string(profile, (const char *)sqlite3_column_text(select, column));
}

static bool column_is(sqlite3_stmt *select, int column, const char *word)
{
    return strcmp((const char *)sqlite3_column_text(select, column) ?: "", word) == 0;
}

/* Sets the language, and those kinds that change a label. */
static void classify(struct frame *frame, sqlite3_stmt *select, int kind_column, int language_column)
{
    for (enum language language = 0; language < LANGUAGE_COUNT; language++)
        if (column_is(select, language_column, language_name(language)))
            frame->language = (uint8_t)language;
    frame->kind = column_is(select, kind_column, language_name(frame->language)) ? FRAME_INTERPRETED
                  : column_is(select, kind_column, "library")                    ? FRAME_LIBRARY
                  : column_is(select, kind_column, "kernel")                     ? FRAME_KERNEL
                                                                                 : FRAME_IMPORTED;
}

static int load(struct labelled_frames *labelled, sqlite3 *db)
{
    const char *sql = "SELECT frame_id, name, module, file, line, function_line, kind, "
                      "(SELECT language FROM frame WHERE id = frame_id) FROM location";
    AUTO_FINALIZE sqlite3_stmt *select = NULL;
    int result = sqlite3_prepare_v2(db, sql, -1, &select, NULL);
    if (result != SQLITE_OK)
        return result;
    struct profile *profile = &labelled->profile;
    while ((result = sqlite3_step(select)) == SQLITE_ROW) {
        struct frame frame = {.name = column_string(profile, select, 1),
                              .module = column_string(profile, select, 2),
                              .file = column_string(profile, select, 3),
                              .line = (uint32_t)sqlite3_column_int64(select, 4),
                              .function_line = (uint32_t)sqlite3_column_int64(select, 5)};
        classify(&frame, select, 6, 7);
        uint32_t id = profile_add_frame(profile, &frame);
        profile_add_stack(profile, STACK_EMPTY, id);
        map_put(&labelled->frames, (uint64_t)sqlite3_column_int64(select, 0), id + UINT64_C(1));
    }
    if (result != SQLITE_DONE)
        return result;
    frame_names_init(&labelled->names, profile);
    return SQLITE_OK;
}

static void answer(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct labelled_frames *labelled = sqlite3_user_data(context);
    int result = labelled->names.profile ? SQLITE_OK : load(labelled, sqlite3_context_db_handle(context));
    if (result != SQLITE_OK) {
        sqlite3_result_error_code(context, result);
        return;
    }
    uint64_t found = map_get(&labelled->frames, (uint64_t)sqlite3_value_int64(values[0]));
    const char *wanted = (const char *)sqlite3_value_text(values[1]);
    if (!found || !wanted)
        return;
    uint32_t id = (uint32_t)found - 1;
    const struct frame *frame = profile_frame(&labelled->profile, id);
    if (strcmp(wanted, "function_key") == 0)
        sqlite3_result_text(
            context, frame_names_text(&labelled->names, id, &(struct view_options){.hides_lines = true}), -1, free);
    else if (map_get(&labelled->names.positions, id))
        sqlite3_result_text(context, frame_names_function(&labelled->names, id), -1, free);
    else
        sqlite3_result_text(context, profile_string(&labelled->profile, frame->name), -1, SQLITE_STATIC);
}

static void release(void *context)
{
    struct labelled_frames *labelled = context;
    frame_names_deinit(&labelled->names);
    map_deinit(&labelled->frames);
    profile_deinit(&labelled->profile);
    free(labelled);
}

void labels_add_function(sqlite3 *db)
{
    struct labelled_frames *labelled = must_zalloc(sizeof *labelled);
    profile_init(&labelled->profile, false);
    sqlite3_create_function_v2(db, "frame_label", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, labelled, answer, NULL, NULL,
                               release);
}
