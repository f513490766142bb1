/* Writes untrusted bytes into XML, where they stay text both between tags and in a quoted attribute. */
#pragma once

#include <stdio.h>

/* Control and invalid bytes are spelled as by text_printable(). */
void xml_write_text(FILE *stream, const char *bytes);

/* The same, but text of more than `max_characters` is cut there and ends in an ellipsis. */
void xml_write_shortened(FILE *stream, const char *bytes, size_t max_characters);

/* Writes ` name="value"`, or nothing if the value is empty. */
void xml_write_attribute(FILE *stream, const char *name, const char *value);
