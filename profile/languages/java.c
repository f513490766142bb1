/* The conventions of the JVM, whose frames have a class and a method, and no file. */
#include "base/text.h"
#include "profile/language.h"

static bool is_runtime(const char *function, const char *file)
{
    static const char *const packages[] = {"java.", "javax.", "jdk.", "sun.", "com.sun.", NULL};
    (void)file;
    return text_starts_with_any(function, packages);
}

static enum code_origin origin_of(const char *function, const char *file)
{
    return is_runtime(function, file) ? ORIGIN_STANDARD_LIBRARY : ORIGIN_USER;
}

/* The JVM's stubs have names such as "_complete_monitor_locking_Java". */
static bool is_virtual_machine(const char *function, const char *module, bool is_generated)
{
    if (!is_generated)
        return strstr(module, "libjvm.so") != NULL;
    return strstr(function, "monitor") && (text_starts_with(function, "_") || strstr(function, "Runtime1"));
}

const struct language_traits java_language = {
    .name = "java",
    .origin_of = origin_of,
    .styles = {[ORIGIN_USER] = {"Java", 0x4fbf5f, 0x7ad67a}, [ORIGIN_STANDARD_LIBRARY] = {"JDK", 0xc4e6c0, 0xd8f0d2}},
    .folders = (const struct install_folder[]){{0}},
    .runtime_binaries = (const char *const[]){NULL},
    .is_runtime = is_runtime,
    .is_virtual_machine = is_virtual_machine,
};
