#include "kit/outputs.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "kit/capture_file.h"
#include "kit/replay.h"
#include "render/render.h"

/* With a NUL after it. A gzipped format is unpacked, as its packed bytes depend on the version of zlib. */
static char *render(const struct profile *profile, const char *format_name, size_t *size)
{
    struct render_options options = {
        .view = {.by_process = profile->has_process_roots, .by_thread = profile->has_timeline, .by_line = true},
        .min_width_percent = RENDER_DEFAULT_MIN_WIDTH_PERCENT};
    int fd = memfd_create("output", MFD_CLOEXEC);
    FILE *packed = fdopen(dup(fd), "w");
    const struct format *format;
    struct error *error = format_from_name(format_name, &format);
    error = error ?: render_profile(profile, format, &options, packed);
    if (fclose(packed) != 0 || error)
        give_up("cannot write %s: %s", format_name, error ? error->message : "no room");

    lseek(fd, 0, SEEK_SET);
    gzFile file = gzdopen(fd, "rb");
    char *bytes, block[4096];
    FILE *plain = open_memstream(&bytes, size);
    for (int count; (count = gzread(file, block, sizeof block)) > 0;)
        fwrite(block, 1, (size_t)count, plain);
    gzclose(file);
    fclose(plain);
    return bytes;
}

char *outputs_folded(const struct profile *profile)
{
    size_t size;
    return render(profile, "folded", &size);
}

static void save(const char *prefix, const char *name, const char *bytes, size_t size)
{
    AUTO_FREE char *path = must_format("%s.%s", prefix, name);
    FILE *file = fopen(path, "we");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        give_up("cannot write %s", path);
}

/* A release must not change the stored outputs. */
static size_t remove_own_version(char *bytes, size_t size)
{
    static const char *const marks[] = {"perfspy@" PERFSPY_VERSION, "perfspy " PERFSPY_VERSION};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t length = strlen(marks[i]);
        for (char *mark; (mark = memmem(bytes, size, marks[i], length)); size -= length)
            memmove(mark, mark + length, size - length - (size_t)(mark - bytes));
    }
    return size;
}

static void print_digest(FILE *out, const char *name, const char *bytes, size_t size)
{
    fprintf(out, "%s: %zu bytes, CRC %08lx\n", name, size, crc32_z(0, (const Bytef *)bytes, size));
}

static void print_formats(FILE *out, const struct profile *profile, const char *prefix)
{
    static const char *const names[] = {"pprof", "speedscope", "flamegraph", "chrometrace", "perfetto"};
    const size_t count_without_timeline = 3;
    for (size_t i = 0; i < (profile->has_timeline ? COUNT_OF(names) : count_without_timeline); i++) {
        size_t size;
        AUTO_FREE char *bytes = render(profile, names[i], &size);
        if (prefix)
            save(prefix, names[i], bytes, size);
        print_digest(out, names[i], bytes, remove_own_version(bytes, size));
    }
    /* Its bytes depend on the version of SQLite, so it has no digest. */
    if (prefix) {
        size_t size;
        AUTO_FREE char *bytes = render(profile, "perfspy", &size);
        save(prefix, "perfspy", bytes, size);
    }
}

static void print_thread(FILE *out, const struct profile *profile, uint32_t id)
{
    const struct thread *thread = &profile->threads.items[id];
    fprintf(out, "%s (%d)", profile_string(profile, thread->name), thread->tid);
}

