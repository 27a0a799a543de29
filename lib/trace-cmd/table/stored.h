/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Tables that a recording keeps in its file, such as BPF maps. Each is the payload of a
 * TC_OPTION_TABLE, and a query knows it by its name.
 */
#pragma once

#include "dat/meta.h"
#include "table/table.h"

#define TC_MAX_STORED_COLUMNS 64

/* Starts a payload, in this machine's byte order. Of a column, the name and the type are kept. */
void tc_stored_begin(struct tc_buf *payload, const char *name, const struct tc_column *columns,
		     size_t nr_columns);
/* The values follow row by row. Each may be of any type. */
void tc_stored_add(struct tc_buf *payload, struct tc_datum value);
/* Both, for all rows of `table`, with its keys as the columns' names; then adds the option. */
struct tc_error *tc_stored_save(struct tc_meta *meta, const char *name,
				const struct tc_table *table);

struct tc_stored;

/* Checks the whole payload, which is borrowed. A bad one is TC_ECORRUPT. */
struct tc_error *tc_stored_open(struct tc_blob payload, bool swap, struct tc_stored **out);
void tc_stored_free(struct tc_stored *stored);
TC_DEFINE_AUTO(tc_stored, tc_stored_free)

const struct tc_table *tc_stored_table(const struct tc_stored *stored);
