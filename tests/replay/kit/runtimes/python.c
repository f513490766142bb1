#include "kit/runtimes/python.h"

#include "base/memory.h"
#include "kit/capture_file.h"
#include "sampler/runtimes/python/python.h"
#include "symbolize/runtimes/python/builds.h"

json_t *python_instance_to_json(const struct runtime_instance *instance)
{
    if (instance->binary->runtime != &python_runtime)
        give_up("capture files have no place for %s", instance->binary->runtime->name);
    const struct python_interpreter *interpreter = python_interpreter_of(instance);
    json_t *json = json_pack("{ss}", "version", instance->binary->version);
    set_number(json, "runtime_address", python_runtime_address(instance));
    set_number(json, "runtime_elf_address", interpreter->runtime_elf_address);
    set_number(json, "interpreter_modules", interpreter->interpreter_modules);
    set_number(json, "minor", interpreter->layout.minor);
    set_number(json, "is_free_threaded", interpreter->layout.is_free_threaded);
    return json;
}

static const struct python_build *find_build(const json_t *json)
{
    for (const struct python_build *build = python_builds; build < python_builds + python_build_count; build++)
        if (build->layout.minor == number_at(json, "minor") &&
            build->layout.is_free_threaded == number_at(json, "is_free_threaded"))
            return build;
    give_up("there is no layout for Python %s", json_string_value(json_object_get(json, "version")));
}

struct runtime_instance python_instance_from_json(const json_t *json)
{
    const struct python_build *build = find_build(json);
    struct python_interpreter *interpreter = must_alloc(sizeof *interpreter);
    *interpreter = (struct python_interpreter){
        .runtime_elf_address = number_at(json, "runtime_elf_address"),
        .layout = build->layout,
        .objects = &build->objects,
        .interpreter_modules = (uint32_t)number_at(json, "interpreter_modules"),
    };
    struct runtime_binary *binary = must_alloc(sizeof *binary);
    *binary = (struct runtime_binary){.runtime = &python_runtime, .details = interpreter};
    snprintf(binary->version, sizeof binary->version, "%s", json_string_value(json_object_get(json, "version")));
    return (struct runtime_instance){binary, number_at(json, "runtime_address") - interpreter->runtime_elf_address};
}
