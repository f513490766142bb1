#include "profile/analysis/view_labels.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/names/frame_names.h"
#include "profile/names/identity.h"

/* A label that has no index yet, and where to store the one that sorting gives it. */
struct request {
    struct view_label label; /* First, so that requests sort as labels do. */
    uint32_t *index;
};

struct labeller {
    const struct profile *profile;
    const struct view_options *options;
    struct view *view;
    struct frame_names names;
    ARRAY(struct request) requests;
    const char **printable_strings; /* By the profile's string id; NULL until needed. */
};

/* Moves `text` into the view's strings. */
static const char *keep(struct labeller *labeller, char *text)
{
    const char *kept = interner_keep(&labeller->view->strings, text);
    free(text);
    return kept;
}

static const char *printable_string(struct labeller *labeller, uint32_t id)
{
    if (!labeller->printable_strings[id])
        labeller->printable_strings[id] = keep(labeller, text_printable(profile_string(labeller->profile, id)));
    return labeller->printable_strings[id];
}

static struct view_label frame_label(struct labeller *labeller, uint32_t id)
{
    const struct frame *frame = profile_frame(labeller->profile, id);
    const char *text = keep(labeller, frame_names_text(&labeller->names, id, labeller->options));
    bool is_bare = frame->file == STRING_EMPTY && frame->module == STRING_EMPTY;
    return (struct view_label){
        .text = text,
        .function = is_bare ? text : keep(labeller, frame_names_function(&labeller->names, id)),
        .name = is_bare ? text : printable_string(labeller, frame->name),
        .module = printable_string(labeller, frame->module),
        .file = printable_string(labeller, frame->file),
        .line = frame_shown_line(frame, labeller->options) ?: frame->function_line,
        .function_line = frame->function_line,
        .frame = id + 1,
        .kind = frame->kind,
        .language = frame->language,
        .marker = identity_is_collector(labeller->profile, frame) ? MARKER_COLLECTOR : MARKER_OTHER,
        .is_inlined = frame->is_inlined,
    };
}

static void request_marker(struct labeller *labeller, enum marker marker, const char *text, uint32_t *index)
{
    struct request request = {.label = {.text = keep(labeller, text_printable(text)),
                                        .module = "",
                                        .file = "",
                                        .kind = FRAME_MARKER,
                                        .marker = marker}};
    request.label.function = request.label.name = request.label.text;
    request.index = index;
    ARRAY_PUSH(&labeller->requests, request);
}

/* Requests the frames that go before each stack of `thread`, outermost first, and returns how many there are. */
static uint32_t request_roots(struct labeller *labeller, const struct thread *thread, uint32_t *roots)
{
    const struct profile *profile = labeller->profile;
    uint32_t count = 0;
    if (labeller->options->omits_thread_roots)
        return 0;
    const struct view_options *options = labeller->options;
    bool is_merged = view_merges_programs(profile, options);
    if (is_merged || options->by_process || options->splits_programs || profile->has_process_roots) {
        const char *name = profile_string(profile, thread->process_name);
        AUTO_FREE char *text =
            is_merged ? must_format("[program %s]", name) : must_format("[process %s (%d)]", name, thread->pid);
        request_marker(labeller, MARKER_OTHER, text, &roots[count++]);
    }
    if (options->by_thread) {
        const char *name = profile_string(profile, thread->name);
        AUTO_FREE char *text =
            is_merged ? must_format("[thread %s]", name) : must_format("[thread %s (%d)]", name, thread->tid);
        request_marker(labeller, MARKER_OTHER, text, &roots[count++]);
    }
    return count;
}

static void request_used_labels(struct labeller *labeller, struct labelling *labelling)
{
    const struct profile *profile = labeller->profile;
    AUTO_FREE bool *stack_is_used = must_zalloc(profile->stacks.count);
    AUTO_FREE bool *frame_is_used = must_zalloc(interner_count(&profile->frames) + 1);
    AUTO_FREE bool *thread_is_used = must_zalloc(profile->threads.count + 1);
    ARRAY_EACH(sample, &profile->samples) {
        stack_is_used[sample->stack] = thread_is_used[sample->thread] = true;
    }
    if (stack_is_used[STACK_EMPTY])
        request_marker(labeller, MARKER_OTHER, FRAME_NAME_UNKNOWN, &labelling->of_empty_stack);
    for (size_t stack = profile->stacks.count - 1; stack != STACK_EMPTY; stack--) {
        const struct stack_node *node = &profile->stacks.items[stack];
        if (stack_is_used[stack])
            stack_is_used[node->caller] = frame_is_used[node->frame] = true;
    }
    for (uint32_t frame = 0; frame < interner_count(&profile->frames); frame++) {
        if (!frame_is_used[frame])
            continue;
        struct view_label label = frame_label(labeller, frame);
        ARRAY_PUSH(&labeller->requests, (struct request){label, &labelling->of_frame[frame]});
    }
    for (size_t i = 0; i < profile->threads.count; i++) {
        if (thread_is_used[i])
            labelling->thread_roots = request_roots(labeller, &profile->threads.items[i], labelling->of_thread[i]);
    }
}

