/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The tables of several files as one result, each with a first column `file`. A table has every
 * column that any file gave it. The rows wait in a temporary file, so a trace can be closed as
 * soon as it has been added. One thread at a time.
 */
#pragma once

#include "table/table.h"

struct tc_gathering;

struct tc_error *tc_gathering_new(struct tc_gathering **out);
void tc_gathering_free(struct tc_gathering *all);
TC_DEFINE_AUTO(tc_gathering, tc_gathering_free)

/* Reads the table named `only` or, with NULL, all but the details. */
struct tc_error *tc_gathering_add(struct tc_gathering *all, const char *file,
				  const struct tc_result *result, const char *only);
/* Borrowed. No cursor may be open on it while more is added. */
const struct tc_result *tc_gathering_result(const struct tc_gathering *all);
