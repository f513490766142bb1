/* Makes samples of the text of `perf report -g folded`. It does not say which end of a chain is the leaf, lists a
 * sample again under each of its callers unless told not to, and leaves out rare chains. */
#include <math.h>

#include "base/memory.h"
#include "render/import/perf/perf_line.h"
#include "render/import/perf/perf_report_file.h"

#define INLINED " (inlined)"
#define ROUNDING_PERCENT 0.005
#define SEVERAL_MODULES UINT64_MAX
#define HINT_PLAIN "Give `perf report` --no-children, and leave sym among its sort keys."

enum {
    MAX_SIZE_MB = 1024,
    PAGE_OFFSET_DIGITS = 3
};

struct reader {
    struct profile *profile;
    struct report_file file;
    ARRAY(struct span) frames; /* The chain that is being read. */
    struct map modules;        /* From a symbol's string to its module's string. */
    struct interner threads;
    bool is_leaf_first;
    bool has_places;          /* As with `-g address`: "main app.c:9", or "schedule +92". */
    double value_per_percent; /* Or 0 if the values are counts of samples, which percentages are not shares of. */
    double truncated;
    uint32_t command, module; /* Of the entry that is being added. */
};

static struct error *split(struct reader *reader, struct span chain)
{
    reader->frames.count = 0;
    while (span_size(chain) && reader->frames.count <= IMPORT_MAX_DEPTH)
        ARRAY_PUSH(&reader->frames, span_take_until(&chain, ";"));
    return import_check_limits(reader->profile, reader->frames.count);
}

/* An entry has an unnamed frame's offset in its file, and a chain has its address. */
static bool is_frame_of(struct span symbol, struct span frame)
{
    if (span_starts_with(symbol, "0x") || span_is_made_of(symbol, "0"))
        return span_is(frame, "0") ||
               (span_starts_with(frame, "0x") && span_size(frame) > PAGE_OFFSET_DIGITS &&
                span_size(symbol) > PAGE_OFFSET_DIGITS &&
                memcmp(frame.end - PAGE_OFFSET_DIGITS, symbol.end - PAGE_OFFSET_DIGITS, PAGE_OFFSET_DIGITS) == 0);
    size_t size = span_size(symbol);
    return size && span_size(frame) >= size && memcmp(frame.start, symbol.start, size) == 0 &&
           (span_size(frame) == size || frame.start[size] == ' ');
}

/* The frame nearest to that end of the chain that is not inlined; or an empty one. */
static struct span end_frame(const struct reader *reader, bool is_first)
{
    for (size_t i = 0; i < reader->frames.count; i++) {
        struct span frame = reader->frames.items[is_first ? i : reader->frames.count - 1 - i];
        if (!span_ends_with(frame, INLINED))
            return frame;
    }
    return (struct span){0};
}

/* Positive if names such as main and start_thread are in the second half of the chain, which is then leaf first. */
static int vote_by_roots(const struct reader *reader)
{
    static const char *const roots[] = {
        "_start",       "__libc_start_main", "__libc_start_call_main", "main",
        "start_thread", "ret_from_fork",     "cpu_startup_entry",      "runtime.goexit.abi0"};
    int votes = 0;
    for (size_t i = 0; i < reader->frames.count; i++) {
        for (size_t root = 0; root < COUNT_OF(roots); root++)
            votes += is_frame_of(span_of(roots[root]), reader->frames.items[i])
                         ? COMPARE(2 * i + 1, reader->frames.count)
                         : 0;
    }
    return COMPARE(votes, 0);
}

