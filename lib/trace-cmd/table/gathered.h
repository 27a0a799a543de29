/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The tables of several files as one result, each with a first column `file`. A table has every
 * column that any file gave it. The rows wait in a temporary file, so a trace can be closed as
 * soon as it has been added. One thread at a time.
 */
#pragma once

#include "table/table.h"

struct tc_gathered;

struct tc_error *tc_gathered_new(struct tc_gathered **out);
void tc_gathered_free(struct tc_gathered *all);
TC_DEFINE_AUTO(tc_gathered, tc_gathered_free)

/* Reads the table named `only` or, with NULL, all but the details. */
struct tc_error *tc_gathered_add(struct tc_gathered *all, const char *file,
				 const struct tc_result *result, const char *only);
/* Borrowed. No cursor may be open on it while more is added. */
const struct tc_result *tc_gathered_result(const struct tc_gathered *all);
