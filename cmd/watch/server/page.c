/* Fills the {{slots}} of page.html. Every name goes through xml_write_text(). */
#include "cmd/watch/server/page.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "profile/names/frame_names.h"
#include "render/xml.h"

enum {
    MAX_ROWS = 25,
    MAX_NAME_CHARACTERS = 200
};

extern const char page_markup[], page_style[], page_script[];

struct page {
    const struct exchange *exchange;
    const struct service *service;
    struct live_status status;
    struct profile profile;
    struct frame_names names;
    uint64_t now_ns;
};

struct row {
    uint64_t duration_ns; /* First, to sort by. */
    const void *item;
};

typedef ARRAY(struct row) row_list;

static void write_name(const struct page *page, FILE *stream, uint32_t name)
{
    xml_write_shortened(stream, profile_string(&page->profile, name), MAX_NAME_CHARACTERS);
}

/* The cells that a hold and a span have in common. */
static void begin_row(const struct page *page, FILE *stream, uint64_t ts_ns, uint64_t duration_ns, bool is_cut,
                      uint32_t name, uint32_t thread)
{
    fprintf(stream, "<tr><td class=\"number\">%s%.1f ms<td class=\"number\">%.1f s ago<td>", is_cut ? "&ge; " : "",
            (double)duration_ns / NS_PER_MS, ((double)page->now_ns - (double)ts_ns) / NS_PER_S);
    write_name(page, stream, name);
    fputs("<td>", stream);
    write_name(page, stream, page->profile.threads.items[thread].name);
    fprintf(stream, " <span class=\"faint\">%d</span>", page->profile.threads.items[thread].tid);
}

static void write_stack(const struct page *page, FILE *stream, uint32_t leaf)
{
    const struct profile *profile = &page->profile;
    if (leaf == STACK_EMPTY) {
        fputs(FRAME_NAME_UNKNOWN, stream);
        return;
    }
    fputs("<details><summary>", stream);
    for (uint32_t stack = leaf; stack != STACK_EMPTY; stack = profile->stacks.items[stack].caller) {
        AUTO_FREE char *text =
            frame_names_text(&page->names, profile->stacks.items[stack].frame, &page->service->render->view);
        xml_write_shortened(stream, text, MAX_NAME_CHARACTERS);
        fputs(stack == leaf ? "</summary>" : "<br>", stream);
    }
    fputs("</details>", stream);
}

static void write_hold(const struct page *page, FILE *stream, const void *item)
{
    const struct hold *hold = item;
    begin_row(page, stream, hold->ts_ns, hold->duration_ns, hold->began_earlier || hold->is_open,
              page->profile.locks.items[hold->lock].name, hold->thread);
    fprintf(stream, "<td class=\"number\">%" PRIu32 "<td class=\"stack\">", hold->waiter_count);
    write_stack(page, stream, hold->stack);
}

static void write_span(const struct page *page, FILE *stream, const void *item)
{
    const struct program_span *span = item;
    begin_row(page, stream, span->ts_ns, span->duration_ns, span->is_open, span->label.name, span->thread);
}

/* The longest first. Frees the rows. */
static void write_table(const struct page *page, FILE *stream, row_list rows, const char *headings,
                        void (*write_row)(const struct page *, FILE *, const void *))
{
    double threshold_ms = (double)page->service->recording->locks.threshold_ns / NS_PER_MS;
    fprintf(stream, "<p>%zu of %g ms or more", rows.count, threshold_ms);
    if (rows.count > MAX_ROWS)
        fprintf(stream, ", of which these are the longest %d", MAX_ROWS);
    fputs(".</p>\n", stream);
    if (!rows.count)
        return;
    ARRAY_SORT(&rows, array_compare_keys);
    fprintf(stream, "<table><thead><tr><th class=\"number\">Lasted<th class=\"number\">Began%s<tbody>\n", headings);
    for (size_t i = 1; i <= rows.count && i <= MAX_ROWS; i++) {
        write_row(page, stream, rows.items[rows.count - i].item);
        fputc('\n', stream);
    }
    fputs("</table>", stream);
    free(rows.items);
}

