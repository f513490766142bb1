#include "profile/names/identity.h"

#include <ctype.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/names/checkout.h"
#include "profile/names/frame_names.h"
#include "profile/names/identity_parts.h"
#include "profile/names/place.h"

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"

enum {
    RUST_HASH_DIGITS = 16,
    MIN_HASH_DIGITS = 8
};

/* Each of these gives the length of the changeable part that starts at `at`, or 0. */

static size_t clone_suffix_length(const char *at)
{
    static const char *const suffixes[] = {".constprop", ".isra",   ".part",       ".cold",       ".lto_priv",
                                           ".llvm",      ".__uniq", ".localalias", ".specialized"};
    if (text_starts_with(at, " [clone ") && strchr(at, ']'))
        return (size_t)(strchr(at, ']') + 1 - at);
    for (size_t i = 0; i < COUNT_OF(suffixes) && *at == '.'; i++) {
        size_t length = strlen(suffixes[i]);
        if (!text_starts_with(at, suffixes[i]))
            continue;
        if (at[length] == '.' && isdigit((unsigned char)at[length + 1]))
            return length + 1 + strspn(at + length + 1, DIGITS);
        /* Without a number it could be a method, as in "Engine.part". */
        bool may_be_bare = strcmp(suffixes[i], ".cold") == 0 || strcmp(suffixes[i], ".localalias") == 0;
        return may_be_bare && (!at[length] || at[length] == '.' || strcmp(at + length, "_[k]") == 0) ? length : 0;
    }
    return 0;
}

/* "{lambda(int)#2}" and "{closure#0}"; Clang's "$_3" and "'lambda2'"; and "{unnamed type#1}". */
static size_t ordinal_length(const char *name, const char *at)
{
    if (*at == '#') {
        size_t digits = strspn(at + 1, DIGITS);
        return digits && at[digits + 1] == '}' ? digits + 1 : 0;
    }
    size_t before = (size_t)(at - name);
    bool follows_mark =
        (before >= 2 && text_starts_with(at - 2, "$_")) || (before >= 7 && text_starts_with(at - 7, "'lambda"));
    return follows_mark ? strspn(at, DIGITS) : 0;
}

/* "::h0123456789abcdef" at the end, and the "[0123456789abcdef]" after a crate. */
static size_t rust_hash_length(const char *at)
{
    if (text_starts_with(at, "::h") && strspn(at + 3, HEX_DIGITS) == RUST_HASH_DIGITS &&
        !isalnum((unsigned char)at[19]))
        return 3 + RUST_HASH_DIGITS;
    size_t digits = *at == '[' ? strspn(at + 1, HEX_DIGITS) : 0;
    return digits >= MIN_HASH_DIGITS && text_starts_with(at + 1 + digits, "]::") ? digits + 2 : 0;
}

/* The digits of "mutex at 0x7f3a", and the " (1234)" of a thread or a process. */
static size_t marker_number_length(const char *name, const char *at)
{
    if (at - name >= 2 && text_starts_with(at - 2, "0x"))
        return strspn(at, HEX_DIGITS);
    size_t digits = text_starts_with(at, " (") ? strspn(at + 2, DIGITS) : 0;
    return digits && strcmp(at + 2 + digits, ")]") == 0 ? digits + 3 : 0;
}

static char *without_changeable_parts(const char *name, bool may_be_clone)
{
    char *result = must_alloc(strlen(name) + 1), *end = result;
    for (const char *at = name; *at;) {
        size_t length = may_be_clone && at != name ? clone_suffix_length(at) : 0;
        length = length ?: ordinal_length(name, at);
        length = length ?: rust_hash_length(at);
        if (!length && *name == '[')
            length = marker_number_length(name, at);
        if (!length)
            *end++ = *at++;
        at += length;
    }
    *end = '\0';
    return result;
}

/* For "libz.so.1.2.13+0x51c0", "[libz.so]"; NULL if the function has a name. */
static char *name_of_unnamed(const char *name, enum frame_kind kind)
{
    const char *plus = strrchr(name, '+');
    if (!plus || plus == name || !text_starts_with(plus, "+0x") || plus[3 + strspn(plus + 3, HEX_DIGITS)])
        return NULL;
    AUTO_FREE char *module = must_strndup(name, (size_t)(plus - name));
    if (*module == '[')
        return TAKE_POINTER(module);
    const char *ending = place_library_extension(module);
    if (kind == FRAME_PROGRAM || (kind == FRAME_IMPORTED && !ending))
        return must_strdup("[program]");
    if (ending)
        module[(size_t)(ending - module) + strlen(".so")] = '\0';
    return must_format("[%s]", path_basename(module));
}

