#include "cmd/session/progress.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "render/number.h"

#define REDRAW_INTERVAL_NS (200 * NS_PER_MS)
#define ERASE_TO_END "\033[K"

enum {
    DEFAULT_COLUMNS = 80
};

void progress_init(struct progress *progress, bool is_wanted)
{
    const char *terminal = getenv("TERM");
    bool is_dumb = terminal && strcmp(terminal, "dumb") == 0;
    *progress = (struct progress){.is_enabled = is_wanted && !is_dumb && isatty(STDERR_FILENO)};
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

/* A line that wrapped could not be redrawn. */
static int usable_columns(void)
{
    struct winsize size;
    return (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_COLUMNS) - 1;
}

/* A timeline only grows, and can be too long to add up at every redraw. */
static double count_samples(struct progress *progress, const struct profile *profile)
{
    if (mode_is_of_heap(profile->mode))
        return profile->mode == MODE_HEAP        ? profile->heap.live_bytes
               : profile->mode == MODE_HEAP_PEAK ? profile->heap.peak_bytes
                                                 : profile->heap.allocated_bytes;
    if (!profile->has_timeline)
        return profile_total_weight(profile);
    while (progress->counted < profile->samples.count)
        progress->weight += profile->samples.items[progress->counted++].weight;
    return progress->weight;
}

void progress_update(struct progress *progress, const struct profile *profile, uint64_t duration_ns)
{
    uint64_t now_ns = clock_now_ns();
    if (!progress->is_enabled || now_ns < progress->next_draw_ns)
        return;
    progress->next_draw_ns = now_ns + REDRAW_INTERVAL_NS;
    if (is_in_background())
        return;
    uint64_t lost = profile->tallies[TALLY_LOST];
    AUTO_FREE char *limit = duration_ns ? must_format(" of %g", (double)duration_ns / NS_PER_S) : NULL;
    const struct mode_traits *mode = mode_traits(profile->mode);
    struct number_text (*spell)(double) = mode->weighs_bytes ? number_of_bytes : number_of_weight;
    AUTO_FREE char *losses = lost ? must_format(", %s lost", spell((double)lost).text) : NULL;
    AUTO_FREE char *line = must_format(
        "  %.1f%s s, %s %s%s. Ctrl-C stops and saves.", (double)(now_ns - profile->start_ns) / NS_PER_S,
        limit ? limit : "", spell(count_samples(progress, profile)).text, mode->weight_noun, losses ? losses : "");
    fprintf(stderr, "\r%.*s" ERASE_TO_END, usable_columns(), line);
    progress->is_drawn = true;
}

void progress_erase(struct progress *progress)
{
    if (TAKE_VALUE(progress->is_drawn, false))
        fputs("\r" ERASE_TO_END, stderr);
}
