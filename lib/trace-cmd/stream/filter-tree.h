/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A parsed filter, as its parser and its evaluator share it. */
#pragma once

#include <regex.h>

#include "stream/filter.h"

enum tc_filter_op {
	/* Leaves. */
	TC_FILTER_NUMBER,
	TC_FILTER_TEXT,
	TC_FILTER_FIELD,
	TC_FILTER_CPU,
	TC_FILTER_COMM,
	/* Logic. */
	TC_FILTER_NOT,
	TC_FILTER_OR,
	TC_FILTER_AND,
	/* Comparisons. */
	TC_FILTER_EQUAL,
	TC_FILTER_NOT_EQUAL,
	TC_FILTER_LESS,
	TC_FILTER_LESS_EQUAL,
	TC_FILTER_GREATER,
	TC_FILTER_GREATER_EQUAL,
	TC_FILTER_REGEX,
	TC_FILTER_NOT_REGEX,
	TC_FILTER_GLOB,
	/* Arithmetic. */
	TC_FILTER_BIT_OR,
	TC_FILTER_BIT_XOR,
	TC_FILTER_BIT_AND,
	TC_FILTER_SHIFT_LEFT,
	TC_FILTER_SHIFT_RIGHT,
	TC_FILTER_ADD,
	TC_FILTER_SUBTRACT,
	TC_FILTER_MULTIPLY,
	TC_FILTER_DIVIDE,
	TC_FILTER_REMAINDER,
	TC_FILTER_NR_OPS,
};

/* Operands come before their operator in the array, so the root is last. */
struct tc_filter_node {
	enum tc_filter_op op;
	size_t left, right; /* indexes; NOT has only `left` */
	size_t at; /* in the filter's text */
	uint64_t number;
	bool is_unsigned; /* a number too large to be signed */
	char *text; /* a string, or a field's name */
	regex_t *regex; /* on the operator, from the text on its right */
};

/* A name, a regular expression or a glob. Without `text`, it matches all. */
struct tc_name_pattern {
	char *text;
	regex_t *regex; /* NULL if the text is a plain name, or only a glob */
};

/* SYSTEM/EVENT, or one pattern in `event` that either name may match. */
struct tc_event_pattern {
	struct tc_name_pattern system, event;
	bool either;
	size_t at;
};

struct tc_filter {
	char *text;
	struct tc_event_pattern *patterns;
	size_t nr_patterns;
	struct tc_filter_node *nodes; /* none without a condition */
	size_t nr_nodes;
};

const char *tc_filter_op_text(enum tc_filter_op op);
/* TC_EUSAGE, followed by the filter's text and a mark under the byte `at`. */
struct tc_error *tc_filter_error(const struct tc_filter *filter, size_t at, const char *fmt, ...)
	TC_PRINTF(3, 4) TC_ERROR_RESULT;

static inline bool tc_filter_op_compares(enum tc_filter_op op)
{
	return op >= TC_FILTER_EQUAL && op <= TC_FILTER_GLOB;
}
