/* The page at /: the window's flamegraph, its long holds and its slow spans. */
#pragma once

#include "cmd/watch/server/routes.h"

void page_answer(struct exchange *exchange);
void page_answer_style(struct exchange *exchange);
void page_answer_script(struct exchange *exchange);
