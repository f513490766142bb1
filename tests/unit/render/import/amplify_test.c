/* Small files that stand for huge profiles. */
#include <string.h>

#include "base/memory.h"
#include "imported.h"
#include "render/import/readers.h"
#include "support/scratch.h"

struct bytes {
    char *data;
    size_t size;
};

static void put(struct bytes *bytes, const void *data, size_t size, size_t copies)
{
    char *all = scratch_own(must_zalloc(bytes->size + size * copies + 1));
    if (bytes->size)
        memcpy(all, bytes->data, bytes->size);
    for (size_t i = 0; i < copies; i++)
        memcpy(all + bytes->size + i * size, data, size);
    *bytes = (struct bytes){all, bytes->size + size * copies};
}

static struct bytes copies_of(const char *text, size_t copies)
{
    struct bytes bytes = {0};
    put(&bytes, text, strlen(text), copies);
    return bytes;
}

/* A protobuf field whose length takes four bytes. */
static void put_field(struct bytes *bytes, int number, struct bytes value, size_t copies)
{
    uint8_t head[] = {(uint8_t)(number << 3 | 2), (uint8_t)(value.size | 0x80), (uint8_t)(value.size >> 7 | 0x80),
                      (uint8_t)(value.size >> 14 | 0x80), (uint8_t)(value.size >> 21)};
    struct bytes field = {0};
    put(&field, head, sizeof head, 1);
    put(&field, value.data, value.size, 1);
    put(bytes, field.data, field.size, copies);
}

/* Every sample is at one location, where a function is inlined into itself. */
static struct imported try_pprof(const char *name, size_t depth, size_t sample_count)
{
    enum {
        SAMPLE_TYPE = 1,
        SAMPLE = 2,
        LOCATION = 4,
        LOCATION_LINE = 4,
        FUNCTION = 5,
        STRING = 6
    };
    struct bytes file = {0}, location = copies_of("\x08\x01", 1);
    put_field(&file, SAMPLE_TYPE, copies_of("\x08\x01\x10\x01", 1), 1);
    put_field(&file, FUNCTION, copies_of("\x08\x01\x10\x02", 1), 1);
    put_field(&file, STRING, copies_of("", 1), 1);
    put_field(&file, STRING, copies_of("calls", 1), 1);
    put_field(&file, STRING, copies_of(name, 1), 1);
    put_field(&location, LOCATION_LINE, copies_of("\x08\x01", 1), depth);
    put_field(&file, LOCATION, location, 1);
    put_field(&file, SAMPLE, copies_of("\x08\x01\x10\x01", 1), sample_count);
    return try_bytes(file.data, file.size);
}

Test(amplify, a_pprof_location_is_not_expanded_without_end)
{
    cr_assert_str_eq(try_pprof("f_[k]", 3, 2).folded, "f_[k];f_[k];f_[k] 2\n");
    assert_has(try_pprof("f", IMPORT_MAX_DEPTH, 10001).error, "over 1000 million frames");
}

/* A list of that many copies of the pattern. In each, # is its number, from 1, and ^ is the number before. */
static const char *numbered(const char *pattern, int count)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (int i = 1; i <= count; i++) {
        for (const char *next = pattern; *next; next++) {
            if (*next == '#' || *next == '^')
                fprintf(out, "%d", i - (*next == '^'));
            else
                fputc(*next, out);
        }
        fputs(i < count ? "," : "", out);
    }
    fclose(out);
    return scratch_own(text);
}

Test(amplify, a_chrome_stack_is_as_deep_as_all_its_frames)
{
    const char *samples = "{\"ph\":\"P\",\"ts\":1,\"sf\":60000},{\"ph\":\"P\",\"ts\":2,\"sf\":100001}";
    assert_refused(scratch_format("{\"traceEvents\":[%s],\"stackFrames\":{%s}}", samples,
                                  numbered("\"#\":{\"parent\":^}", 100001)),
                   "deeper than 100000");
}

Test(amplify, a_long_counter_name_is_not_copied_for_each_of_many_series)
{
    const char *name = copies_of("n", 1025).data;
    for (int count = 100; count <= 101; count++) {
        struct imported imported = read_text(
            scratch_format("[{\"ph\":\"X\",\"ts\":1,\"dur\":1},{\"ph\":\"C\",\"ts\":1,\"name\":\"%s\",\"args\":{%s}}]",
                           name, numbered("\"#\":1", count)));
        cr_assert_eq(strstr(imported.notes, "Left out counters") != NULL, count > 100, "%s", imported.notes);
    }
}
