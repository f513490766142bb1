#include "base/command_line.h"

#include <argz.h>
#include <fnmatch.h>
#include <string.h>

#include "base/array.h"
#include "base/files.h"
#include "base/memory.h"

#define BLANKS " \t\n"
#define MANY_COMMANDS ";&|(`\n"
#define QUOTING "'\"\\$<>#"

/* The options that may stand before a script. Each list has a space on both sides of every word. */
struct interpreter {
    const char *names;          /* Without a version. */
    const char *code_letters;   /* The program is in the arguments, so there is no script. */
    const char *valued_letters; /* These take the rest of their word, or else the next. */
    const char *joined_letters; /* These take the rest of their word only. */
    const char *code_options, *valued_options, *plain_options;
    const char *module_options; /* The next word stands for the script. */
    const char *scripts; /* A glob for its scripts' names, to tell a script from the value of an unknown option. */
};

static const struct interpreter python = {" python pypy ", "c",   "WX", "", "", " --check-hash-based-pycs ", "",
                                          " -m ",          "*.py"};
static const struct interpreter shell = {
    " sh bash dash ash ksh zsh ",           "cs", "oO",  "", "", " --rcfile --init-file ",
    " --login --norc --noprofile --posix ", "",   "*.sh"};
static const struct interpreter *const interpreters[] = {
    &python,
    &shell,
    &(struct interpreter){" node nodejs ", "ep", "rC", "", " --eval --print ", " --require --import --loader ",
                          " --inspect --perf-basic-prof ", "", "*.?([cm])[jt]s"},
    &(struct interpreter){" ruby ", "e", "CEIr", "FWix", "", "", " --yjit ", "", "*.rb"},
    &(struct interpreter){" perl ", "eE", "I", "CDFMdimx", "", "", "", "", "*.pl"},
    &(struct interpreter){" php ", "BERSr", "cdtz", "", " --run ", "", "", " -f ", "*.php"},
    &(struct interpreter){" lua luajit ", "e", "jl", "O", "", "", "", "", "*.lua"},
    /* Its options have one dash, and are words, not letters. */
    &(struct interpreter){" java ", "", "", NULL, "",
                          " -cp -classpath --class-path -p --module-path --add-modules --add-opens --add-exports ",
                          " --enable-preview ", " -jar -m --module ", "*.java"},
};

/* Words, each followed by a NUL, as in argz(3). */
typedef ARRAY(char) word_pack;

static void keep(word_pack *kept, const char *word)
{
    ARRAY_EXTEND(kept, word, strlen(word) + 1);
}

static bool is_listed(const char *list, const char *word)
{
    AUTO_FREE char *spaced = must_format(" %s ", word);
    return !strchr(word, ' ') && strstr(list, spaced);
}

static const struct interpreter *find_interpreter(const char *program)
{
    const char *file = path_basename(program);
    AUTO_FREE char *name = must_strndup(file, strcspn(file, "0123456789"));
    const char *version = file + strlen(name);
    /* As in python3.13t and python3-dbg, but not python3-config. */
    const char *rest = version + strspn(version, "0123456789.dmtu");
    for (size_t i = 0; i < COUNT_OF(interpreters) && (!*rest || strcmp(rest, "-dbg") == 0); i++)
        if (is_listed(interpreters[i]->names, name))
            return interpreters[i];
    return NULL;
}

enum option_kind {
    OPTION_PLAIN,
    OPTION_VALUED, /* Its value is the next word. */
    OPTION_CODE,
    OPTION_UNKNOWN
};

static enum option_kind classify_letters(const struct interpreter *interpreter, const char *letters)
{
    for (const char *letter = letters; *letter && !strchr(interpreter->joined_letters, *letter); letter++) {
        if (strchr(interpreter->code_letters, *letter))
            return OPTION_CODE;
        if (strchr(interpreter->valued_letters, *letter))
            return letter[1] ? OPTION_PLAIN : OPTION_VALUED;
    }
    return OPTION_PLAIN;
}

static enum option_kind classify(const struct interpreter *interpreter, const char *word)
{
    AUTO_FREE char *name = must_strndup(word, strcspn(word, "="));
    /* A lone dash is a script on stdin. */
    if (!word[1] || is_listed(interpreter->code_options, name))
        return OPTION_CODE;
    if (is_listed(interpreter->valued_options, word))
        return OPTION_VALUED;
    if (word[1] != '-')
        return interpreter->joined_letters ? classify_letters(interpreter, word + 1) : OPTION_PLAIN;
    return !word[2] || strchr(word, '=') || is_listed(interpreter->plain_options, word) ? OPTION_PLAIN : OPTION_UNKNOWN;
}

/* Also in the forms "-um MODULE" and "-mMODULE". Returns false if the first word is no such option. */
static bool keep_module(word_pack *kept, const struct interpreter *interpreter, char *const *words)
{
    const char *letter = interpreter == &python && words[0][1] != '-' ? strpbrk(*words, "cmWX") : NULL;
    bool is_letter = letter && *letter == 'm';
    if (!is_letter && !is_listed(interpreter->module_options, *words))
        return false;
    keep(kept, is_letter ? "-m" : *words);
    const char *module = is_letter && letter[1] ? letter + 1 : words[1];
    if (module)
        keep(kept, module);
    return true;
}

