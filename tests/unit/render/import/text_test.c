/* Folded stacks, and the encodings, compression and limits that all text inputs share. */
#include <zlib.h>

#include "base/memory.h"
#include "imported.h"
#include "render/import/readers.h"
#include "support/process.h"
#include "support/scratch.h"

#define CLEAN "a;b 3\na;c 4\n"

static const char *repeat(const char *text, size_t count, const char *ending)
{
    char *all = scratch_own(must_alloc(strlen(text) * count + strlen(ending) + 1)), *end = all;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, text);
    stpcpy(end, ending);
    return all;
}

static const char *gzipped(const char *text, size_t *size)
{
    const char *path = scratch_path("zipped");
    gzFile file = gzopen(path, "w");
    cr_assert(gzputs(file, text) > 0 && gzclose(file) == Z_OK);
    char *bytes = scratch_own(must_alloc(1 << 16));
    FILE *stream = fopen(path, "re");
    *size = fread(bytes, 1, 1 << 16, stream);
    fclose(stream);
    return bytes;
}

Test(folded_input, untidy_files_read_as_clean_ones)
{
    const char *const *texts =
        ARGV("a;b 3\r\na;c 4\r\n", "a;b 3\ra;c 4\r", "\357\273\277a;b 3\n\357\273\277a;c 4",
             "# rate: 100\n\na;b\t3 \n  \n// part 2\n  a;c   4.0\n", "a;c 1.5\na;b 3\nz 0\na;c 25e-1\n");
    for (; *texts; texts++) {
        struct imported imported = read_text(*texts);
        cr_assert_str_eq(imported.folded, CLEAN);
        cr_assert_str_empty(imported.notes);
    }
}

Test(folded_input, names_and_fractions_come_out_as_they_went_in)
{
    const char *text =
        "#private;f(int, char) const;worker 12 0.25\n[unknown];read_[k] 2\n_[k];a 1\n_[k];ab 1\n{main} 7\n";
    cr_assert_str_eq(read_text(text).folded, text);
    cr_assert_str_eq(read_text("caf\xe9 1\n").folded, "caf\\xe9 1\n");
    cr_assert_eq(try_bytes("a\0b 1\nc 2\n", 10).total, 2);
}

Test(folded_input, utf16_is_read_in_either_order_with_a_mark_and_named_without_one)
{
    /* Long enough that surrogate pairs fall across reads. */
    static const uint16_t line[] = {'a', ';', 0xd83d, 0xdd25, ' ', '1', '\n'};
    const size_t count = 150000 * COUNT_OF(line), size = 2 * (count + 1);
    AUTO_FREE uint16_t *units = must_alloc(size);
    for (int is_swapped = 0; is_swapped < 2; is_swapped++) {
        for (size_t i = 0; i <= count; i++) {
            uint16_t unit = i ? line[(i - 1) % COUNT_OF(line)] : 0xfeff;
            units[i] = is_swapped ? __builtin_bswap16(unit) : unit;
        }
        cr_assert_str_eq(try_bytes(units, size).folded, "a;🔥 150000\n");
        assert_has(try_bytes(units + 1, 10 * sizeof line).error, "UTF-16 without a byte order mark");
    }
    assert_has(try_bytes(units, 4 * sizeof *units).error, "its UTF-16 cannot be converted");
}

Test(folded_input, bad_lines_are_reported_by_number_and_then_counted)
{
    struct imported imported =
        read_text(scratch_format("A title\n" CLEAN "a -1\na 1e99\n%s", repeat("a nan\n", 20, "")));
    cr_assert_str_eq(imported.folded, CLEAN);
    assert_has(imported.notes, "line 1: it does not end in");
    assert_has(imported.notes, "line 4: it has a negative count");
    assert_has(imported.notes, "line 5: it has a count that is too large");
    assert_has(imported.notes, "23 in all");
}

Test(folded_input, two_counts_are_refused_unless_the_first_must_be_part_of_a_name)
{
    assert_refused("main;a 10 20\nmain;b 30 5\n", "two counts");
    cr_assert_eq(read_text("main;task 1 20\nmain;task 2 5\n").total, 25);
    cr_assert_eq(read_text("main;a 10\t20\nmain;b 30\t5\n").total, 25);
}

