#include "symbolize/runtimes/python/interpreter.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "symbolize/names/symbol_reader.h"
#include "symbolize/runtimes/python/builds.h"
#include "symbolize/runtimes/python/dynamic.h"

/* It is a function, because a program that only imports a variable can have a copy of it that looks like a definition.
 */
#define DEFINING_SYMBOL "Py_GetVersion"
#define PUBLISHED_COOKIE "xdebugpy"

enum {
    MIN_INTERPRETER_DATA_SIZE = 100 << 10, /* An interpreter's type objects and method tables alone are larger. */
    MAX_SEARCHED_SYMBOLS_SIZE = 1 << 20,
    MAX_INTERPRETER_OFFSET = 1 << 20,
    MAX_MEMBER_OFFSET = 1 << 10,
    LEVEL_CANDIDATE = 0xc,
    LEVEL_FINAL = 0xf,
};

struct release {
    uint32_t major, minor, micro, level, serial;
    bool is_exact; /* Otherwise, only the major and minor are known; or nothing, if they are 0. */
    bool is_free_threaded;
};

/* The start of _PyRuntime, as the file initialises it. */
struct debug_offsets {
    uint64_t words[256];
};

static bool has_interpreter_sized_data(const struct elf_file *file)
{
    uint64_t size = ARRAY_SUM(uint64_t, segment, &file->segments,
                              segment->p_type == PT_LOAD && segment->p_flags & PF_W ? segment->p_filesz : 0);
    return size >= MIN_INTERPRETER_DATA_SIZE;
}

static bool defines(const struct symbol_reader *symbols, const char *name)
{
    uint64_t elf_address, size;
    return symbol_reader_find(symbols, name, &elf_address, &size);
}

/* The table that defines the interpreter, or an empty one. */
static struct symbol_reader find_symbols(const struct elf_file *file, bool has_runtime_section)
{
    if (dynamic_may_export(file, DEFINING_SYMBOL)) {
        struct symbol_reader exported = symbol_reader_open(file, SHT_DYNSYM);
        if (defines(&exported, DEFINING_SYMBOL) && (defines(&exported, "_PyRuntime") || !has_runtime_section))
            return exported;
    }
    /* A program can link the interpreter in and export none of it. The full table has no index, so a huge one is
     * searched only with reason. */
    GElf_Shdr header;
    if (elf_file_section(file, ".symtab", &header) &&
        (has_runtime_section || header.sh_size <= MAX_SEARCHED_SYMBOLS_SIZE)) {
        struct symbol_reader all = symbol_reader_open(file, SHT_SYMTAB);
        if (defines(&all, DEFINING_SYMBOL))
            return all;
    }
    return (struct symbol_reader){0};
}

static struct release release_from_hex(uint64_t hex)
{
    return (struct release){
        .major = hex >> 24 & 0xff,
        .minor = hex >> 16 & 0xff,
        .micro = hex >> 8 & 0xff,
        .level = hex >> 4 & 0xf,
        .serial = hex & 0xf,
        .is_exact = true,
    };
}

static struct release release_from_symbols(const struct elf_file *file, const struct symbol_reader *symbols)
{
    uint64_t elf_address, size, hex;
    if (symbol_reader_find(symbols, "Py_Version", &elf_address, &size) &&
        elf_file_read(file, elf_address, &hex, sizeof hex))
        return release_from_hex(hex);

    /* Each of these was new in its version. Unlike Py_Version, the interpreter uses them, so no linker drops them. */
    static const struct {
        const char *symbol;
        uint32_t minor;
    } novelties[] = {
        {"PyExc_PythonFinalizationError", 0}, /* 3.13 or later, which should have published its version. */
        {"_PyBufferWrapper_Type", 12},        {"PyExc_BaseExceptionGroup", 11}, {"PyExc_EncodingWarning", 10},
        {"Py_GenericAliasType", 9},           {"PyPickleBuffer_Type", 8},
    };
    for (size_t i = 0; i < COUNT_OF(novelties); i++) {
        if (defines(symbols, novelties[i].symbol))
            return (struct release){.major = novelties[i].minor ? 3 : 0, .minor = novelties[i].minor};
    }
    return (struct release){.major = symbols->count ? 3 : 0};
}

static void describe(const struct release *release, char *text, size_t size)
{
    const char *suffix = release->is_free_threaded ? "t" : "";
    const char *level = release->level == LEVEL_CANDIDATE ? "rc" : release->level == 0xb ? "b" : "a";
    if (!release->major)
        snprintf(text, size, "of an unknown version");
    else if (!release->is_exact && !release->minor)
        snprintf(text, size, "older than 3.%u", python_builds[0].layout.minor);
    else if (!release->is_exact)
        snprintf(text, size, "%u.%u", release->major, release->minor);
    else if (release->level == LEVEL_FINAL)
        snprintf(text, size, "%u.%u.%u%s", release->major, release->minor, release->micro, suffix);
    else
        snprintf(text, size, "%u.%u.%u%s%u%s", release->major, release->minor, release->micro, level, release->serial,
                 suffix);
}

