/* The words around a flamegraph: its header above, and the profile's notes below. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/analysis/stats.h"
#include "render/flamegraph/flamegraph.h"
#include "render/number.h"
#include "render/xml.h"

#define TITLE_BASELINE 28U
#define COMMAND_BASELINE 48U
#define FACTS_BASELINE 67U
#define LEGEND_BASELINE 88U
#define LEGEND_CHARACTER_WIDTH 7U
#define MAX_COMMAND_CHARACTERS 150
#define NOTE_LINE_HEIGHT 18U
#define NOTE_LINE_BYTES 110
#define EMPTY_HEADING_HEIGHT 40U
#define HEAT_STEPS 3 /* On each side of no change. */
#define HEAT_STEP_WIDTH 16U
#define AXIS_STEPS 4
#define HEAT_SCALE_LEFT 68U
#define AXIS_BASELINE 11U

char *flamegraph_title(const struct flamegraph *graph)
{
    static const char *const roles[] = {
        [LOCK_ROLE_ANY] = "", [LOCK_ROLE_HOLDER] = " of lock holders", [LOCK_ROLE_WAITER] = " of lock waiters"};
    if (graph->options->title)
        return must_strdup(graph->options->title);
    const struct profile *profile = graph->profile;
    bool is_chart = graph->options->flamechart;
    const char *order = graph->options->view.reverse && !is_chart ? ", reversed" : "";
    if (graph->changes)
        return must_format("Differential flamegraph%s", order);
    /* An imported file that does not say what it counts is only assumed to count CPU time. */
    if (profile->backend == STRING_EMPTY && mode_trigger(profile->mode) == TRIGGER_CPU_TIMER)
        return must_format("%s%s", is_chart ? "Flamechart" : "Flamegraph", order);
    return must_format("%s %s%s%s",
                       stats_have_unsampled_time(profile) ? "Span time" : mode_traits(profile->mode)->title,
                       is_chart ? "flamechart" : "flamegraph", roles[profile->lock_role], order);
}

static bool is_in_bytes(const struct flamegraph *graph)
{
    return strcmp(profile_unit(graph->profile), "bytes") == 0;
}

static void write_weight(const struct flamegraph *graph, double weight)
{
    if (is_in_bytes(graph)) {
        fputs(number_of_bytes(weight).text, graph->stream);
        return;
    }
    const char *unit = profile_unit(graph->profile);
    fprintf(graph->stream, "%s ", number_of_weight(weight).text);
    xml_write_text(graph->stream, weight == 1 && strcmp(unit, "samples") == 0 ? "sample" : unit);
}

void flamegraph_write_amount(const struct flamegraph *graph, double amount)
{
    if (!graph->options->flamechart)
        write_weight(graph, amount);
    else if (amount >= NS_PER_S)
        fprintf(graph->stream, "%.2f s", amount / NS_PER_S);
    else
        fprintf(graph->stream, "%.4g ms", amount / NS_PER_MS);
}

static double rounded(double weight)
{
    double steps = weight >= 10 ? 10 : 1000;
    return round(weight * steps) / steps;
}

void flamegraph_write_change(const struct flamegraph *graph, double before, double after)
{
    write_weight(graph, rounded(before));
    fputs(" → ", graph->stream);
    write_weight(graph, rounded(after));
    if (before > 0)
        fprintf(graph->stream, ", %+.1f%%", 100 * (after - before) / before);
}

void flamegraph_write_axis(const struct flamegraph *graph, uint32_t top)
{
    fputs("<g id=\"axis\">\n", graph->stream);
    for (int step = 0; step <= AXIS_STEPS; step++) {
        double share = (double)step / AXIS_STEPS;
        fprintf(graph->stream, "<text x=\"%g%%\" y=\"%u\">",
                FLAMEGRAPH_MARGIN_PERCENT + share * (100 - 2 * FLAMEGRAPH_MARGIN_PERCENT), top + AXIS_BASELINE);
        flamegraph_write_amount(graph, share * graph->boxes.items[0].width);
        fputs("</text>\n", graph->stream);
    }
    fputs("</g>\n", graph->stream);
}

static void write_duration(FILE *stream, uint64_t duration_ns)
{
    uint64_t seconds = duration_ns / NS_PER_S;
    if (seconds >= 120)
        fprintf(stream, "%" PRIu64 " min %" PRIu64 " s", seconds / 60, seconds % 60);
    else if (seconds >= 1)
        fprintf(stream, "%.1f s", (double)duration_ns / NS_PER_S);
    else
        fprintf(stream, "%" PRIu64 " ms", duration_ns / NS_PER_MS);
}