static bool is_named_like_script(const struct interpreter *interpreter, const char *word)
{
    return fnmatch(interpreter->scripts, word, FNM_EXTMATCH) == 0 && *word != '-' && !strpbrk(word, ":=@");
}

/* Keeps the script or module. If it comes to a shell's -c instead, returns the words from there on; otherwise NULL. */
static char *const *keep_script(word_pack *kept, const struct interpreter *interpreter, char *const *words)
{
    for (bool is_in_doubt = false; *words; words++) {
        if (**words != '-' && (**words != '+' || interpreter != &shell)) {
            bool is_script = !is_in_doubt || is_named_like_script(interpreter, *words);
            if (!is_script && words[1] && *words[1] == '-' && classify(interpreter, words[1]) != OPTION_UNKNOWN)
                continue;
            /* This word may be the option's value, or a script with no extension. A script's arguments would follow. */
            if (!is_script && words[1] && is_named_like_script(interpreter, words[1]))
                keep(kept, words[1]);
            else if (is_script)
                keep(kept, *words);
            return NULL;
        }
        if (keep_module(kept, interpreter, words))
            return NULL;
        enum option_kind kind = classify(interpreter, *words);
        if (kind == OPTION_CODE) {
            bool has_c = (interpreter == &shell || interpreter == &python) && strchr(*words, 'c');
            if (has_c)
                keep(kept, "-c");
            return has_c && interpreter == &shell ? words : NULL;
        }
        words += kind == OPTION_VALUED && words[1];
        is_in_doubt |= kind == OPTION_UNKNOWN;
    }
    return NULL;
}

/* Splits `line` in place, up to the first word that has one of `stops`. The caller frees the list. */
static char **split(char *line, const char *stops)
{
    ARRAY(char *) words = {0};
    char *rest = NULL;
    for (char *word = strtok_r(line, BLANKS, &rest); word && !strpbrk(word, stops);
         word = strtok_r(NULL, BLANKS, &rest))
        ARRAY_PUSH(&words, word);
    ARRAY_PUSH(&words, NULL);
    return words.items;
}

static char *const *skip_assignments(char *const *words)
{
    while (*words && (strchr(*words, '=') || strcmp(*words, "exec") == 0))
        words++;
    return words;
}

/* Returns as keep_script() does. */
static char *const *keep_program(word_pack *kept, char *const *words)
{
    while (*words && strcmp(path_basename(*words), "env") == 0) {
        keep(kept, *words);
        words = skip_assignments(words + 1);
        if (*words && **words == '-')
            return NULL;
    }
    if (!*words)
        return NULL;
    keep(kept, *words);
    const struct interpreter *interpreter = find_interpreter(*words);
    return interpreter ? keep_script(kept, interpreter, words + 1) : NULL;
}

/* Handles only a script that is one command, and only up to any quoting. More would need a shell's parser. */
static void keep_shell_command(word_pack *kept, const char *script)
{
    if (!script || *script == '-' || strpbrk(script, MANY_COMMANDS))
        return;
    AUTO_FREE char *line = must_strdup(script);
    AUTO_FREE char **words = split(line, QUOTING);
    keep_program(kept, skip_assignments(words));
}

static word_pack choose(char *const *words, bool is_whole)
{
    word_pack kept = {0};
    for (char *const *word = words; *word && is_whole; word++)
        keep(&kept, *word);
    char *const *code = is_whole ? NULL : keep_program(&kept, words);
    if (code)
        keep_shell_command(&kept, code[1]);
    return kept;
}

char **command_line_words(char *const *words, bool is_whole)
{
    word_pack kept = choose(words, is_whole);
    AUTO_FREE char *texts = kept.items;
    size_t slots = argz_count(texts, kept.count) + 1;
    char **list = must_zalloc(slots * sizeof *list + kept.count);
    if (texts)
        argz_extract(memcpy(list + slots, texts, kept.count), kept.count, list);
    return list;
}

char *command_line_text(char *const *words, bool is_whole)
{
    word_pack kept = choose(words, is_whole);
    argz_stringify(kept.items, kept.count, ' ');
    return kept.items ?: must_strdup("");
}

char *command_line_of_title(const char *title)
{
    /* In "postgres: user db" or "worker=redis://...", no script follows the name. */
    size_t name_length = strcspn(title, BLANKS ":=");
    if (title[name_length] == ':' || title[name_length] == '=')
        return must_strndup(title, name_length);
    AUTO_FREE char *line = must_strdup(title);
    AUTO_FREE char **words = split(line, "");
    word_pack kept = {0};
    keep_program(&kept, words);
    argz_stringify(kept.items, kept.count, ' ');
    return kept.items ?: must_strdup("");
}
