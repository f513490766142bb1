#include <criterion/criterion.h>

#include "render/report/document.h"

/* A heading, a table with one of every kind of column, and a list. */
static char *write_example(const struct document_style *style)
{
    char *text = NULL;
    size_t size;
    struct document document = {.stream = open_memstream(&text, &size), .style = style};
    struct column columns[] = {{"COUNT", "Count", .width = 6},
                               {"SECRET", .is_hidden = true},
                               {.heading = "ms"},
                               {"STATE", .has_words = true},
                               {"NAME", .has_words = true}};
    struct table table = TABLE_OF(columns);
    table_add_row(&table, "1\tx\t1234.5\tgéré\t%s", "a\tb|c")[0].is_strong = true;
    struct cell *name = &table_add_row(&table, "1234567\tx\t2\trunning\tparse")[4];
    name->tag = "was";
    name->tag_name = "re_ad\n";
    document_add(&document, BLOCK_HEADING, "%s", "<app>\x1b");
    document_limited_table(&document, &table, 5);
    document_section(&document);
    document_add(&document, BLOCK_ITEM, "*one*");
    document_add(&document, BLOCK_ITEM, "two");
    document_add(&document, BLOCK_MARKUP, "Try `this`.");
    fclose(document.stream);
    return text;
}

Test(document, as_text_lines_up_characters_and_has_no_control_bytes)
{
    AUTO_FREE char *text = write_example(&text_style);
    cr_assert_str_eq(text, "<app>\\x1b\n"
                           "\n"
                           " COUNT      ms  STATE    NAME\n"
                           "     1  1234.5  géré     a\\x09b|c\n"
                           "1234567       2  running  parse [was re_ad\\x0a]\n"
                           "... 3 more; --limit shows them\n"
                           "\n"
                           "*one*\n"
                           "two\n"
                           "Try `this`.\n");
}

Test(document, as_markdown_puts_names_first_and_keeps_them_as_text)
{
    AUTO_FREE char *text = write_example(&markdown_style);
    cr_assert_str_eq(text, "### &#60;app&#62;\\\\x1b\n"
                           "\n"
                           "| NAME | STATE | Count | ms |\n"
                           "|---|---|--:|--:|\n"
                           "| a\\\\x09b&#124;c | géré | **1** | 1234.5 |\n"
                           "| parse [was re\\_ad\\\\x0a] | running | 1234567 | 2 |\n"
                           "\n"
                           "... 3 more; --limit shows them\n"
                           "\n"
                           "- \\*one\\*\n"
                           "- two\n"
                           "\n"
                           "Try `this`.\n");
}

Test(document, a_table_that_is_continued_keeps_its_widths_and_has_one_row_of_headings)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    struct document document = {.stream = open_memstream(&text, &size), .style = &text_style, .indent = 2};
    struct column columns[] = {{.heading = "n"}, {"word", .has_words = true}};
    struct table table = TABLE_OF(columns);
    table_add_row(&table, "100\tfirst");
    document_table(&document, &table);
    table_add_row(&table, "2\tsecond");
    table_add_row(&table, "30000\tthird");
    document_table(&document, &table);
    fclose(document.stream);
    cr_assert_str_eq(text, "    n  word\n  100  first\n    2  second\n  30000  third\n");
}
