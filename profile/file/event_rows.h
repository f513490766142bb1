/* The rows that hold a program's own events. Each function is the `transfer` of a table in tables.h. */
#pragma once

#include "profile/file/row.h"

void transfer_argument(struct row *row, uint32_t index);
void transfer_span(struct row *row, uint32_t index);
void transfer_flow(struct row *row, uint32_t index);
void transfer_counter(struct row *row, uint32_t index);
