/* Decodes what was copied out of a code object. The bytes are untrusted. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The line of the instruction that is `bytecode_offset` bytes into the code, as a traceback gives it. For a negative
 * offset, or an instruction that has no line, the nearest line before it or else `first_line`; 0 if the table ends
 * before the offset. */
uint32_t python_line_at(uint32_t minor, const uint8_t *table, size_t table_size, uint32_t first_line,
                        int32_t bytecode_offset);

/* `size` bytes of a str's characters, each `width` (1, 2 or 4) bytes wide, as UTF-8 for the caller to free. A surrogate
 * that stands for an undecodable byte of a file name becomes that byte again; any other, or a NUL, becomes U+FFFD. */
char *python_text_to_utf8(const void *characters, size_t size, unsigned width);
