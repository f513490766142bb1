#include "profile/analysis/spans.h"

#include <sys/param.h>

#include "base/memory.h"

/* A span whose children may still come. */
struct ancestor {
    uint32_t span;
    uint64_t end_ns;
    uint64_t covered_ns; /* Where its last child ended. */
};

typedef ARRAY(struct ancestor) ancestor_stack;

static int compare_spans(const void *left, const void *right, void *spans)
{
    uint32_t a_index = *(const uint32_t *)left, b_index = *(const uint32_t *)right;
    const struct program_span *a = (struct program_span *)spans + a_index, *b = (struct program_span *)spans + b_index;
    return COMPARE(span_track(a), span_track(b))
               ?: COMPARE(a->ts_ns, b->ts_ns)
                      ?: COMPARE(b->duration_ns, a->duration_ns)
                             ?: a->duration_ns ? COMPARE(b_index, a_index) : COMPARE(a_index, b_index);
}

static void place_span(struct span_place *places, ancestor_stack *stack, const struct program_span *span,
                       uint32_t index)
{
    uint64_t end_ns = span_end_ns(span);
    struct span_place *place = &places[index];
    *place = (struct span_place){.self_ns = span->duration_ns, .parent = SPAN_NONE};
    /* An ancestor that this span outlasts is dropped too: whatever else is inside it is inside this later span. */
    while (stack->count && stack->items[stack->count - 1].end_ns < end_ns)
        stack->count--;
    if (stack->count) {
        struct ancestor *parent = &stack->items[stack->count - 1];
        place->parent = parent->span;
        place->depth = (uint32_t)stack->count;
        places[parent->span].self_ns -= end_ns - MIN(end_ns, MAX(span->ts_ns, parent->covered_ns));
        parent->covered_ns = MAX(parent->covered_ns, end_ns);
    }
    if (span->duration_ns)
        ARRAY_PUSH(stack, (struct ancestor){index, end_ns, span->ts_ns});
}

void span_nesting_init(struct span_nesting *nesting, const struct profile *profile)
{
    struct program_span *spans = profile->spans.items;
    size_t count = profile->spans.count;
    uint32_t *order = nesting->order = must_realloc(NULL, count + 1, sizeof *nesting->order);
    nesting->places = must_realloc(NULL, count + 1, sizeof *nesting->places);
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    qsort_r(order, count, sizeof *order, compare_spans, spans);

    AUTO_FREE ancestor_stack stack = {0};
    for (size_t i = 0; i < count; i++) {
        if (i && span_track(&spans[order[i]]) != span_track(&spans[order[i - 1]]))
            stack.count = 0;
        place_span(nesting->places, &stack, &spans[order[i]], order[i]);
    }
}

void span_nesting_deinit(struct span_nesting *nesting)
{
    free(nesting->order);
    free(nesting->places);
}