static void write_warning(const struct flamegraph *graph, enum tally tally, const char *word)
{
    uint64_t count = graph->profile->tallies[tally];
    if (count)
        fprintf(graph->stream, " · <tspan class=\"warning\">%s %s</tspan>",
                (is_in_bytes(graph) ? number_of_bytes : number_of_weight)((double)count).text, word);
}

static void write_cut(const struct flamegraph *graph)
{
    if (graph->cut_weight > 0)
        fprintf(graph->stream, " · <tspan class=\"warning\">%.1f%% cut to %u frames</tspan>",
                100 * graph->cut_weight / profile_total_weight(graph->profile), VIEW_CUT_DEPTH);
}

static void write_facts(const struct flamegraph *graph)
{
    const struct profile *profile = graph->profile;
    FILE *stream = graph->stream;
    fprintf(stream, "<text id=\"facts\" y=\"%u\">", FACTS_BASELINE);
    if (profile->duration_ns) {
        write_duration(stream, profile->duration_ns);
        fputs(" · ", stream);
    }
    if (profile->rate_hz && !mode_weighs_bytes(profile->mode))
        fprintf(stream, "%u Hz · ", profile->rate_hz);
    write_weight(graph, profile_total_weight(profile));
    if (profile->backend != STRING_EMPTY) {
        fputs(" · ", stream);
        xml_write_text(stream, profile_string(profile, profile->backend));
    }
    write_warning(graph, TALLY_LOST, "lost");
    write_warning(graph, TALLY_TRUNCATED, "truncated");
    write_warning(graph, TALLY_GUESSED, "guessed");
    write_cut(graph);
    fputs("</text>\n", stream);
}

static void write_change_facts(const struct flamegraph *graph)
{
    fprintf(graph->stream, "<text id=\"facts\" y=\"%u\">", FACTS_BASELINE);
    flamegraph_write_change(graph, graph->changes[VIEW_ROOT].old_total / graph->old_scale,
                            graph->rows ? graph->boxes.items[0].total : 0);
    if (graph->old_scale != 1)
        fprintf(graph->stream, " · old amounts below are multiplied by %.4g", graph->old_scale);
    write_cut(graph);
    fputs(" · widths are the greater of old and new</text>\n", graph->stream);
}

/* Reversed, a frame's total is the self time of the function at the start of its path, when called that way. */
static void write_change_legend(FILE *stream, bool is_reversed)
{
    uint32_t x = HEAT_SCALE_LEFT, top = LEGEND_BASELINE - 10;
    fprintf(stream, "<g id=\"legend\">\n<text x=\"%u\" y=\"%u\" text-anchor=\"end\">%s: less</text>\n", x - 5,
            LEGEND_BASELINE, is_reversed ? "total" : "self");
    for (int step = -HEAT_STEPS; step <= HEAT_STEPS; step++, x += HEAT_STEP_WIDTH)
        fprintf(stream, "<rect x=\"%u\" y=\"%u\" width=\"%u\" height=\"12\" fill=\"#%06x\"/>\n", x, top,
                HEAT_STEP_WIDTH - 1, flamegraph_heat_colour((double)step / HEAT_STEPS));
    fprintf(stream,
            "<text x=\"%u\" y=\"%u\">more</text>\n"
            "<g class=\"outlined\"><rect x=\"%u\" y=\"%u\" width=\"24\" height=\"12\" fill=\"none\"/>"
            "<text x=\"%u\" y=\"%u\">[new] or [gone]: in only one profile</text></g>\n</g>\n",
            x + 4, LEGEND_BASELINE, x + 60, top, x + 90, LEGEND_BASELINE);
}

/* Returns where the next entry goes. */
static uint32_t write_legend_entry(FILE *stream, uint32_t x, struct frame_style style, bool is_inlined)
{
    const char *name = is_inlined ? "inlined" : style.name;
    fprintf(stream,
            "<g%s><rect x=\"%u\" y=\"%u\" width=\"12\" height=\"12\" fill=\"#%06x\"/>"
            "<text x=\"%u\" y=\"%u\">%s</text></g>\n",
            is_inlined ? " class=\"inlined\"" : "", x, LEGEND_BASELINE - 10, flamegraph_colour(style, 128), x + 17,
            LEGEND_BASELINE, name);
    return x + 32 + (uint32_t)strlen(name) * LEGEND_CHARACTER_WIDTH;
}