char *state_leaf_text(const struct profile *profile, size_t leaf)
{
    return leaf < THREAD_STATE_COUNT
               ? must_format("[%s]", thread_state_name(leaf))
               : must_format("[waiting for %s]", profile_lock_name(profile, leaf - THREAD_STATE_COUNT));
}

static void request_locks_and_states(struct labeller *labeller, struct labelling *labelling)
{
    static const enum marker markers[THREAD_STATE_COUNT] = {
        [THREAD_RUNNABLE] = MARKER_RUNNABLE,
        [THREAD_SLEEPING] = MARKER_SLEEPING,
        [THREAD_DISK] = MARKER_DISK,
        [THREAD_STOPPED] = MARKER_STOPPED,
    };
    const struct profile *profile = labeller->profile;
    AUTO_FREE bool *lock_is_used = must_zalloc(profile->locks.count);
    AUTO_FREE bool *leaf_is_used = must_zalloc(THREAD_STATE_COUNT + profile->locks.count);
    ARRAY_EACH(sample, &profile->samples) {
        size_t leaf = state_leaf_of(profile, sample);
        if (has_state_leaf(profile, sample) && !TAKE_VALUE(leaf_is_used[leaf], true)) {
            AUTO_FREE char *text = state_leaf_text(profile, leaf);
            enum marker marker = leaf < THREAD_STATE_COUNT ? markers[sample->state] : MARKER_WAITING;
            request_marker(labeller, marker, text, &labelling->of_state_leaf[leaf]);
        }
        if (labelling->of_lock && !TAKE_VALUE(lock_is_used[sample->lock], true)) {
            AUTO_FREE char *text = must_format("[lock %s]", profile_lock_name(profile, sample->lock));
            request_marker(labeller, MARKER_LOCK, text, &labelling->of_lock[sample->lock]);
        }
    }
}

/* Among equal texts the most telling label comes first, because that is the one that a merged node shows. */
static int compare_labels(const void *first, const void *second)
{
    const struct view_label *a = first, *b = second;
    int order = strcmp(a->text, b->text);
    order = order ?: COMPARE(a->is_inlined, b->is_inlined);
    order = order ?: COMPARE(!*a->file, !*b->file);
    order = order ?: COMPARE(a->kind, b->kind);
    order = order ?: COMPARE(a->language, b->language);
    order = order ?: COMPARE(a->marker, b->marker);
    order = order ?: strcmp(a->file, b->file);
    order = order ?: COMPARE(a->line, b->line);
    order = order ?: COMPARE(a->function_line, b->function_line);
    order = order ?: strcmp(a->function, b->function);
    return order ?: strcmp(a->module, b->module);
}

static void number_labels(struct labeller *labeller)
{
    struct view *view = labeller->view;
    ARRAY_SORT(&labeller->requests, compare_labels);
    const struct view_label *previous = NULL;
    ARRAY_EACH(request, &labeller->requests) {
        struct view_label *label = &request->label;
        if (!previous || compare_labels(previous, label) != 0) {
            bool has_same_text = previous && strcmp(previous->text, label->text) == 0;
            label->first = has_same_text ? previous->first : (uint32_t)view->labels.count;
            ARRAY_PUSH(&view->labels, *label);
            previous = label;
        }
        *request->index = (uint32_t)view->labels.count - 1;
    }
}

void labelling_init(struct labelling *labelling, struct view *view, const struct profile *profile,
                    const struct view_options *options)
{
    *labelling = (struct labelling){
        .of_frame = must_zalloc((interner_count(&profile->frames) + 1) * sizeof *labelling->of_frame),
        .of_thread = must_zalloc((profile->threads.count + 1) * sizeof *labelling->of_thread),
        .of_state_leaf = must_zalloc((THREAD_STATE_COUNT + profile->locks.count) * sizeof *labelling->of_state_leaf),
    };
    if (profile->lock_role != LOCK_ROLE_ANY)
        labelling->of_lock = must_zalloc(profile->locks.count * sizeof *labelling->of_lock);
    struct labeller labeller = {
        .profile = profile,
        .options = options,
        .view = view,
        .printable_strings = must_zalloc(interner_count(&profile->strings) * sizeof(const char *)),
    };
    frame_names_init(&labeller.names, profile);
    request_used_labels(&labeller, labelling);
    frame_names_deinit(&labeller.names);
    request_locks_and_states(&labeller, labelling);
    if (view->cut_weight > 0)
        request_marker(&labeller, MARKER_OTHER, FRAME_NAME_TRUNCATED, &view->cut_label);
    number_labels(&labeller);
    view->added_roots = labelling->thread_roots + (labelling->of_lock != NULL);
    free(labeller.requests.items);
    free(labeller.printable_strings);
}

void labelling_deinit(struct labelling *labelling)
{
    free(labelling->of_frame);
    free(labelling->of_thread);
    free(labelling->of_lock);
    free(labelling->of_state_leaf);
}
