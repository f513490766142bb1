#include "render/report/why/words.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "profile/names/identity.h"

enum {
    MAX_INLINED_NAMES = 3,
    CALLERS_WIDTH = 90
};

struct number_text words_for_time(uint64_t ns)
{
    struct number_text time;
    if (ns >= NS_PER_S)
        snprintf(time.text, sizeof time.text, "%.1f s", (double)ns / NS_PER_S);
    else
        snprintf(time.text, sizeof time.text, "%.*f ms", ns && ns < NS_PER_MS, ms_from_ns(ns));
    return time;
}

char *words_for_thread(const char *name, int32_t pid, int32_t tid, int32_t home_pid)
{
    name = *name ? name : "a thread";
    if (!pid)
        return must_format("%s (in another PID namespace)", name);
    if (pid == home_pid)
        return must_format("%s (tid %d)", name, tid);
    return pid == tid ? must_format("%s (pid %d)", name, pid) : must_format("%s (pid %d, tid %d)", name, pid, tid);
}

/* Code without a symbol is called "postgres+0x2f70b0" or "[unknown]". */
static bool has_name(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_frame_name(profile, frame);
    return *name != '[' && !strstr(name, "+0x");
}

static bool is_own(const struct profile *profile, const struct frame *frame)
{
    return has_name(profile, frame) && !identity_is_runtime(profile, frame);
}

static char *name_leaf(const struct naming *naming, uint32_t stack)
{
    return frame_names_text(&naming->names, naming->names.profile->stacks.items[stack].frame, &naming->view);
}

/* "app::spin" is "spin" after "app::compact". */
static const char *without_scope_of(const char *outer, const char *inner)
{
    size_t scope = 0;
    for (size_t i = 0; outer[i] && outer[i] == inner[i] && !strchr("<( ", outer[i]); i++)
        scope = i && outer[i] == ':' && outer[i - 1] == ':' ? i + 1 : scope;
    return inner + scope;
}

/* An inlined leaf may be a helper of one line, and an unnamed one says nothing, so neither stands alone. Returns the
 * stack of the callers. */
static uint32_t name_function(struct code_place *place, const struct naming *naming, uint32_t stack)
{
    const struct profile *profile = naming->names.profile;
    bool has_gap = false;
    for (size_t count = 0; stack != STACK_EMPTY && count < MAX_INLINED_NAMES;) {
        const struct frame *frame = profile_leaf(profile, stack);
        if (count && !is_own(profile, frame)) {
            has_gap |= !has_name(profile, frame);
        } else {
            AUTO_FREE char *name = name_leaf(naming, stack);
            AUTO_FREE char *inner = place->function;
            const char *gap = TAKE_VALUE(has_gap, false) ? "… > " : "";
            place->function =
                count++ ? must_format("%s > %s%s", name, gap, without_scope_of(name, inner)) : TAKE_POINTER(name);
        }
        stack = profile->stacks.items[stack].caller;
        if (!frame->is_inlined && has_name(profile, frame))
            break;
    }
    return stack;
}

void code_place_init(struct code_place *place, const struct naming *naming, uint32_t own_stack)
{
    const struct profile *profile = naming->names.profile;
    *place = (struct code_place){0};
    bool is_done = false;
    for (uint32_t stack = name_function(place, naming, own_stack); stack != STACK_EMPTY && !is_done;
         stack = profile->stacks.items[stack].caller) {
        if (!is_own(profile, profile_leaf(profile, stack)))
            continue;
        AUTO_FREE char *name = name_leaf(naming, stack);
        is_done = place->callers && strlen(place->callers) + strlen(name) > CALLERS_WIDTH;
        must_append(&place->callers, "%s%s", place->callers ? ", " : "", is_done ? "…" : name);
        place->caller_count++;
        is_done |= strcmp(profile_frame_name(profile, profile_leaf(profile, stack)), "main") == 0;
    }
    place->function = place->function ?: must_strdup(FRAME_NAME_UNKNOWN);
}

void code_place_deinit(struct code_place *place)
{
    free(place->function);
    free(place->callers);
}