static struct error *find_order(struct reader *reader)
{
    const struct report_file *file = &reader->file;
    int64_t by_symbols = 0, by_roots = 0;
    size_t leaf_last_count = 0;
    bool has_calls = false;
    ARRAY_EACH(entry, &file->entries) {
        for (size_t i = 0; i < entry->chain_count; i++) {
            TRY(split(reader, file->chains.items[entry->first_chain + i].frames));
            struct span first = end_frame(reader, true), last = end_frame(reader, false);
            bool is_first = is_frame_of(entry->symbol, first), is_last = is_frame_of(entry->symbol, last);
            by_symbols += is_first - is_last;
            leaf_last_count += is_last && !is_first;
            by_roots += vote_by_roots(reader);
            has_calls |= reader->frames.count > 1;
            reader->has_places |=
                is_first && !span_starts_with(first, "0") && span_size(first) > span_size(entry->symbol);
            reader->has_places |= is_last && !span_starts_with(last, "0") && span_size(last) > span_size(entry->symbol);
        }
    }
    /* With children, a chain that starts at its entry may go either way, but only one from the root ends there. */
    bool has_symbols = span_size(file->entries.items[0].symbol) > 0;
    int64_t votes = file->has_children && has_symbols ? (leaf_last_count ? -1 : by_roots) : by_symbols ?: by_roots;
    reader->is_leaf_first = votes > 0;
    if (has_calls && !votes)
        return error_hint(error_new("it does not show which end of a call chain is the leaf"), HINT_PLAIN);
    if (file->has_children && has_symbols && reader->is_leaf_first)
        return error_hint(error_new("its chains add a function's own time to that of its children"), HINT_PLAIN);
    return NULL;
}

/* Whether the values are too large to be counts of samples. Periods may differ, so the estimate is a rough one. */
static bool has_periods(const struct report_file *file)
{
    const double margin = 1.5;
    double largest = 0, sum = 0;
    ARRAY_EACH(chain, &file->chains) {
        largest = fmax(largest, chain->value);
        sum += chain->value;
    }
    double percent = ARRAY_SUM(double, entry, &file->entries, entry->total_percent + ROUNDING_PERCENT);
    return largest > file->most_samples || fmin(100 * sum / percent, file->period_sum) > margin * file->most_samples;
}

static void choose_unit(struct reader *reader)
{
    const struct report_file *file = &reader->file;
    struct profile *profile = reader->profile;
    bool has_shares = file->has_percentages || !file->chains.count;
    if (has_shares && !file->period_sum) {
        profile->unit = profile_add_string(profile, "percent");
        reader->value_per_percent = 1;
    } else if (has_shares || !span_size(file->event) || has_periods(file)) {
        import_count_perf_periods(profile, profile_string(profile, import_string(profile, file->event)));
        reader->value_per_percent = file->period_sum / 100;
    }
}

/* A chain names no modules, so a caller gets one only if all the entries of that name agree. */
static void collect_modules(struct reader *reader)
{
    ARRAY_EACH(entry, &reader->file.entries) {
        uint32_t name = import_string(reader->profile, entry->symbol),
                 module = import_string(reader->profile, entry->module);
        uint64_t known = map_get(&reader->modules, name);
        if (name && module)
            map_put(&reader->modules, name, !known || known == module ? module : SEVERAL_MODULES);
    }
}

static uint32_t add_frame(struct reader *reader, struct span text, uint32_t own_module)
{
    struct frame frame = {.is_inlined = span_ends_with(text, INLINED)};
    text.end -= frame.is_inlined ? strlen(INLINED) : 0;
    struct span name = text, place = span_take_last_word(&name);
    struct perf_source source = perf_parse_source(place);
    if (reader->has_places && span_size(name) &&
        (span_size(source.file) || span_starts_with(place, "+") || span_is(place, "??:0"))) {
        text = span_trim_end(name);
        frame.file = import_string(reader->profile, source.file);
        frame.line = source.line;
    }
    frame = import_name_frame(reader->profile, text, frame);
    uint64_t known = map_get(&reader->modules, frame.name);
    frame.module = own_module ?: known == SEVERAL_MODULES ? STRING_EMPTY : (uint32_t)known;
    return profile_add_frame(reader->profile, &frame);
}

/* Adds a sample with the stack in `reader->frames`, under the entry's command. */
static void add_sample(struct reader *reader, const struct report_entry *entry, double weight, bool is_truncated)
{
    struct profile *profile = reader->profile;
    uint32_t command = reader->command, stack = STACK_EMPTY;
    if (command)
        stack = profile_add_stack(profile, stack,
                                  profile_add_frame(profile, &(struct frame){.name = command, .kind = FRAME_IMPORTED}));
    if (is_truncated)
        stack = profile_add_stack(profile, stack, profile_add_marker(profile, FRAME_NAME_TRUNCATED));
    const char *leaf = end_frame(reader, reader->is_leaf_first).start;
    for (size_t i = 0; i < reader->frames.count; i++) {
        struct span text = reader->frames.items[reader->is_leaf_first ? reader->frames.count - 1 - i : i];
        bool is_own = text.start == leaf && is_frame_of(entry->symbol, text);
        stack = profile_add_stack(profile, stack, add_frame(reader, text, is_own ? reader->module : STRING_EMPTY));
    }
    uint32_t thread =
        import_thread(profile, &reader->threads, (struct thread){.name = command, .process_name = command});
    if (weight > 0)
        profile_add_sample(profile, &(struct sample){.weight = weight, .thread = thread, .stack = stack});
    reader->truncated += is_truncated ? weight : 0;
}

