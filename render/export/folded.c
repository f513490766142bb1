/* Lines come out in byte order without being held in memory. That is not the view's order, as "a 1" is less than
 * "a.b 1", which is less than "a;b 1": so among siblings, a node's own line and its descendants' sort separately. */
#include <string.h>

#include "base/memory.h"
#include "render/number.h"
#include "render/writers.h"

/* Lines that are still to be written: one node's own, or all of its descendants'. */
struct pending {
    const char *name;
    struct number_text count; /* Empty for the descendants. */
    uint32_t node;
    size_t prefix_length; /* How much of the line comes before the name. */
};

struct folder {
    struct view view;
    char **escaped_names;          /* By label; NULL where the label's text will do. */
    ARRAY(struct pending) pending; /* The next one is last. */
    ARRAY(char) line;
};

static char *escape_semicolons(const char *text)
{
    if (!strchr(text, ';'))
        return NULL;
    char *escaped = must_alloc(strlen(text) * 4 + 1), *end = escaped;
    for (; *text; text++) {
        if (*text == ';')
            end = stpcpy(end, "\\x3b");
        else
            *end++ = *text;
    }
    *end = '\0';
    return escaped;
}

/* One byte of the sort key, which is the name followed by " COUNT" or by ";". */
static int key_byte(const struct pending *pending, size_t name_length, size_t index)
{
    if (index < name_length)
        return (unsigned char)pending->name[index];
    if (index == name_length)
        return *pending->count.text ? ' ' : ';';
    return pending->count.text[index - name_length - 1];
}

static int compare_descending(const void *first, const void *second)
{
    const struct pending *a = first, *b = second;
    size_t a_length = strlen(a->name), b_length = strlen(b->name), index = a_length < b_length ? a_length : b_length;
    int order = memcmp(b->name, a->name, index);
    for (; !order; index++) {
        int a_byte = key_byte(a, a_length, index), b_byte = key_byte(b, b_length, index);
        if (!a_byte && !b_byte)
            return COMPARE(b->node, a->node);
        order = b_byte - a_byte;
    }
    return order;
}

static void push_children(struct folder *folder, uint32_t parent)
{
    size_t start = folder->pending.count;
    const struct view_node *nodes = folder->view.nodes.items;
    for (uint32_t child = parent + 1; child < nodes[parent].end; child = nodes[child].end) {
        const struct view_node *node = &nodes[child];
        struct pending pending = {
            .name = folder->escaped_names[node->label] ?: view_node_label(&folder->view, child)->text,
            .node = child,
            .prefix_length = folder->line.count,
        };
        if (node->end > child + 1)
            ARRAY_PUSH(&folder->pending, pending);
        if (node->self > 0) {
            pending.count = number_of_weight(node->self);
            ARRAY_PUSH(&folder->pending, pending);
        }
    }
    if (folder->pending.count > start + 1)
        qsort(folder->pending.items + start, folder->pending.count - start, sizeof(struct pending), compare_descending);
}

static void append(struct folder *folder, const char *text, char separator)
{
    ARRAY_EXTEND(&folder->line, text, strlen(text));
    ARRAY_PUSH(&folder->line, separator);
}

struct error *folded_write(const struct profile *profile, const struct render_options *options, FILE *stream)
{
    struct folder folder = {0};
    view_init(&folder.view, profile, &options->view);
    size_t label_count = folder.view.labels.count;
    folder.escaped_names = must_zalloc((label_count + 1) * sizeof *folder.escaped_names);
    for (size_t i = 0; i < label_count; i++)
        folder.escaped_names[i] = escape_semicolons(folder.view.labels.items[i].text);

    push_children(&folder, VIEW_ROOT);
    while (folder.pending.count) {
        struct pending next = folder.pending.items[--folder.pending.count];
        folder.line.count = next.prefix_length;
        if (*next.count.text) {
            append(&folder, next.name, ' ');
            append(&folder, next.count.text, '\n');
            fwrite(folder.line.items, 1, folder.line.count, stream);
        } else {
            append(&folder, next.name, ';');
            push_children(&folder, next.node);
        }
    }

    for (size_t i = 0; i < label_count; i++)
        free(folder.escaped_names[i]);
    free(folder.escaped_names);
    free(folder.pending.items);
    free(folder.line.items);
    view_deinit(&folder.view);
    return NULL;
}
