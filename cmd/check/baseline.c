#include "cmd/check/baseline.h"

#include <ctype.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/snapshot/snapshot_names.h"
#include "render/render.h"
#include "render/snapshot/snapshot_file.h"

#define PATH_SEPARATORS " \t\n=:,;'\"<>|&()"

/* Frees `text`, and returns it with a word added. */
static PRINTF_LIKE(2) char *with_word(char *text, const char *format, ...)
{
    AUTO_FREE char *word = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *printable = text_printable(word), *start = text;
    return must_format("%s%s%s", start, *start ? " " : "", printable);
}

/* Of each absolute path in the word, as in "--data=/srv/a.bin" or "-I/usr/include", only the last part stays. */
static char *without_folders(const char *word)
{
    char *result = must_zalloc(strlen(word) + 1), *end = result;
    for (const char *at = word; *at;) {
        bool follows_flag = at == word + 2 && word[0] == '-' && isalpha((unsigned char)word[1]);
        if (*at == '/' && (at == word || follows_flag || strchr(PATH_SEPARATORS, at[-1]))) {
            /* A word that starts as a path is most likely one, spaces and all. */
            size_t length = at == word ? strcspn(at, "=:,;") : strcspn(at, PATH_SEPARATORS);
            while (length > 1 && at[length - 1] == '/')
                length--;
            at = (const char *)memrchr(at, '/', length) + 1;
        } else {
            *end++ = *at++;
        }
    }
    return result;
}

static char *describe_command(char *const *command, bool is_whole)
{
    char *text = must_strdup("");
    AUTO_FREE char **words = command_line_words(command, is_whole);
    for (char **at = words; *at; at++) {
        AUTO_FREE char *word = without_folders(*at);
        text = with_word(text, "%s", word);
    }
    return text;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Like with_word(), for each name in sorted order, with `prefix` before it. */
static char *with_sorted(char *text, const char *prefix, const char *const *names, size_t count)
{
    AUTO_FREE const char **sorted = must_zalloc(count * sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = strcasecmp(names[i], GIL_NAME) == 0 ? GIL_NAME : names[i];
    array_sort(sorted, count, sizeof *sorted, compare_texts);
    for (size_t i = 0; i < count; i++)
        text = with_word(text, "%s%s", prefix, sorted[i]);
    return text;
}

/* Like with_word(), for each pattern in sorted order. */
static char *with_patterns(char *text, const char *option, const text_list *patterns)
{
    AUTO_FREE text_list sorted = {0};
    ARRAY_APPEND(&sorted, patterns);
    ARRAY_SORT(&sorted, compare_texts);
    ARRAY_EACH(pattern, &sorted) {
        AUTO_FREE char *portable = without_folders(*pattern);
        text = with_word(text, "%s %s", option, portable);
    }
    return text;
}

static char *describe_options(const struct run_settings *run)
{
    const struct recording_settings *settings = &run->recording;
    const struct sampling_settings *sampling = &settings->sampling;
    bool has_locks = lock_settings_given(&settings->locks)->count;
    text_list names = lock_settings_names(&settings->locks);
    char *text = must_strdup("");
    if (recording_mode(settings) != (has_locks ? MODE_WALL : MODE_CPU))
        text = with_word(text, "--mode %s", mode_name(sampling->mode));
    const char *lock_option = settings->locks.held.count ? "--lock-held" : "--lock-waiting";
    AUTO_FREE char *lock_prefix = must_format("%s ", lock_option);
    if (has_locks && !names.count)
        text = with_word(text, "%s", lock_option);
    text = with_sorted(text, lock_prefix, names.items, names.count);
    text = with_sorted(text, "--thread ", sampling->thread_globs.items, sampling->thread_globs.count);
    if (sampling->native)
        text = with_word(text, "--native");
    if (sampling->kernel)
        text = with_word(text, "--kernel");
    if (sampling->duration_ns)
        text = with_word(text, "--duration %gs", (double)sampling->duration_ns / NS_PER_S);
    text = with_patterns(text, "--trace", &settings->trace.patterns);
    /* These come last, where snapshot_filters() looks for them. */
    text = with_patterns(text, "--focus", &run->filters.focus);
    text = with_patterns(text, "--ignore", &run->filters.ignore);
    return with_patterns(text, "--span", &run->filters.spans);
}

static char *find_cpu_fact(const char *information, const char *key)
{
    const char *line = information ? strstr(information, key) : NULL;
    const char *value = line ? strstr(line, ": ") : NULL;
    return value ? must_strndup(value + 2, strcspn(value + 2, "\n")) : must_strdup("unknown");
}

/* Virtual machines often hide all but the brand, so the numbers count too. */
static char *describe_cpu(void)
{
    AUTO_FREE char *information = file_read(NULL, "/proc/cpuinfo");
    AUTO_FREE char *name = find_cpu_fact(information, "\nmodel name\t");
    AUTO_FREE char *family = find_cpu_fact(information, "\ncpu family\t");
    AUTO_FREE char *model = find_cpu_fact(information, "\nmodel\t");
    return with_word(must_strdup(""), "%s, family %s model %s", name, family, model);
}

void snapshot_facts_set(struct snapshot *snapshot, const struct run_settings *run, char *const *command)
{
    const struct recording_settings *settings = &run->recording;
    text_list names = lock_settings_names(&settings->locks);
    struct utsname system = {0};
    uname(&system);
    snapshot->mode = recording_mode(settings);
    snapshot->lock_role = lock_settings_role(&settings->locks);
    snapshot->facts = (struct snapshot_facts){
        .command = describe_command(command, settings->target.keeps_command_line),
        .options = describe_options(run),
        .locks = with_sorted(must_strdup(""), "", names.items, names.count),
        .backend = must_strdup(settings->sampling.backend == BACKEND_PTRACE ? "ptrace" : "ebpf"),
        .cpu = describe_cpu(),
        .system = with_word(must_strdup(""), "%s %s %s, %d CPUs", system.sysname, system.release, system.machine,
                            get_nprocs()),
    };
    snapshot->stacks.command = profile_add_string(&snapshot->stacks, snapshot->facts.command);
}

struct error *snapshot_output_open(const char *path, struct output_file **file)
{
    const struct format *format = format_find_by_path(RESULT_PROFILE, path);
    if (format && strcmp(strrchr(path, '.'), ".txt") != 0)
        return error_hint(
            error_usage("a snapshot is text of its own kind, but %s names a %s file", path, format_name(format)),
            "Call it perf.snap. `perfspy render` turns a snapshot into other formats.");
    return output_file_open(path, file);
}

static struct error *write_to(FILE *stream, void *snapshot)
{
    snapshot_write(snapshot, stream);
    return NULL;
}

struct error *snapshot_output_write(struct output_file *file, const struct snapshot *snapshot)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    CLEANUP(snapshot_deinit) struct snapshot portable;
    snapshot_make_portable(snapshot, folder ?: "", &portable);
    return output_file_write(file, write_to, &portable);
}
