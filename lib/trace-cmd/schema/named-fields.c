/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/named-fields.h"

/* The fields that an expression reads. */
struct reads {
	const struct tc_field *first;
	bool has_others;
	const struct tc_field *sought;
	bool has_sought;
};

static void add_reads(struct reads *reads, const struct tc_expr *e)
{
	if (!e)
		return;
	if (e->op == TC_OP_FIELD || e->op == TC_OP_ARRAY) {
		reads->first = reads->first ? reads->first : e->field;
		reads->has_others |= e->field != reads->first;
		reads->has_sought |= e->field == reads->sought;
	}
	add_reads(reads, e->a);
	add_reads(reads, e->b);
	add_reads(reads, e->c);
}

/* Whether every branch ends in a literal or a table of names. `keys` gets what those look up. */
static bool gives_names(const struct tc_expr *e, struct reads *keys)
{
	switch (e->op) {
	case TC_OP_CHOOSE:
		return gives_names(e->b, keys) && gives_names(e->c, keys);
	case TC_OP_SEQUENCE:
		return gives_names(e->b, keys);
	case TC_OP_FLAGS:
	case TC_OP_SYMBOLIC:
		add_reads(keys, e->a);
		return true;
	default:
		return e->op == TC_OP_STRING;
	}
}

/*
 * Another field may choose the table, as `isa` does for kvm_exit's `exit_reason`, or the mark
 * that directly follows a name. `before` is the field that the piece before this one names.
 */
static const struct tc_field *named_by(const struct tc_print_piece *piece,
				       const struct tc_field *before)
{
	struct reads keys = { 0 }, all = { .sought = before };

	if (piece->conversion.letter != 's' || piece->value->gap ||
	    !gives_names(piece->value, &keys))
		return NULL;
	if (keys.first)
		return keys.has_others ? NULL : keys.first;
	add_reads(&all, piece->value);
	if (before && all.has_sought && !tc_scan_left(piece->literal))
		return before;
	return all.has_others ? NULL : all.first;
}

void tc_find_named_fields(const struct tc_print_fmt *fmt, const struct tc_field **named)
{
	for (size_t i = 0; i < fmt->nr_pieces; i++)
		named[i] = named_by(&fmt->pieces[i], i ? named[i - 1] : NULL);
}
