#include "profile/language.h"

#include "base/files.h"
#include "base/text.h"

extern const struct language_traits native_language, python_language, java_language, javascript_language;

static const struct language_traits *const languages[LANGUAGE_COUNT] = {
    [LANGUAGE_NATIVE] = &native_language,
    [LANGUAGE_PYTHON] = &python_language,
    [LANGUAGE_JAVA] = &java_language,
    [LANGUAGE_JAVASCRIPT] = &javascript_language,
};

const struct language_traits *language_traits(enum language language)
{
    return languages[language];
}

const char *language_name(enum language language)
{
    return language < LANGUAGE_COUNT ? languages[language]->name : NULL;
}

enum language language_of_file(const char *file)
{
    for (enum language language = 0; language < LANGUAGE_COUNT; language++)
        if (languages[language]->is_script && languages[language]->may_be_source(file))
            return language;
    return LANGUAGE_NATIVE;
}

bool language_has_extension(const char *text)
{
    for (enum language language = 0; language < LANGUAGE_COUNT; language++)
        if (languages[language]->is_script && strstr(text, languages[language]->extension))
            return true;
    return false;
}

bool language_is_runtime_binary(const char *path)
{
    for (enum language language = 0; language < LANGUAGE_COUNT; language++)
        if (text_starts_with_any(path_basename(path), languages[language]->runtime_binaries))
            return true;
    return false;
}

bool language_is_virtual_machine(const char *function, const char *module, bool is_generated)
{
    for (enum language language = 0; language < LANGUAGE_COUNT; language++) {
        const struct language_traits *traits = languages[language];
        if (traits->is_virtual_machine && traits->is_virtual_machine(function, module, is_generated))
            return true;
    }
    return false;
}