/* "/usr/lib/libz.so.1.2" is "libz.so". So is "libz-1a2b3c4d.so", and "_json.cpython-311-ARCH.so" is "_json.so". */
static char *stable_module(const char *module)
{
    AUTO_FREE char *path = checkout_stable_path(place_of_library(module));
    const char *name = path_basename(path);
    size_t length = strcspn(name, ".");
    for (size_t i = 1; i < length; i++)
        if (name[i] == '-' &&
            (isdigit((unsigned char)name[i + 1]) || strspn(name + i + 1, HEX_DIGITS) >= MIN_HASH_DIGITS))
            length = i;
    return *path ? must_format("%.*s.so", (int)((size_t)(name - path) + length), path) : must_strdup("");
}

static char *identify(const char *text, const char *file, const char *module, const struct frame *frame)
{
    bool is_script = language_is_script(frame->language);
    char *unnamed = is_script ? NULL : name_of_unnamed(text, frame->kind);
    if (unnamed)
        return unnamed;
    /* Text formats have the place in the name, as in "work (/srv/app.py:12)", and so has a sum. */
    CLEANUP(identity_parts_deinit) struct identity_parts parts = identity_parts_read(text);
    AUTO_FREE char *stable_file = checkout_stable_path(*file ? file : parts.file);
    AUTO_FREE char *library = stable_module(*module ? module : parts.module);
    is_script |= language_has_extension(path_basename(stable_file));
    AUTO_FREE char *stable = without_changeable_parts(parts.name, !is_script);
    const char *name = *stable ? stable : parts.name;
    if (frame->kind == FRAME_KERNEL || strstr(name, "_[k]"))
        return must_format("%s%s", name, strstr(name, "_[k]") ? "" : "_[k]");
    return *name == '[' || strstr(name, "@plt") ? must_strdup(name) : identity_parts_write(name, stable_file, library);
}

/* A build may give its files relative paths, which must not pass for those of identity_names_make_portable(). */
static const char *file_of(const struct profile *profile, const struct frame *frame)
{
    const char *file = frame_file_is_unsure(profile, frame) ? "" : profile_string(profile, frame->file);
    bool is_from_build = frame->line || frame->kind == FRAME_PROGRAM || frame->kind == FRAME_LIBRARY;
    while (is_from_build && *file == '.' && place_is_rooted(file))
        file += strcspn(file, "/") + strspn(strchr(file, '/'), "/");
    return file;
}

char *identity_of_frame(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_frame_name(profile, frame);
    const char *module = frame_is_in_library(profile, frame) ? profile_string(profile, frame->module) : "";
    AUTO_FREE char *identity = identify(name, file_of(profile, frame), module, frame);
    return text_printable(identity);
}

char *identity_short_name(const char *identity)
{
    CLEANUP(identity_parts_deinit) struct identity_parts parts = identity_parts_read(identity);
    return identity_parts_write(parts.name, identity_file_is_script(parts.file) ? path_basename(parts.file) : "", "");
}

struct frame identity_to_frame(struct profile *profile, const char *identity)
{
    CLEANUP(identity_parts_deinit) struct identity_parts parts = identity_parts_read(identity);
    enum language language = language_of_file(parts.file);
    bool is_script = language_is_script(language);
    /* Without a module, the program's function would be taken for its namesake in a library. */
    const char *module = *parts.module || is_script ? parts.module : "[program]";
    return (struct frame){.name = profile_add_string(profile, parts.name),
                          .file = profile_add_string(profile, parts.file),
                          .module = profile_add_string(profile, module),
                          .kind = is_script ? FRAME_INTERPRETED : FRAME_IMPORTED,
                          .language = language};
}

bool identity_is_runtime(const struct profile *profile, const struct frame *frame)
{
    if (frame->kind == FRAME_KERNEL || frame->kind == FRAME_MARKER)
        return true;
    bool is_in_binary = frame->kind == FRAME_PROGRAM || frame->kind == FRAME_LIBRARY;
    if (is_in_binary && language_is_runtime_binary(profile_string(profile, frame->module)))
        return true;
    const char *name = profile_string(profile, frame->name), *file = profile_string(profile, frame->file);
    return (is_in_binary || frame->language != LANGUAGE_NATIVE) &&
           language_traits(frame->language)->is_runtime(name, file);
}

