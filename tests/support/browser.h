/* Opens what a test has written in a browser. */
#pragma once

#include "support/process.h"

/* Skips the test, with the reason, unless it has Node, the packages of `npm ci` and that browser's program. */
void require_browser(const char *program);

/* check_in_browser(SCRIPT, ARGUMENTS...) runs a script of tests/e2e/browser on the scratch folder, and fails if it
 * does. It uses Chromium, unless $PERFSPY_BROWSER is "firefox-esr". */
#define check_in_browser(...) check_in_browser_with(ARGV(__VA_ARGS__))
void check_in_browser_with(const char *const *script_and_arguments);
