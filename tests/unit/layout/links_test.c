/* What points to a page of the docs finds it. */
#include <ctype.h>
#include <unistd.h>

#include "support/cli.h"

/* The lines that a script prints at the top of the project, to be taken one by one with strsep. */
static char *lines_of(const char *script)
{
    return scratch_own(strdup(command_run(ARGV("env", "-C", SOURCE_DIR, "sh", "-c", script))));
}

/* The page without its fenced code, in which a comment looks like a heading. */
static char *prose_of(const char *path)
{
    return scratch_own(strdup(command_run(ARGV("sed", "/^```/,/^```/d", path))));
}

/* GitHub makes a heading's anchor by lowering its case, turning spaces into hyphens and dropping other punctuation. */
static bool has_anchor(const char *path, const char *anchor)
{
    char *rest = prose_of(path);
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (line[0] != '#')
            continue;
        char *end = line;
        for (const char *at = line + strspn(line, "# "); *at; at++) {
            if (isalnum((unsigned char)*at) || strchr(" -_", *at))
                *end++ = (char)(*at == ' ' ? '-' : tolower((unsigned char)*at));
        }
        *end = '\0';
        if (strcmp(line, anchor) == 0)
            return true;
    }
    return false;
}

static bool resolves(const char *page, const char *link)
{
    int folder_length = (int)(strrchr(page, '/') - page), path_length = (int)strcspn(link, "#");
    const char *path = path_length ? scratch_format("%.*s/%.*s", folder_length, page, path_length, link) : page;
    return access(path, F_OK) == 0 && (!link[path_length] || has_anchor(path, link + path_length + 1));
}

Test(links, are_refused_for_a_missing_page_or_heading)
{
    const char *page = scratch_write("a.md", "# The `--gil` option, again\n```sh\n# code\n```\n");
    cr_assert(resolves(page, "a.md") && resolves(page, "#the---gil-option-again"));
    cr_assert_not(resolves(page, "b.md") || resolves(page, "a.md#other") || resolves(page, "#code"));
}

Test(links, in_markdown_lead_to_a_file_and_a_heading)
{
    char *pages = lines_of("ls \"$PWD\"/*.md; find \"$PWD\"/docs \"$PWD\"/sdk \"$PWD\"/tests "
                           "-name '*.md' -print");
    size_t count = 0;
    for (const char *page; (page = strsep(&pages, "\n")) && *page;) {
        for (const char *at = prose_of(page); (at = strstr(at, "]("));) {
            at += 2;
            const char *link = scratch_format("%.*s", (int)strcspn(at, ")"), at);
            if (strstr(link, "://"))
                continue;
            cr_expect(resolves(page, link), "%s: %s leads nowhere", page, link);
            count++;
        }
    }
    cr_assert_gt(count, 0);
}

Test(links, in_the_source_name_pages_that_exist)
{
    char *paths = lines_of("grep -rIhoE 'docs/[a-z_/-]+\\.md' base bench bpf cmake cmd examples man profile render "
                           "sampler scripts sdk symbolize");
    for (const char *path; (path = strsep(&paths, "\n")) && *path;)
        cr_expect(resolves(SOURCE_DIR "/README.md", path), "the source names %s, which does not exist", path);
}
