#include "cmd/session/symbol_settings.h"

#include "base/memory.h"
#include "base/output/path_walk.h"
#include "symbolize/names/later.h"

static struct error *check_cache(const char *variable, const char *rest)
{
    const char *start = getenv(variable);
    AUTO_FREE char *path = start ? must_format("%s%s", start, rest) : NULL;
    return path ? path_check_links(path) : NULL;
}

/* Refuses if the cache that libdebuginfod would write is behind another user's link. */
static struct error *store_debuginfod(const char *value, void *field)
{
    /* The places are those of debuginfod-client-config(7). */
    if (getenv("DEBUGINFOD_CACHE_PATH"))
        return check_cache("DEBUGINFOD_CACHE_PATH", "") ?: store_true(value, field);
    TRY(check_cache("HOME", "/.debuginfod_client_cache"));
    TRY(getenv("XDG_CACHE_HOME") ? check_cache("XDG_CACHE_HOME", "/debuginfod_client")
                                 : check_cache("HOME", "/.cache/debuginfod_client"));
    return store_true(value, field);
}

#define SETTINGS struct symbol_settings
const struct option_spec symbol_options[] = {
    {.heading = "Names"},
    {"debug-dir", 0, "also look here for debug files; repeatable", VALUE("DIR", store_folder, debug_dirs)},
    {"debuginfod", 0, "fetch debug files from $DEBUGINFOD_URLS", FIELD(use_debuginfod), .store = store_debuginfod},
    {0},
};

void symbol_settings_name_frames(const struct symbol_settings *settings, struct profile *profile)
{
    struct debug_search search = symbol_settings_search(settings);
    if (search.dir_count || search.use_debuginfod)
        names_later(profile, &search);
}
