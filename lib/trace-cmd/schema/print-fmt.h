/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An event's `print fmt`, parsed as the kernel's compiler did. The text is not trusted. */
#pragma once

#include "base/error.h"
#include "ring/layout.h"
#include "schema/conversion.h"
#include "schema/expr.h"

/* Literal text, then at most one conversion. */
struct tc_print_piece {
	struct tc_scan literal;
	struct tc_conversion conversion;
	/* NULL where the conversion takes none. Each is of a kind that the conversion can use. */
	struct tc_expr *width, *precision, *value;
};

/* So many bytes can be read past the end of any text of a format. */
#define TC_PRINT_FMT_PADDING 32

struct tc_print_fmt {
	struct tc_print_piece *pieces;
	size_t nr_pieces;
	uint32_t min_size; /* a record this long holds every TC_OP_FIELD */
	bool has_locals;
	bool is_plain; /* it is within what libtraceevent can parse */
	/* The variables and enumerators whose values it lacks, where they stand in its text. */
	struct tc_scan *unknown_names;
	size_t nr_unknown_names;
	struct tc_print_block *memory;
};

/* A format with gaps (see enum tc_gap) is no error. `event` must outlive the result. */
struct tc_error *tc_print_fmt_parse(const struct tc_event *event, const struct tc_layout *layout,
				    struct tc_print_fmt **out);
void tc_print_fmt_free(struct tc_print_fmt *fmt);
TC_DEFINE_AUTO(tc_print_fmt, tc_print_fmt_free)

/* The argument with the worst gap that keeps `fmt` from being printed, or NULL. */
const struct tc_expr *tc_print_fmt_gap(const struct tc_print_fmt *fmt);
