/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The description of the binary streams that ctf.c writes, in CTF 1.8's language. */
#pragma once

#include "export/exporter.h"

/* Small arrays of a fixed size have no count before them: their length, or 0 for any other. */
static inline uint32_t tc_ctf_fixed_length(const struct tc_event_column *column)
{
	if (column->kind != TC_COLUMN_NUMBERS || column->field->flags & TC_FIELD_DYNAMIC ||
	    column->field->size > 256)
		return 0;
	return column->field->size / column->width;
}

/* For the types of one input. An event's id is its type's index. */
struct tc_error *tc_ctf_metadata(const struct tc_exporter *e, uint32_t input, struct tc_buf *out);