bool identity_is_collector(const struct profile *profile, const struct frame *frame)
{
    return strcmp(profile_string(profile, frame->name), FRAME_NAME_COLLECTOR) == 0;
}

struct summing {
    struct profile *sum;
    const struct profile *source;
    uint32_t *frames;  /* By the source's frame: the sum's plus one, or 0. */
    struct map stacks; /* By root and the source's stack: the sum's. */
    ARRAY(uint32_t) pending;
};

static uint32_t add_identity(struct profile *sum, const struct profile *source, const struct frame *frame)
{
    AUTO_FREE char *identity = identity_of_frame(source, frame);
    return profile_add_frame(
        sum,
        &(struct frame){.name = profile_add_string(sum, identity), .kind = frame->kind, .language = frame->language});
}

static uint32_t copy_call(struct summing *summing, uint32_t caller, uint32_t frame)
{
    struct profile *sum = summing->sum;
    if (!summing->frames[frame])
        summing->frames[frame] = add_identity(sum, summing->source, profile_frame(summing->source, frame)) + 1;
    frame = summing->frames[frame] - 1;
    /* Unnamed functions of one binary cannot be told apart, so a run of them is one frame. */
    bool is_repeat = caller != STACK_EMPTY && sum->stacks.items[caller].frame == frame &&
                     *profile_string(sum, profile_frame(sum, frame)->name) == '[';
    return is_repeat ? caller : profile_add_stack(sum, caller, frame);
}

/* A recording keeps a thread's state beside its stack, and an exported one has it as the leaf. */
static uint32_t without_state(const struct profile *source, uint32_t stack)
{
    static const char *const states[] = {"[runnable]", "[sleeping]", "[disk]", "[stopped]", "[waiting for ", NULL};
    bool has_state =
        stack != STACK_EMPTY && text_starts_with_any(profile_frame_name(source, profile_leaf(source, stack)), states);
    return has_state ? source->stacks.items[stack].caller : stack;
}

static uint32_t copy_stack(struct summing *summing, uint32_t root, uint32_t stack)
{
    const struct stack_node *nodes = summing->source->stacks.items;
    if (stack == STACK_EMPTY)
        return profile_add_stack(summing->sum, root, profile_add_marker(summing->sum, FRAME_NAME_UNKNOWN));
    uint32_t copy = STACK_EMPTY;
    for (; stack != STACK_EMPTY && !(copy = (uint32_t)map_get(&summing->stacks, map_key_of_pair(root, stack)));
         stack = nodes[stack].caller)
        ARRAY_PUSH(&summing->pending, stack);
    for (copy = copy ?: root; summing->pending.count;) {
        stack = summing->pending.items[--summing->pending.count];
        copy = copy_call(summing, copy, nodes[stack].frame);
        map_put(&summing->stacks, map_key_of_pair(root, stack), copy);
    }
    return copy;
}

static uint32_t add_lock_root(struct profile *sum, const struct profile *source, uint32_t lock)
{
    AUTO_FREE char *text = must_format("[lock %s]", profile_lock_name(source, lock));
    AUTO_FREE char *stable = without_changeable_parts(text, false);
    AUTO_FREE char *printable = text_printable(stable);
    return profile_add_stack(sum, STACK_EMPTY, profile_add_marker(sum, printable));
}

void identity_add_stacks(struct profile *sum, const struct profile *source, double scale)
{
    AUTO_FREE uint32_t *frames = must_zalloc(interner_count(&source->frames) * sizeof *frames);
    AUTO_FREE uint32_t *roots = must_zalloc(source->locks.count * sizeof *roots);
    struct summing summing = {.sum = sum, .source = source, .frames = frames};
    if (!sum->threads.count)
        profile_add_thread(sum, &(struct thread){0});
    ARRAY_EACH(sample, &source->samples) {
        if (source->lock_role != LOCK_ROLE_ANY && !roots[sample->lock])
            roots[sample->lock] = add_lock_root(sum, source, sample->lock);
        uint32_t stack = copy_stack(&summing, roots[sample->lock], without_state(source, sample->stack));
        profile_add_sample(sum, &(struct sample){.weight = sample->weight * scale, .stack = stack});
    }
    map_deinit(&summing.stacks);
    free(summing.pending.items);
}
