/* Makes untrusted bytes safe to show. */
#pragma once

/* A copy of `bytes` that is valid UTF-8, legal in XML and inert on a terminal. Each byte of an invalid sequence or a
 * control character is spelled \xNN, so different names stay different. The caller frees it. */
char *text_printable(const char *bytes);
