/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/text.h"

/* clang-format off */
const uint8_t tc_word_bytes[UINT8_MAX + 1] = {
	['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	['A'] = 11, 12, 13, 14, 15, 16, ['G' ... 'Z'] = TC_OTHER_WORD,
	['a'] = 11, 12, 13, 14, 15, 16, ['g' ... 'z'] = TC_OTHER_WORD,
	['_'] = TC_OTHER_WORD,
};
/* clang-format on */

static void skip_blanks(struct tc_scan *s)
{
	while (s->at < s->end && tc_is_blank(*s->at))
		s->at++;
}

bool tc_scan_is_in(struct tc_scan word, const char *list)
{
	size_t length = tc_scan_left(word);
	char key[48] = " ";

	if (!length || length + 3 > sizeof(key))
		return false;
	memcpy(key + 1, word.at, length);
	key[length + 1] = ' ';
	return strstr(list, key);
}

struct tc_scan tc_scan_until(struct tc_scan *s, char separator)
{
	const char *found = memchr(s->at, separator, tc_scan_left(*s));
	struct tc_scan taken = { s->at, found ? found : s->end };

	s->at = found ? found + 1 : s->end;
	return taken;
}

struct tc_scan tc_scan_word(struct tc_scan *s)
{
	const char *start;

	skip_blanks(s);
	start = s->at;
	while (s->at < s->end && !tc_is_blank(*s->at))
		s->at++;
	return (struct tc_scan){ start, s->at };
}

struct tc_scan tc_scan_trim(struct tc_scan s)
{
	skip_blanks(&s);
	while (s.at < s.end && tc_is_blank(s.end[-1]))
		s.end--;
	return s;
}

bool tc_scan_accept(struct tc_scan *s, const char *text)
{
	struct tc_scan rest = *s;
	size_t length = strlen(text);

	skip_blanks(&rest);
	if (tc_scan_left(rest) < length || memcmp(rest.at, text, length) != 0)
		return false;
	s->at = rest.at + length;
	return true;
}

static unsigned int digit_value(char c)
{
	if (tc_is_digit(c))
		return c - '0';
	return tc_is_letter(c) ? (c | 0x20) - 'a' + 10 : 36;
}

bool tc_scan_number(struct tc_scan *s, unsigned int base, uint64_t *out)
{
	struct tc_scan rest = *s;
	const char *start;
	uint64_t value = 0;

	skip_blanks(&rest);
	if (base == 16 && !tc_scan_accept(&rest, "0x"))
		tc_scan_accept(&rest, "0X");
	for (start = rest.at; rest.at < rest.end && digit_value(*rest.at) < base; rest.at++) {
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit_value(*rest.at), &value))
			return false;
	}
	if (rest.at == start)
		return false;
	*s = rest;
	*out = value;
	return true;
}