static const struct python_build *find_build(const struct release *release)
{
    /* Structs keep changing until the first release candidate. */
    if (release->major != 3 || (release->is_exact && release->level < LEVEL_CANDIDATE))
        return NULL;
    for (size_t i = 0; i < python_build_count; i++) {
        const struct python_layout *layout = &python_builds[i].layout;
        if (layout->minor == release->minor && layout->is_free_threaded == release->is_free_threaded)
            return &python_builds[i];
    }
    return NULL;
}

static uint64_t published_at(const struct debug_offsets *offsets, uint32_t position)
{
    return offsets->words[position / sizeof offsets->words[0]];
}

/* The GIL's own members are published as members of the interpreter, and only two of them. The rest follow those. */
static bool adopt_gil(const struct debug_offsets *offsets, const struct python_published *published,
                      struct python_layout *layout)
{
    uint64_t gil = published_at(offsets, published->interpreter_own_gil);
    uint64_t holder = published_at(offsets, published->own_gil_holder) - gil;
    uint64_t locked = published_at(offsets, published->own_gil_locked) - gil;
    if (holder > MAX_MEMBER_OFFSET || locked > MAX_MEMBER_OFFSET)
        return false;
    uint32_t shift = (uint32_t)locked - layout->gil_locked;
    layout->gil_holder = (uint32_t)holder;
    layout->gil_locked += shift;
    layout->gil_switch_count += shift;
    layout->gil_condition += shift;
    layout->gil_mutex += shift;
    layout->gil_size += shift;
    return true;
}

/* False if the offsets make no sense, or mean that members which are not published have moved too. */
static bool adopt_published(const struct debug_offsets *offsets, const struct python_build *build,
                            struct python_interpreter *interpreter)
{
    const struct python_published *published = &build->published;
    struct python_layout *layout = &interpreter->layout;
    const __u32 *positions = (const __u32 *)&published->layout;
    __u32 *members = (__u32 *)layout;
    for (size_t i = 0; i < sizeof *layout / sizeof *members; i++) {
        if (!positions[i])
            continue;
        bool is_in_interpreter = i * sizeof *members <= offsetof(struct python_layout, interpreter_gil);
        uint64_t offset = published_at(offsets, positions[i]);
        if (offset > (is_in_interpreter ? MAX_INTERPRETER_OFFSET : MAX_MEMBER_OFFSET))
            return false;
        members[i] = (__u32)offset;
    }
    uint64_t modules = published_at(offsets, published->interpreter_modules);
    interpreter->interpreter_modules = (uint32_t)modules;
    interpreter->thread_size = (uint32_t)published_at(offsets, published->thread_size);
    return modules <= MAX_INTERPRETER_OFFSET && adopt_gil(offsets, published, layout) &&
           layout->object_type == build->layout.object_type && layout->code_bytecode == build->layout.code_bytecode &&
           layout->text_ascii_data == build->layout.text_ascii_data &&
           published_at(offsets, published->frame_variables) == build->objects.frame_variables;
}

enum python_support python_recognise(const struct elf_file *file, struct python_interpreter *interpreter)
{
    *interpreter = (struct python_interpreter){0};
    if (!has_interpreter_sized_data(file))
        return PYTHON_ABSENT;
    GElf_Shdr section;
    bool has_runtime_section = elf_file_section(file, ".PyRuntime", &section);
    struct symbol_reader symbols = find_symbols(file, has_runtime_section);
    if (!symbols.count && !has_runtime_section)
        return PYTHON_ABSENT;

    uint64_t runtime = has_runtime_section ? section.sh_addr : 0, size;
    symbol_reader_find(&symbols, "_PyRuntime", &runtime, &size);
    interpreter->runtime_elf_address = runtime;

    /* Every version that has the cookie has these two words after it. */
    struct debug_offsets offsets;
    bool is_published = runtime && elf_file_read(file, runtime, &offsets, sizeof offsets) &&
                        memcmp(offsets.words, PUBLISHED_COOKIE, strlen(PUBLISHED_COOKIE)) == 0;
    struct release release = is_published ? release_from_hex(offsets.words[1]) : release_from_symbols(file, &symbols);
    release.is_free_threaded = is_published && offsets.words[2];
    describe(&release, interpreter->version, sizeof interpreter->version);

    /* Up to 3.12, a build with Py_TRACE_REFS has two more words at the start of every object. */
    const struct python_build *build = find_build(&release);
    if (!build || !runtime || is_published != (build->published.version != 0) ||
        defines(&symbols, "PyModule_Create2TraceRefs"))
        return PYTHON_UNSUPPORTED;
    interpreter->layout = build->layout;
    interpreter->objects = &build->objects;
    interpreter->interpreter_modules = build->objects.interpreter_modules;
    return !is_published || adopt_published(&offsets, build, interpreter) ? PYTHON_SUPPORTED : PYTHON_UNSUPPORTED;
}

const char *python_supported_versions(void)
{
    return python_build_range;
}
