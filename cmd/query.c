/* perfspy query: read-only SQL over a profile. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "cmd/cli/messages.h"
#include "cmd/command.h"
#include "cmd/session/summary.h"
#include "profile/file/profile_file.h"
#include "profile/file/query.h"
#include "render/import/import.h"
#include "render/report/query_report.h"

struct query_settings {
    struct message_settings messages;
    bool csv;
};

/* A pipe is left unopened, as its bytes can be read only once. */
static bool is_database_file(const char *path)
{
    AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? -1 : file_reopen_regular(file_open(O_PATH, "%s", path));
    char start[32];
    ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof start);
    return size > 0 && profile_file_is_database(start, (size_t)size);
}

static struct error *open_database(struct profile_database *database, const char *path)
{
    if (is_database_file(path)) {
        TRY(profile_database_open(database, path));
        if (!profile_query_is_complete(database))
            message_print(NOTE_CUT_SHORT);
        return NULL;
    }
    CLEANUP(profile_deinit) struct profile profile;
    TRY(import_profile(path, true, &profile));
    summary_print_warnings(&profile);
    return profile_database_open_profile(database, &profile, path);
}

static struct error *run_query(struct invocation *call)
{
    const struct query_settings *settings = call->settings;
    if (call->operands.count != 2)
        return error_hint(error_usage("query needs a file and a query"),
                          "For example: perfspy query app.perfspy 'SELECT * FROM hot_function LIMIT 10'");
    if (settings->messages.json && settings->csv)
        return error_usage("--json and --csv exclude each other");
    CLEANUP(profile_database_close) struct profile_database database = {0};
    TRY(open_database(&database, call->operands.items[0]));
    AUTO_FINALIZE sqlite3_stmt *statement = NULL;
    TRY(profile_query_prepare(&database, call->operands.items[1], &statement));
    return query_write(&database, statement,
                       settings->messages.json ? ROWS_JSON
                       : settings->csv         ? ROWS_CSV
                                               : ROWS_TABLE,
                       stdout);
}

#define SETTINGS struct query_settings
static const struct option_spec command_options[] = {
    {.heading = "Rows"},
    {"csv", 0, "print the rows as CSV", FLAG(csv)},
    {INCLUDE(message_options, messages)},
    {0},
};

const struct command query_command = {
    .name = "query",
    .summary = "Ask a saved profile a question in SQL",
    .synopsis = "[OPTIONS] FILE SQL",
    .examples = "  perfspy query app.perfspy 'SELECT * FROM hot_function LIMIT 10'\n"
                "  perfspy query app.perfspy 'SELECT * FROM span WHERE duration_ms > 16'\n"
                "  perfspy query app.perfspy 'SELECT * FROM hold ORDER BY waited_ms DESC' --csv\n"
                "  perfspy query app.perfspy \"SELECT * FROM slice WHERE name = 'gil' AND lock_id\" --json\n",
    .options = command_options,
    .settings_size = sizeof(struct query_settings),
    .max_operands = 2,
    .run = run_query,
};