Test(folded_input, counts_that_are_lined_up_are_not_taken_for_addresses)
{
    cr_assert_str_eq(read_text("a;b                      3\na;c                      4\n").folded, CLEAN);
    cr_assert_str_eq(read_text("main                     3\n").folded, "main 3\n");
}

Test(any_input, what_is_no_profile_is_refused_with_the_cause)
{
    assert_refused("\nDear reader,\n", "no line of it can be read: line 2");
    assert_refused("```json\n{\"weights\": [\n 5\n]}", "before the JSON at line 2");
    assert_refused("// saved\n{\"nodes\":[],\"samples\":[]}", "before the JSON at line 2");
    assert_refused("PERFILE2", "perf's binary data");
    assert_refused("{\"a\": 1}", "not Speedscope's");
    assert_has(try_file(scratch_path("absent")).error, "No such file");
    assert_has(try_file(scratch_path("")).error, "Is a directory");
}

Test(any_input, limits_are_exact_and_named)
{
    cr_assert_eq(read_text(repeat("f;", IMPORT_MAX_DEPTH - 1, "f 1\n")).total, 1);
    assert_refused(repeat("f;", IMPORT_MAX_DEPTH, "f 1\n"), "line 1: a stack is deeper than 100000");
    assert_refused(repeat(repeat("x", 1024, ""), INPUT_MAX_LINE_MB << 10, " 1\n"), "line 1 is longer than 16 MB");
    assert_refused(scratch_format("{\"a\":%s", repeat("[", 100000, "")), "depth");
}

Test(any_input, gzip_is_read_to_its_end_or_refused)
{
    size_t size;
    const char *bytes = gzipped(CLEAN, &size);
    AUTO_FREE char *twice = must_alloc(2 * size);
    memcpy(mempcpy(twice, bytes, size), bytes, size);
    cr_assert_str_eq(try_bytes(twice, 2 * size).folded, "a;b 6\na;c 8\n");
    assert_has(try_bytes(bytes, size - 1).error, "cut short");
    twice[size - 6] ^= 1;
    assert_has(try_bytes(twice, size).error, "damaged");
}

Test(any_input, bytes_after_the_last_gzip_member_are_refused)
{
    size_t size;
    const char *bytes = gzipped(CLEAN, &size);
    AUTO_FREE char *joined = must_alloc(size + sizeof CLEAN);
    memcpy(mempcpy(joined, bytes, size), CLEAN, sizeof CLEAN);
    assert_has(try_bytes(joined, size + strlen(CLEAN)).error, "damaged");
    assert_has(try_bytes(joined, size + 1).error, "cut short");
}

Test(any_input, a_gzip_bomb_is_refused)
{
    size_t size, copies = 200;
    const char *bytes = gzipped(scratch_format("# %s", repeat("x", 1 << 20, "\n")), &size);
    AUTO_FREE char *bomb = must_alloc(copies * size);
    for (size_t i = 0; i < copies; i++)
        memcpy(bomb + i * size, bytes, size);
    assert_has(try_bytes(bomb, copies * size).error, "times its size");
}

Test(any_input, a_gzip_bomb_is_refused_from_a_pipe_too)
{
    size_t size;
    gzipped(scratch_format("# %s", repeat(repeat("x", 1024, ""), 8 << 10, "\n")), &size);
    const char *path = scratch_path("zipped");
    /* NOLINTNEXTLINE(cert-env33-c) */
    FILE *pipe = popen(scratch_format("for i in $(seq 20); do cat '%s'; done", path), "re");
    assert_has(try_file(scratch_format("/dev/fd/%d", fileno(pipe))).error, "times its size");
    pclose(pipe);
}

Test(any_input, a_dash_is_stdin)
{
    size_t size;
    const char *bytes = gzipped(CLEAN, &size);
    cr_assert_not_null(freopen(write_bytes(bytes, size), "r", stdin));
    cr_assert_str_eq(read_file("-").folded, CLEAN);
}
