#include "saves.h"

json_t *saves_parse(const char *out, const char *cause)
{
    json_t *saves = json_array();
    char *rest = scratch_own(strdup(out));
    for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
        json_t *save = parse_json(line);
        const char *its_cause = json_string_value(json_object_get(save, "cause"));
        if (its_cause && (!cause || strcmp(its_cause, cause) == 0))
            json_array_append(saves, save);
        json_decref(save);
    }
    return saves;
}

const char *save_path(const json_t *save, const char *ending)
{
    const json_t *paths = json_object_get(save, "outputs");
    const char *found = NULL;
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        found = strcmp(strrchr(path, '.'), ending) == 0 ? path : found;
    }
    cr_assert_not_null(found, "the save has no %s file", ending);
    return scratch_format("%s", found);
}

double save_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    cr_assert(json_is_number(value), "%s is not a number", key);
    return json_number_value(value);
}

double save_query(const json_t *save, const char *expression, const char *rest)
{
    const char *sql = scratch_format("SELECT %s AS answer %s", expression, rest);
    json_t *rows = parse_json(command_run(ARGV(perfspy_path(), "query", "--json", save_path(save, ".perfspy"), sql)));
    double answer = save_number(json_array_get(rows, 0), "answer");
    json_decref(rows);
    return answer;
}
