/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading the kernel's text files, which are neither terminated nor trusted. */
#pragma once

#include "base/util.h"

/* The text that is left. */
struct tc_scan {
	const char *at, *end;
};

static inline struct tc_scan tc_scan_of(struct tc_blob text)
{
	const char *start = text.data ? text.data : "";

	return (struct tc_scan){ start, start + text.size };
}

static inline size_t tc_scan_left(struct tc_scan s)
{
	return s.end - s.at;
}

static inline bool tc_scan_is(struct tc_scan s, const char *text)
{
	return tc_scan_left(s) == strlen(text) && memcmp(s.at, text, strlen(text)) == 0;
}

static inline bool tc_is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

static inline bool tc_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool tc_is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool tc_is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

/*
 * One more than a byte's value as a hexadecimal digit, TC_OTHER_WORD for the rest of an
 * identifier's bytes, or else 0. Comparisons would branch, and no predictor knows if a digit or a
 * letter is next.
 */
extern const uint8_t tc_word_bytes[UINT8_MAX + 1];
#define TC_OTHER_WORD 0x80

/* Whether it can be part of a C identifier. */
static inline bool tc_is_word(char c)
{
	return tc_word_bytes[(uint8_t)c];
}

/* The value of a hexadecimal digit, or -1. */
static inline int tc_hex_value(char c)
{
	return (tc_word_bytes[(uint8_t)c] & ~TC_OTHER_WORD) - 1;
}

/* For "%.*s". */
#define TC_SCAN_ARGS(s) (int)tc_scan_left(s), (s).at

/* Whether `word` is in a list that has a space on both sides of each word. */
bool tc_scan_is_in(struct tc_scan word, const char *list);

/* Takes the text before the next `separator`, or all of it, and passes the separator. */
struct tc_scan tc_scan_until(struct tc_scan *s, char separator);
/* Takes the next run of characters that are not blank. */
struct tc_scan tc_scan_word(struct tc_scan *s);
struct tc_scan tc_scan_trim(struct tc_scan s);
/* These pass blanks first. If what is wanted does not follow, they are false and take nothing. */
bool tc_scan_accept(struct tc_scan *s, const char *text);
/* In base 16, the number may start with 0x. One that overflows is no number. */
bool tc_scan_number(struct tc_scan *s, unsigned int base, uint64_t *out);
