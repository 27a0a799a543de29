/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Steps through NUL-terminated text. A step that fails leaves `*at` where it was. */
#pragma once

#include "base/buf.h"
#include "schema/text.h"

/* Text here is borrowed and not terminated. */
static inline const char *tc_chars(struct tc_blob text)
{
	return text.data;
}

static inline struct tc_blob tc_text_between(const char *start, const char *end)
{
	return (struct tc_blob){ start, (size_t)(end - start) };
}

static inline struct tc_blob tc_text_of(const char *text)
{
	return (struct tc_blob){ text, strlen(text) };
}

static inline bool tc_text_equal(struct tc_blob a, struct tc_blob b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool tc_text_is(struct tc_blob text, const char *other)
{
	return tc_text_equal(text, tc_text_of(other));
}

static inline void tc_buf_text(struct tc_buf *out, struct tc_blob text)
{
	tc_buf_add(out, text.data, text.size);
}

static inline struct tc_blob tc_text_trim(struct tc_blob text)
{
	const char *start = text.data, *end = text.size ? start + text.size : start;

	while (start < end && tc_is_blank(*start))
		start++;
	while (start < end && tc_is_blank(end[-1]))
		end--;
	return tc_text_between(start, end);
}

/* Returns how many there were. */
static inline size_t tc_take_blanks(const char **at)
{
	const char *start = *at, *p = start;

	while (tc_is_blank(*p))
		p++;
	*at = p;
	return p - start;
}

static inline bool tc_take_char(const char **at, char c)
{
	if (**at != c)
		return false;
	++*at;
	return true;
}

static inline bool tc_take_literal(const char **at, const char *literal)
{
	const char *p = *at;

	for (; *literal; literal++, p++) {
		if (*p != *literal)
			return false;
	}
	*at = p;
	return true;
}

static inline struct tc_blob tc_take_word(const char **at)
{
	const char *start = *at, *p = start;

	while (tc_is_word(*p))
		p++;
	*at = p;
	return tc_text_between(start, p);
}

/* These fail on a number that does not fit. */
bool tc_take_dec(const char **at, uint64_t *value);
bool tc_take_signed(const char **at, int64_t *value);
/* With or without 0x. */
bool tc_take_hex(const char **at, uint64_t *value);
bool tc_take_octal(const char **at, uint64_t *value);
/* As the kernel's option `fields` shows a number: "0x1f (31)", "(0x1f)", "(31)" or "'a'(97)". */
bool tc_take_dumped(const char **at, uint64_t *value);
/* "12.5" with `decimals` 3 gives 12500. The fraction is optional, and at most that long. */
bool tc_take_fixed(const char **at, unsigned int decimals, uint64_t *value);

/* A kernel address as text: "name", "name+0x1c/0x40", "name [module]", "name <address>" or a
 * number. */
struct tc_symbol_text {
	struct tc_blob name, module;
	uint64_t offset;
};

#define TC_UNKNOWN_SYMBOL "[unknown]"

bool tc_take_symbol(const char **at, struct tc_symbol_text *symbol);
