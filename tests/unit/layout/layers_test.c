/* The build refuses an include against the layers. */
#include "base/memory.h"
#include "support/cli.h"

/* Each may include only those before it, and the two of the same rank not each other. */
static const struct layer {
    const char *library, *folder;
    int rank;
} layers[] = {
    {"base", "base", 0},
    {"profile", "profile", 1},
    {"render", "render", 2},
    {"symbolize", "symbolize", 3},
    {"bpf", "bpf", 4},
    {"sampler_shared", "sampler/target", 5},
    {"capture", "sampler/capture", 6},
    {"pipeline", "sampler/pipeline", 6},
    {"recorder", "sampler/sources", 7},
    {"cmd", "cmd", 8},
};

/* The -I options with which this build compiles the layer. */
static const char *include_options(const json_t *commands, const struct layer *layer)
{
    const char *objects = scratch_format("/perfspy_%s.dir/", layer->library);
    for (size_t i = 0; i < json_array_size(commands); i++) {
        const char *command = json_string_value(json_object_get(json_array_get(commands, i), "command"));
        if (strstr(command, objects))
            return command_run(ARGV("sh", "-c", "printf '%s\\n' $0 | grep '^-I'", command));
    }
    cr_assert_fail("nothing is compiled into perfspy_%s", layer->library);
    return NULL;
}

/* One of the layer's headers, as near the top of its folder as there is one. */
static const char *header_of(const struct layer *layer)
{
    const char *script = "cd \"$0\" && find $1 -name '*.h' -printf '%d %p\\n' | sort -n | awk 'NR == 1 { printf $2 }'";
    return command_run(ARGV("sh", "-c", script, SOURCE_DIR, layer->folder));
}

static bool is_found(const char *header, const char *options)
{
    const char *probe = scratch_write("probe.c", scratch_format("#if __has_include(\"%s\")\nfound\n#endif\n", header));
    return strstr(command_run(ARGV("sh", "-c", "\"$0\" -E -P $1 \"$2\"", C_COMPILER, options, probe)), "found");
}

Test(layers, see_their_own_headers_and_none_of_a_later_layer)
{
    json_t *commands = parse_json(scratch_read(BUILD_DIR "/compile_commands.json"));
    for (const struct layer *from = layers; from < layers + COUNT_OF(layers); from++) {
        const char *options = include_options(commands, from);
        for (const struct layer *to = layers; to < layers + COUNT_OF(layers); to++) {
            if (to->rank >= from->rank)
                cr_expect_eq(is_found(header_of(to), options), to == from, "%s from %s", header_of(to), from->folder);
        }
    }
    json_decref(commands);
}

Test(layers, cannot_be_got_round_by_a_relative_path, .init = enter_scratch)
{
    require_program("cmake");
    const char *copy =
        "cd \"$0\" && cp -r CMakeLists.txt base bpf cmake cmd preload profile render sampler sdk symbolize \"$1\"";
    command_run(ARGV("sh", "-c", copy, SOURCE_DIR, scratch_path(".")));
    command_run(ARGV(CMAKE_PROGRAM, "-S", ".", "-B", "build"));
    scratch_write("sampler/pipeline/wanted.h", "");
    scratch_write("sampler/capture/upwards.h", "#include \"../pipeline/wanted.h\"\n");
    scratch_write("sampler/downwards.h", "#include \"pipeline/wanted.h\"\n");
    scratch_write("base/through_a_root.h", "#include <base/../sampler/pipeline/wanted.h>\n");

    struct outcome outcome = run(CMAKE_PROGRAM, "--build", "build", "--target", "perfspy_base");
    cr_assert_neq(outcome.status, 0);
    const char *said = scratch_format("%s%s", outcome.out, outcome.err);
    assert_contains(said, "upwards.h");
    assert_contains(said, "downwards.h");
    assert_contains(said, "through_a_root.h");
}