/* Whether the chain in `reader->frames` has its leaf in the entry's own code. No other entry lists that chain whole. */
static bool is_own_chain(const struct reader *reader, const struct report_entry *entry)
{
    if (!reader->file.has_children || !span_size(entry->symbol))
        return true;
    return is_frame_of(entry->symbol, end_frame(reader, false)) &&
           (entry->self_percent > 0 || !is_frame_of(entry->symbol, end_frame(reader, true)));
}

/* Rounds to a whole period, unless that would lose a hundredth of a percent. */
static double rounded(const struct reader *reader, double value)
{
    return reader->value_per_percent >= 100 ? round(value) : round(value * 1e4) / 1e4;
}

static struct error *counted_twice(void)
{
    return error_hint(error_new("its entries count a sample more than once"), HINT_PLAIN);
}

static struct error *add_entry(struct reader *reader, const struct report_entry *entry)
{
    if (!span_size(entry->symbol) && entry->total_percent > entry->self_percent)
        return counted_twice();
    reader->command = import_string(reader->profile, entry->command);
    reader->module = import_string(reader->profile, entry->module);
    double sum = 0, rounding = ROUNDING_PERCENT;
    for (size_t i = 0; i < entry->chain_count; i++) {
        const struct report_chain *chain = &reader->file.chains.items[entry->first_chain + i];
        TRY(split(reader, chain->frames));
        if (!is_own_chain(reader, entry))
            continue;
        double value = chain->value * (reader->file.has_percentages ? reader->value_per_percent : 1);
        add_sample(reader, entry, rounded(reader, value), false);
        sum += value;
        rounding += reader->file.has_percentages ? ROUNDING_PERCENT : 0;
    }
    double rest = entry->self_percent * reader->value_per_percent - sum;
    /* As when a function calls its namesake in another module. */
    if (reader->file.has_children && reader->value_per_percent && -rest > 2 * rounding * reader->value_per_percent)
        return counted_twice();
    if (rest <= rounding * reader->value_per_percent || !reader->value_per_percent)
        return NULL;
    reader->frames.count = 0;
    if (span_size(entry->symbol))
        ARRAY_PUSH(&reader->frames, entry->symbol);
    add_sample(reader, entry, rounded(reader, rest), reader->file.chains.count > 0);
    return NULL;
}

static struct error *add_entries(struct reader *reader)
{
    const struct report_file *file = &reader->file;
    TRY(find_order(reader));
    choose_unit(reader);
    collect_modules(reader);
    double percent = 0;
    ARRAY_EACH(entry, &file->entries) {
        TRY(add_entry(reader, entry));
        percent += entry->self_percent - ROUNDING_PERCENT;
    }
    if (percent > 100)
        return error_hint(error_new("its entries add up to more than 100%%, as those of several events do"),
                          "Run `perf report` without --quiet, so that it names them.");
    double rest = file->least_samples - profile_total_weight(reader->profile);
    reader->frames.count = 0;
    reader->command = STRING_EMPTY;
    if (!reader->value_per_percent && rest > 0)
        add_sample(reader, &(struct report_entry){0}, rest, true);
    if (reader->truncated > 0)
        profile_add_note(
            reader->profile,
            "The report lacks the call chains of %.1f%% of its samples, which are under " FRAME_NAME_TRUNCATED
            ". With -g folded,0 perf leaves out none for being rare.",
            100 * reader->truncated / profile_total_weight(reader->profile));
    return NULL;
}

struct error *perf_report_read(struct input *input, struct profile *profile)
{
    struct reader reader = {.profile = profile};
    profile->has_timeline = false;
    TRY(input_read_all(input, MAX_SIZE_MB));
    struct error *error = report_file_parse(&reader.file, input->unread, input->line_end, profile);
    if (!error && reader.file.entries.count)
        error = add_entries(&reader);
    report_file_deinit(&reader.file);
    free(reader.frames.items);
    map_deinit(&reader.modules);
    interner_deinit(&reader.threads);
    return error;
}
