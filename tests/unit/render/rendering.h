/* Renders profiles into a test's scratch folder. */
#pragma once

#include "base/memory.h"
#include "render/render.h"
#include "sketch/sketch.h"
#include "support/browser.h"
#include "support/process.h"
#include "support/scratch.h"

/* Markup, the end of a CDATA section, quotes, controls, invalid UTF-8 and folded text's separator. */
#define HOSTILE_NAME "</text><script>alert(1)</script>]]>&amp;\"'\\\n\x01\xff;x"

/* As every output spells it. */
#define HOSTILE_TEXT "</text><script>alert(1)</script>]]>&amp;\"'\\\\x0a\\x01\\xff;x"

/* The ending of `name` picks the format. These return the file's path, and its contents. */
const char *render_file(const struct profile *profile, const char *name, struct render_options options);
const char *render_text(const struct profile *profile, const char *name, struct render_options options);

/* The message with which the format of this name refuses the profile, having written nothing. */
const char *render_refusal(const struct profile *profile, const char *name, struct render_options options);

void assert_contains(const char *text, const char *part);

/* A profile in which every string is HOSTILE_NAME. */
void hostile_init(struct profile *profile);
