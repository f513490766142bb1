/* The reader of each format, and what they share. A reader fills a profile that has just been initialised, and clears
 * `has_timeline` if its input has no times. */
#pragma once

#include "profile/profile.h"
#include "render/import/input.h"

#define IMPORT_MAX_DEPTH 100000
#define IMPORT_MAX_CALLS 50000000 /* Nodes in the tree of stacks. */
#define IMPORT_MAX_TITLE_LINES 10
#define IMPORT_MAX_WEIGHT 0x1p64
#define IMPORT_MAX_TIME_NS 0x1p62

MUST_CHECK struct error *folded_read(struct input *input, struct profile *profile);
MUST_CHECK struct error *perf_script_read(struct input *input, struct profile *profile);
MUST_CHECK struct error *perf_report_read(struct input *input, struct profile *profile);
MUST_CHECK struct error *austin_read(struct input *input, struct profile *profile);
MUST_CHECK struct error *cpuprofile_read(struct input *input, struct profile *profile);
MUST_CHECK struct error *speedscope_read(struct input *input, struct profile *profile);
MUST_CHECK struct error *chrome_read(struct input *input, struct profile *profile);
MUST_CHECK struct error *pprof_read(struct input *input, struct profile *profile);
MUST_CHECK struct error *snapshot_read_as_profile(struct input *input, struct profile *profile);

bool folded_recognises_line(struct span line);
bool chrome_recognises(struct span head, bool is_whole); /* Only for JSON. */
bool cpuprofile_recognises(struct span head);            /* Likewise. */
bool perf_report_recognises(struct span head, char line_end);
bool austin_recognises(struct span head, char line_end);
bool pprof_recognises(struct span head, bool is_whole);
bool snapshot_recognises(struct span head, char line_end);

uint32_t import_string(struct profile *profile, struct span text);

/* Adds `frame` under that name: as a kernel frame if the name ends in "_[k]", and otherwise as an imported one. */
uint32_t import_frame(struct profile *profile, struct span name, struct frame frame);

/* The same frame, not yet added. */
struct frame import_name_frame(struct profile *profile, struct span name, struct frame frame);

/* Returns the thread's id, and adds the thread unless `known` has it. All of a profile's threads must be added this
 * way. */
uint32_t import_thread(struct profile *profile, struct interner *known, struct thread thread);

/* Sets the unit of a profile whose weights are periods of that perf event, which may be "". */
void import_count_perf_periods(struct profile *profile, const char *event);

/* Fails if a stack of that depth, or the profile, is past its limit. */
MUST_CHECK struct error *import_check_limits(const struct profile *profile, size_t depth);

/* Sets the profile's rate from the time between samples, if that is between 1 µs and 1 s. */
void import_set_period(struct profile *profile, double period_ns);

/* Whether a line is blank or a comment. */
bool line_is_empty(struct span line);

/* Whether its first line matches, not counting comments and a short title. */
bool import_has_first_line(struct span head, char line_end, bool (*matches)(struct span line));

/* The lines of a text that could not be read. All zeros is none. */
struct bad_lines {
    size_t count;
    size_t first_number;
    const char *first_reason;
};

/* Counts a bad line. The first few get a note, in which `reason` follows "it". `reason` must outlive `bad`. */
void bad_lines_add(struct bad_lines *bad, struct profile *profile, size_t number, const char *reason);

/* Adds a note with the total if there were many, or fails if no line was good. */
MUST_CHECK struct error *bad_lines_finish(const struct bad_lines *bad, struct profile *profile, bool has_good_line);

#define IMPORT_FORMATS_HINT \
    "perfspy reads .perfspy files, snapshots, folded stacks, the text of `perf script`, `perf report -g folded` " \
    "and `austin`, Speedscope JSON, Chrome traces, .cpuprofile files and pprof."

/* What a checkout has in place of a file that Git LFS has not fetched. */
#define IMPORT_LFS_MAGIC "version https://git-lfs."
#define IMPORT_LFS_WHAT "a Git LFS pointer, not the file itself"
#define IMPORT_LFS_HINT "Fetch the file with `git lfs pull`."