static void write_legend(const struct flamegraph *graph)
{
    fputs("<g id=\"legend\">\n", graph->stream);
    uint32_t x = 0;
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++) {
        if (graph->has_kind[kind] && kind != FRAME_IMPORTED) /* Its colours tell only names apart. */
            x = write_legend_entry(graph->stream, x, flamegraph_style_of(&(struct view_label){.kind = kind}), false);
    }
    for (enum language language = 0; language < LANGUAGE_COUNT; language++) {
        for (enum code_origin origin = 0; origin < ORIGIN_COUNT; origin++)
            if (graph->has_origin[language][origin])
                x = write_legend_entry(graph->stream, x, language_traits(language)->styles[origin], false);
    }
    for (enum marker marker = MARKER_OTHER + 1; marker < MARKER_COUNT; marker++) {
        if (graph->has_marker[marker])
            x = write_legend_entry(graph->stream, x, flamegraph_style_of(&(struct view_label){.marker = marker}),
                                   false);
    }
    if (graph->has_inlined)
        write_legend_entry(graph->stream, x, flamegraph_style_of(&(struct view_label){.kind = FRAME_PROGRAM}), true);
    fputs("</g>\n", graph->stream);
}

void flamegraph_write_header(const struct flamegraph *graph)
{
    FILE *stream = graph->stream;
    const char *command = profile_string(graph->profile, graph->profile->command);
    fprintf(stream,
            "<g id=\"header\">\n<rect id=\"banner\" width=\"100%%\" height=\"%u\" fill=\"#f6f7f9\"/>\n"
            "<svg x=\"%d%%\" width=\"%d%%\">\n<text id=\"heading\" y=\"%u\">",
            FLAMEGRAPH_HEADER_HEIGHT, FLAMEGRAPH_MARGIN_PERCENT, 100 - 2 * FLAMEGRAPH_MARGIN_PERCENT, TITLE_BASELINE);
    AUTO_FREE char *title = flamegraph_title(graph);
    xml_write_text(stream, title);
    fputs("</text>\n<g><title>", stream);
    xml_write_text(stream, command);
    fprintf(stream, "</title><text id=\"command\" y=\"%u\">", COMMAND_BASELINE);
    xml_write_shortened(stream, command, MAX_COMMAND_CHARACTERS);
    fputs("</text></g>\n", stream);
    if (graph->changes) {
        write_change_facts(graph);
        write_change_legend(stream, graph->options->view.reverse);
    } else {
        write_facts(graph);
        write_legend(graph);
    }
    fputs("</svg>\n</g>\n", stream);
}

/* SVG does not wrap text. A line ends at the last space that fits, or else after its one long word. */
static size_t note_line_length(const char *text)
{
    size_t length = strcspn(text, "\n");
    if (length <= NOTE_LINE_BYTES)
        return length;
    const char *space = memrchr(text, ' ', NOTE_LINE_BYTES);
    return space ? (size_t)(space - text) : strcspn(text, " \n");
}

static const char *note_next_line(const char *text)
{
    text += note_line_length(text);
    return *text ? text + 1 : text;
}

uint32_t flamegraph_notes_height(const struct flamegraph *graph)
{
    uint32_t height = graph->rows ? 0 : EMPTY_HEADING_HEIGHT;
    ARRAY_EACH(note, &graph->profile->notes) {
        for (const char *text = profile_string(graph->profile, *note); *text; text = note_next_line(text))
            height += NOTE_LINE_HEIGHT;
    }
    return height;
}

void flamegraph_write_notes(const struct flamegraph *graph, uint32_t top)
{
    FILE *stream = graph->stream;
    fputs("<g id=\"notes\">\n", stream);
    if (!graph->rows) {
        top += EMPTY_HEADING_HEIGHT;
        fprintf(stream, "<text id=\"empty\" x=\"%d%%\" y=\"%u\">No %s</text>\n", FLAMEGRAPH_MARGIN_PERCENT, top - 8,
                mode_weighs_bytes(graph->profile->mode) ? "bytes" : "samples");
    }
    ARRAY_EACH(note, &graph->profile->notes) {
        for (const char *text = profile_string(graph->profile, *note); *text; text = note_next_line(text)) {
            AUTO_FREE char *line = must_strndup(text, note_line_length(text));
            top += NOTE_LINE_HEIGHT;
            fprintf(stream, "<text x=\"%d%%\" y=\"%u\">", FLAMEGRAPH_MARGIN_PERCENT, top);
            xml_write_text(stream, line);
            fputs("</text>\n", stream);
        }
    }
    fputs("</g>\n", stream);
}
