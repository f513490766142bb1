/* The language of a frame. Each language is a row of traits in a file of its own, in profile/languages/. Other code
 * asks for a trait, and names a language only when it makes a frame of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum language {
    LANGUAGE_NATIVE, /* C, C++, Rust and Go, and any frame whose language is not known. */
    LANGUAGE_PYTHON,
    LANGUAGE_JAVA, /* And the other languages of the JVM. */
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_COUNT
};

/* Whose code a source file is. */
enum code_origin {
    ORIGIN_USER,
    ORIGIN_PACKAGE,
    ORIGIN_STANDARD_LIBRARY,
    ORIGIN_COUNT
};

/* How a flamegraph draws frames. They get a colour between two, as 0xRRGGBB, so that neighbours differ. Dark text goes
 * on them. */
struct frame_style {
    const char *name; /* In the legend. */
    uint32_t from, to;
};

/* A folder whose contents are the same on every machine, wherever it is installed. */
struct install_folder {
    const char *mark; /* The part of a path by which it is recognised. */
    const char *name; /* What replaces the path up to there. */
    bool has_version; /* The path goes on with a version or a hash, which is dropped up to the next slash. */
};

struct language_traits {
    const char *name; /* As files and JSON spell it. */

    enum code_origin (*origin_of)(const char *function,
                                  const char *file); /* NULL if its frames are coloured by their kind instead. */
    struct frame_style styles[ORIGIN_COUNT];

    /* Its functions are known by their source files. A label always has the file, frames are split by line unless the
     * user asks otherwise, and no compiler has added to the names. */
    bool is_script;
    const char *extension;                   /* Of a script's source files. */
    bool (*may_be_source)(const char *file); /* Whether a path is taken for a script's, even without that extension. */

    const struct install_folder *folders; /* Ends with an entry of zeros. */
    const char *const *runtime_binaries;  /* What the file names of its runtime's binaries start with. Ends in NULL. */
    bool (*is_runtime)(const char *function, const char *file); /* Whether that is in its standard library. */

    /* Whether a frame that is not marked with the language is of its virtual machine: in its binary, or one of its
     * generated stubs. NULL unless such frames may be all that a stack has, as its methods often lack names. */
    bool (*is_virtual_machine)(const char *function, const char *module, bool is_generated);
};

const struct language_traits *language_traits(enum language language);

/* The name of each language, or NULL from LANGUAGE_COUNT on. */
const char *language_name(enum language language);

/* For frames that were read from text: the script language that a source file is taken to be in, or LANGUAGE_NATIVE. */
enum language language_of_file(const char *file);

/* Whether `text` contains the extension of any script language. */
bool language_has_extension(const char *text);

/* Whether the binary at `path` is part of any language's runtime. */
bool language_is_runtime_binary(const char *path);

/* Whether `is_virtual_machine` says so for any language. */
bool language_is_virtual_machine(const char *function, const char *module, bool is_generated);

static inline bool language_is_script(enum language language)
{
    return language_traits(language)->is_script;
}
