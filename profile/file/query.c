#include "profile/file/query.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "profile/file/tables.h"

static int authorize(void *context, int action, const char *first, const char *second, const char *schema,
                     const char *view)
{
    (void)context, (void)schema, (void)view;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        return strcasecmp(second, "load_extension") == 0 ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_PRAGMA:
        return strcasecmp(first, "table_info") == 0 ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_UPDATE:
        /* SQLite asks this, and changes nothing, when it first meets a function such as json_each(). */
        return strcmp(first, "sqlite_master") == 0 ? SQLITE_IGNORE : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

/* As temporary views, these hide any that the file has. */
static struct error *add_views(struct profile_database *database, const char *views_sql)
{
    static const char start[] = "CREATE VIEW";
    for (const char *view = strstr(views_sql, start), *next; view; view = next) {
        view += strlen(start);
        next = strstr(view, start);
        AUTO_FREE char *sql =
            must_format("CREATE TEMP VIEW IF NOT EXISTS%.*s", next ? (int)(next - view) : (int)strlen(view), view);
        if (sqlite3_exec(database->db, sql, NULL, NULL, NULL) != SQLITE_OK)
            return profile_database_damaged(database, "%s", sqlite3_errmsg(database->db));
    }
    return NULL;
}

static char *list_views(sqlite3 *db)
{
    const char *sql = "SELECT group_concat(name, ', ') FROM temp.sqlite_master";
    AUTO_FINALIZE sqlite3_stmt *select = NULL;
    bool has_row = sqlite3_prepare_v2(db, sql, -1, &select, NULL) == SQLITE_OK && sqlite3_step(select) == SQLITE_ROW;
    const char *names = has_row ? (const char *)sqlite3_column_text(select, 0) : NULL;
    return must_strdup(names ? names : "");
}

static struct error *refuse_change(void)
{
    return error_hint(error_usage("the query is refused: perfspy query is read-only"),
                      "Use SELECT, or open a copy of the file with sqlite3.");
}

static struct error *explain(const struct profile_database *database)
{
    int code = sqlite3_errcode(database->db);
    if (code == SQLITE_AUTH || code == SQLITE_READONLY)
        return refuse_change();
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return profile_database_damaged(database, "%s", sqlite3_errmsg(database->db));
    struct error *error = error_new("the query failed: %s", sqlite3_errmsg(database->db));
    if (code != SQLITE_ERROR)
        return error;
    AUTO_FREE char *tables = must_strdup(profile_tables[0].name);
    for (enum table_index table = 1; table < TABLE_COUNT; table++)
        if (table != TABLE_SPAN)
            must_append(&tables, ", %s", profile_tables[table].name);
    AUTO_FREE char *views = list_views(database->db);
    return error_hint(error, "Tables: %s.\nViews: %s.\nFor the columns of one, ask for: PRAGMA table_info(NAME)",
                      tables, views);
}

struct error *profile_query_prepare(struct profile_database *database, const char *sql, sqlite3_stmt **statement)
{
    nesting_add_function(database->db);
    labels_add_function(database->db);
    TRY(add_views(database, profile_nested_views_sql));
    TRY(add_views(database, profile_views_sql));
    sqlite3_limit(database->db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_set_authorizer(database->db, authorize, NULL);
    const char *rest;
    if (sqlite3_prepare_v2(database->db, sql, -1, statement, &rest) != SQLITE_OK)
        return explain(database);
    if (!*statement)
        return error_usage("the query is empty");
    /* VACUUM, for one, does not ask the authorizer. */
    if (!sqlite3_stmt_readonly(*statement))
        return refuse_change();
    AUTO_FINALIZE sqlite3_stmt *second = NULL;
    if (sqlite3_prepare_v2(database->db, rest, -1, &second, NULL) != SQLITE_OK || second)
        return error_hint(error_usage("the query has more than one statement"), "Run them one at a time.");
    return NULL;
}

struct error *profile_query_step(const struct profile_database *database, sqlite3_stmt *statement, bool *has_row)
{
    int result = sqlite3_step(statement);
    *has_row = result == SQLITE_ROW;
    return *has_row || result == SQLITE_DONE ? NULL : explain(database);
}

bool profile_query_is_complete(const struct profile_database *database)
{
    AUTO_FINALIZE sqlite3_stmt *select = NULL;
    return sqlite3_prepare_v2(database->db, "SELECT is_complete FROM main.profile", -1, &select, NULL) == SQLITE_OK &&
           sqlite3_step(select) == SQLITE_ROW && sqlite3_column_int(select, 0);
}
