/* Writes untrusted bytes into Markdown, where they stay text, in a table's cell too. */
#pragma once

#include <stdio.h>

/* Control and invalid bytes are spelled as by text_printable(). */
void markdown_write_text(FILE *stream, const char *bytes);