static void write_holds(const struct page *page, FILE *stream)
{
    if (!page->profile.holds.count && !ARRAY_ANY(lock, &page->profile.locks, lock->is_watched)) {
        fputs("<p>No lock was watched. Run with --gil, --lock-held or --track-lock.</p>", stream);
        return;
    }
    row_list rows = {0};
    ARRAY_EACH(hold, &page->profile.holds) {
        ARRAY_PUSH(&rows, (struct row){hold->duration_ns, hold});
    }
    write_table(page, stream, rows, "<th>Lock<th>Thread<th class=\"number\">Waiters<th>In", write_hold);
}

static void write_spans(const struct page *page, FILE *stream)
{
    row_list rows = {0};
    ARRAY_EACH(span, &page->profile.spans) {
        if (!span->is_instant && span->duration_ns >= page->service->recording->locks.threshold_ns)
            ARRAY_PUSH(&rows, (struct row){span->duration_ns, span});
    }
    write_table(page, stream, rows, "<th>Span<th>Thread", write_span);
}

static void write_program(const struct page *page, FILE *stream)
{
    xml_write_text(stream, *page->status.program ? page->status.program : "no target yet");
}

static void write_state(const struct page *page, FILE *stream)
{
    fputs(live_state_name(page->status.state), stream);
}

static void write_facts(const struct page *page, FILE *stream)
{
    const struct profile *profile = &page->profile;
    if (page->status.pid)
        fprintf(stream, "pid %d, ", page->status.pid);
    fprintf(stream, "%.0f %s in %.1f s, %" PRIu64 " lost", profile_total_weight(profile), profile_tally_unit(profile),
            (double)profile->duration_ns / NS_PER_S, profile->tallies[TALLY_LOST]);
    if (profile->lost_events)
        fprintf(stream, ", %" PRIu64 " events lost", profile->lost_events);
}

/* A browser repeats a password by itself, but not a token that came in the URL. */
static void write_token(const struct page *page, FILE *stream)
{
    const char *token = request_parameter(&page->exchange->request, "token");
    fputs(token ? "token=" : "", stream);
    for (; token && *token; token++)
        fprintf(stream, isalnum((unsigned char)*token) ? "%c" : "%%%02X", (unsigned char)*token);
}

static const struct {
    const char *mark;
    void (*write)(const struct page *page, FILE *stream);
} slots[] = {
    {"{{program}}", write_program}, {"{{state}}", write_state}, {"{{facts}}", write_facts},
    {"{{token}}", write_token},     {"{{holds}}", write_holds}, {"{{spans}}", write_spans},
};

static struct error *write_page(FILE *stream, void *context)
{
    const char *rest = page_markup;
    for (const char *mark; (mark = strstr(rest, "{{"));) {
        fwrite(rest, 1, (size_t)(mark - rest), stream);
        size_t i = 0;
        while (i < COUNT_OF(slots) && !text_starts_with(mark, slots[i].mark))
            i++;
        if (i == COUNT_OF(slots))
            return error_new("the page has an unknown slot: %.20s", mark);
        slots[i].write(context, stream);
        rest = mark + strlen(slots[i].mark);
    }
    fputs(rest, stream);
    return NULL;
}

void page_answer(struct exchange *exchange)
{
    const struct service *service = exchange->service;
    struct page page = {.exchange = exchange, .service = service, .status = live_status(service->live)};
    routes_extract(exchange, true, &page.profile);
    frame_names_init(&page.names, &page.profile);
    page.now_ns = clock_now_ns();
    reply_with_stream(&exchange->reply, "text/html; charset=utf-8", write_page, &page);
    exchange->reply.allowances =
        "script-src 'self'; style-src 'self'; connect-src 'self'; frame-src 'self'; img-src data:; ";
    frame_names_deinit(&page.names);
    profile_deinit(&page.profile);
}

void page_answer_style(struct exchange *exchange)
{
    reply_with_text(&exchange->reply, "text/css; charset=utf-8", must_strdup(page_style));
}

void page_answer_script(struct exchange *exchange)
{
    reply_with_text(&exchange->reply, "text/javascript; charset=utf-8", must_strdup(page_script));
}
