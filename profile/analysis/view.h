/* A profile as the user asked to see it: a tree of labelled calls, from which every output is drawn.
 * Nothing in a view depends on the order in which the profile's strings, frames and stacks were interned. */
#pragma once

#include "profile/profile.h"

struct view_options {
    bool by_process;          /* A root frame for each process. */
    bool by_program;          /* A root frame for each program instead. See view_merges_programs(). */
    bool splits_programs;     /* One for each process, even in a profile that merges programs. */
    bool by_thread;           /* A root frame for each thread. */
    bool by_line;             /* Native frames are split by line. */
    bool by_function;         /* A script's frames are merged by function, and show its first line. */
    bool hides_lines;         /* A script's frames are merged by function, and show no line. */
    bool cuts_imported_lines; /* So are those that were imported as mere text, such as "total (cart.py:12)". */
    bool has_full_paths;      /* Source files are shown with their folders. */
    bool reverse;             /* Leaves become roots. */

    /* Each stack is to be spelled out from its leaf, as `reverse` does. See view_cut_weight(). */
    bool spells_out_stacks;

    /* No root frames for threads or processes, even if the profile asks for them: the output has another way. */
    bool omits_thread_roots;
};

static inline bool view_merges_programs(const struct profile *profile, const struct view_options *options)
{
    return options->by_program || (profile->merges_programs && !options->splits_programs);
}

/* A label for each function, which is its name in `report`. */
static inline struct view_options view_of_functions(bool has_full_paths)
{
    return (struct view_options){
        .hides_lines = true, .cuts_imported_lines = true, .has_full_paths = has_full_paths, .omits_thread_roots = true};
}

/* What a stack keeps, from its leaf, if view_cut_weight() is not 0. */
#define VIEW_CUT_DEPTH 256U

/* The node above all stacks. It has no label. */
#define VIEW_ROOT 0U

/* What a FRAME_MARKER label stands for. */
enum marker {
    MARKER_OTHER,
    MARKER_COLLECTOR,
    MARKER_LOCK, /* "[lock NAME]": the first root, in a profile of holders or of waiters. */

    /* The leaf of a sample that was not running, in a profile that counts such time. */
    MARKER_RUNNABLE,
    MARKER_SLEEPING,
    MARKER_DISK,
    MARKER_STOPPED,
    MARKER_WAITING, /* "[waiting for NAME]" */
    MARKER_COUNT
};

static inline bool marker_is_state(enum marker marker)
{
    return marker >= MARKER_RUNNABLE;
}

/* What a frame is called and where its code is. The strings are printable (see base/text.h) and never NULL. */
struct view_label {
    const char *text;     /* Never empty. */
    const char *function; /* The name, with only as much of its place as tells it from its namesakes. */
    const char *name;
    const char *module, *file;
    uint32_t function_line;
    uint32_t line;  /* The running line where frames are split by line, else the function's first; or 0. */
    uint32_t first; /* The first label with the same text: a function may be both inlined and called, say. */
    uint32_t frame; /* One of the profile's frames that has this label, plus one; or 0 for a frame that views add. */
    enum frame_kind kind;
    enum language language;
    enum marker marker;
    bool is_inlined;
};

struct view_node {
    double self;  /* The weight of the samples whose path ends here. */
    double total; /* `self`, and the weight of all descendants. */
    uint32_t parent;
    uint32_t label; /* Calls with the same text are one node, which has the first of their labels. */
    uint32_t depth; /* 0 for VIEW_ROOT. */
    uint32_t end;   /* The node after its last descendant: its next sibling, if that is before its parent's end. */
};

struct view {
    ARRAY(struct view_label) labels; /* Those that samples use, sorted by text. */
    ARRAY(struct view_node) nodes;   /* Depth first, parents before children, and children sorted by text. */
    uint32_t *sample_nodes;          /* For each sample of the profile, the node at which its path ends. */
    uint32_t max_depth;
    uint32_t added_roots; /* How many frames go before each stack. They stay first when reversed. */
    double cut_weight;    /* What view_cut_weight() gives, if stacks are spelled out. */
    uint32_t cut_label;   /* The label "[truncated]", if `cut_weight` is not 0. */
    struct interner strings;
};

/* The view keeps no pointer into the profile. */
void view_init(struct view *view, const struct profile *profile, const struct view_options *options);
void view_deinit(struct view *view);

/* N nested calls that each have samples make N * N / 2 frames once every stack is spelled out. Past a limit on that,
 * stacks are cut to VIEW_CUT_DEPTH frames and "[truncated]". Returns the weight of the samples that are cut, or 0. */
double view_cut_weight(const struct profile *profile);

/* A sentence that tells the user of the cut, for the caller to free. */
char *view_describe_cut(const struct profile *profile, double cut_weight);

static inline const struct view_label *view_node_label(const struct view *view, uint32_t node)
{
    return &view->labels.items[view->nodes.items[node].label];
}
