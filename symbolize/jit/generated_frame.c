#include "symbolize/jit/generated_frame.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"

/* Cuts ":12" off the end of the text, and returns the number; or 0. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

/* A function's name can have blanks, as "get size" does, and so can a path. */
static char *find_script(char *text)
{
    static const char *const starts[] = {" /", " file:", " node:", " http", " webpack", NULL};
    for (char *blank = strchr(text, ' '); blank; blank = strchr(blank + 1, ' '))
        if (text_starts_with_any(blank, starts))
            return blank;
    return strrchr(text, ' ');
}

/* V8 writes a kind, a mark for the tier, the function and its place. */
static bool read_v8(struct profile *profile, char *text, struct frame *frame)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL};
    if (!text_starts_with_any(text, kinds))
        return false;
    char *name = strchr(text, ':') + 1;
    name += strspn(name, "~^+*'");
    uint32_t last = cut_number(name), line = cut_number(name);
    char *file = last ? find_script(name) : NULL;
    if (file)
        *file++ = '\0';
    frame->name = profile_add_string(profile, *name ? name : "(anonymous)");
    frame->file =
        profile_add_string(profile, file && text_starts_with(file, "file://") ? file + strlen("file://") : file);
    frame->function_line = line ?: last;
    frame->language = LANGUAGE_JAVASCRIPT;
    return true;
}

/* The class of a lambda has a number and an address, which differ from run to run. */
static void drop_class_serial(char *name)
{
    char *lambda = strstr(name, "$$Lambda"), *serial = lambda ? lambda + strlen("$$Lambda") : strstr(name, "/0x");
    const char *method = strrchr(name, '.');
    if (serial && method > serial)
        memmove(serial, method, strlen(method) + 1);
}

/* HotSpot writes "long app.Cache.get(int)", and agents "Lapp/Cache;::get" or "Lapp/Cache;get(I)J". Its stubs have no
 * class. */
static bool read_java(struct profile *profile, char *text, struct frame *frame)
{
    char *class_end = strchr(text, ';'), *parameters = strchr(text, '('), *name = text + 1;
    if (parameters)
        *parameters = '\0';
    if (*text == 'L' && class_end && (!parameters || class_end < parameters)) {
        const char *method = class_end + 1 + strspn(class_end + 1, ":");
        *class_end = '.';
        memmove(class_end + 1, method, strlen(method) + 1);
        for (char *slash = name; (slash = strchr(slash, '/')); slash++)
            *slash = isdigit((unsigned char)slash[1]) ? '/' : '.';
    } else {
        name = strrchr(text, ' ') ? strrchr(text, ' ') + 1 : text;
        if (!parameters || !strchr(name, '.'))
            return false;
    }
    drop_class_serial(name);
    frame->name = profile_add_string(profile, name);
    frame->language = LANGUAGE_JAVA;
    return true;
}

struct frame generated_frame(struct profile *profile, enum jit jit, const char *name)
{
    struct frame frame = {.kind = FRAME_JIT};
    AUTO_FREE char *text = must_strdup(name);
    if (!(jit == JIT_JVM ? read_java : read_v8)(profile, text, &frame))
        frame.name = profile_add_string(profile, name);
    return frame;
}