static void print_hold(FILE *out, const struct profile *profile, const struct hold *hold)
{
    fprintf(out, "hold of %s at %" PRIu64 " for %" PRIu64 " +- %" PRIu64 " ns%s%s by ",
            profile_lock_name(profile, hold->lock), hold->ts_ns, hold->duration_ns, hold->error_ns,
            hold->began_earlier ? ", begun earlier" : "", hold->is_open ? ", open" : "");
    print_thread(out, profile, hold->thread);
    for (uint32_t stack = hold->stack; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller)
        fprintf(out, " < %s",
                profile_string(profile, profile_frame(profile, profile->stacks.items[stack].frame)->name));
    for (uint32_t i = 0; i < hold->waiter_count; i++) {
        const struct waiter *waiter = &profile->waiters.items[hold->first_waiter + i];
        fputs("\n  waiter ", out);
        print_thread(out, profile, waiter->thread);
        fprintf(out, " %" PRIu64 " ns%s", waiter->waited_ns, hold->successor == waiter->thread + 1 ? ", next" : "");
    }
    fputc('\n', out);
}

static void print_locks(FILE *out, const struct profile *profile)
{
    for (size_t i = LOCK_NONE + 1; i < profile->locks.count; i++) {
        const struct profile_lock *lock = &profile->locks.items[i];
        fprintf(out, "lock %s of %d%s%s: watched %" PRIu64 ", held %" PRIu64 ", waited %" PRIu64 " ns\n",
                profile_lock_name(profile, i), lock->pid, lock->is_watched ? "" : ", unwatched",
                lock->is_unsure ? ", unsure" : "", lock->watched_ns, lock->held_ns, lock->waited_ns);
    }
    ARRAY_EACH(hold, &profile->holds) {
        print_hold(out, profile, hold);
    }
    ARRAY_EACH(hold, &profile->open_holds) {
        print_hold(out, profile, hold);
    }
}

char *outputs_of_profile(const struct profile *profile, const char *prefix)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "%.0f %s in %" PRIu64 " ns, of which the target used %" PRIu64 " of CPU time\n",
            profile_total_weight(profile), profile_unit(profile), profile->duration_ns, profile->target_cpu_ns);
    fprintf(out, "growth: %" PRId64 " net, %" PRId64 " at the peak\ntallies:", profile->net_growth_bytes,
            profile->peak_growth_bytes);
    for (int i = 0; i < TALLY_COUNT; i++)
        if (profile->tallies[i])
            fprintf(out, " %s %" PRIu64, tally_key(i), profile->tallies[i]);
    fputc('\n', out);
    ARRAY_EACH(note, &profile->notes) {
        fprintf(out, "note: %s\n", profile_string(profile, *note));
    }
    if (profile->has_wakes)
        fprintf(out, "wakes: %zu\n", profile->wakes.count);
    print_locks(out, profile);
    print_formats(out, profile, prefix);
    AUTO_FREE char *folded = outputs_folded(profile);
    fputs(folded, out);
    fclose(out);
    return text;
}

char *outputs_of_capture(const char *path, const char *prefix)
{
    static const char *const styles[] = {
        [REPLAY_TIMELINE] = "timeline", [REPLAY_MERGED] = "merged", [REPLAY_SEGMENTS] = "segments"};
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    /* No command lists holds in segments. */
    json_t *lines = capture_file_load(path);
    bool lists_holds = number_at(json_object_get(json_array_get(lines, 0), "locks"), "lists_holds");
    json_decref(lines);
    for (enum replay_style style = 0; style < (lists_holds ? REPLAY_SEGMENTS : COUNT_OF(styles)); style++) {
        CLEANUP(replay_deinit) struct replay replay;
        replay_run(&replay, path, style);
        fprintf(out, "== %s, from %zu events\n", styles[style], replay.event_count);
        for (size_t i = 0; i < replay.profiles.count; i++) {
            AUTO_FREE char *own_prefix = prefix ? must_format("%s.%s-%zu", prefix, styles[style], i) : NULL;
            AUTO_FREE char *part = outputs_of_profile(&replay.profiles.items[i], own_prefix);
            if (own_prefix)
                save(own_prefix, "txt", part, strlen(part));
            if (style == REPLAY_SEGMENTS)
                print_digest(out, "segment", part, strlen(part));
            else
                fputs(part, out);
        }
    }
    fclose(out);
    return text;
}
