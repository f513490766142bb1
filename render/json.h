/* Writes untrusted bytes as a JSON string, for formats that are streamed rather than built as a tree. */
#pragma once

#include <stdio.h>

/* Quoted, with control and invalid bytes spelled as by text_printable(). The caller frees it. */
char *json_quote(const char *bytes);

void json_write_quoted(FILE *stream, const char *bytes);

/* A finite number, which reads back as the same real. */
void json_write_real(FILE *stream, double value);
