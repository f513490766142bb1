#include "sdk.h"

#include <stdlib.h>

void enter_with_sdk(void)
{
    enter_scratch();
    setenv("PYTHONPATH", SOURCE_DIR "/sdk/python", true);
    setenv("PYTHONDONTWRITEBYTECODE", "1", true);
    setenv("PERFSPY_PROGRAM", perfspy_path(), true);
}

const char *ask(const char *sql)
{
    const char *as_text = scratch_format("SELECT '' || (%s) AS answer", sql);
    json_t *rows = parse_json(command_run(ARGV(perfspy_path(), "query", "--json", PROFILE, as_text)));
    const char *answer =
        scratch_format("%s", json_string_value(json_object_get(json_array_get(rows, 0), "answer")) ?: "");
    json_decref(rows);
    return answer;
}
