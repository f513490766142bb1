/* The versions of the .perfspy format. tables.sql is version 2, and each later version is one step from the version
 * before. A new file is made by the same steps that bring an old one up to date, so the two cannot differ. */
#pragma once

#include <sqlite3.h>

#include "profile/file/tables.h"

#define OLDEST_FILE_VERSION 2

/* The version that this perfspy writes, and the highest that it reads. */
uint32_t migrations_latest_version(void);

/* Runs the steps from `version` to the latest. Returns SQLite's result code. */
int migrations_apply(sqlite3 *db, uint32_t version);

/* A table's columns in the latest version, with ", " between them. The caller frees the text. */
char *migrations_columns(enum table_index table);
