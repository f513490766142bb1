/* Answers the C SDK's perfspy_load_statistics(). sdk/perfspy/records.h has the layout. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "perfspy/records.h"

/* Reads the profile at `path`, and writes the functions and spans that `report` lists. Write errors stay in `stream`.
 */
MUST_CHECK struct error *sdk_records_write(const char *path, FILE *stream);
