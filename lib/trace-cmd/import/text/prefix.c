/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/prefix.h"

/* No stamp is longer, nor all that a logger puts before "kernel:". */
#define MAX_STAMP 40
#define MAX_SYSLOG 120

static bool has_time_of_day(const char *text, size_t length)
{
	for (size_t i = 0; i + 3 < length; i++) {
		if (tc_is_digit(text[i]) && text[i + 1] == ':' && tc_is_digit(text[i + 2]) &&
		    tc_is_digit(text[i + 3]))
			return true;
	}
	return false;
}

/* "[  12.345678]", "[  T123]", "[Mon Jan  1 10:00:00 2024]", "[3:  swapper/3:  0]", "<4>". */
static bool scan_bracket(const char **at, char open, char close)
{
	const char *inside = *at + 1, *end;
	size_t length;

	if (**at != open)
		return false;
	end = memchr(inside, close, strnlen(inside, MAX_STAMP));
	if (!end)
		return false;
	length = end - inside;
	if (!length ||
	    (strspn(inside, " 0123456789.,:+-<>TC") < length && !has_time_of_day(inside, length) &&
	     !(tc_is_digit(inside[0]) && inside[1] == ':')))
		return false;
	/* Not "<...>", the name of an unknown task. */
	if (strcspn(inside, "0123456789") >= length)
		return false;
	*at = end + 1;
	return true;
}

/* /dev/kmsg and netconsole: "6,1234,5678901,-;". */
static bool scan_kmsg(const char **at)
{
	const char *p = *at;
	uint64_t number;

	for (int i = 0; i < 3; i++) {
		if (!tc_take_dec(&p, &number) || !tc_take_char(&p, ','))
			return false;
	}
	p += strcspn(p, "; ");
	if (!tc_take_char(&p, ';'))
		return false;
	*at = p;
	return true;
}

/* dmesg -x: "kern  :warn  :". */
static bool scan_facility(const char **at)
{
	const char *p = *at;

	if (!tc_take_literal(&p, "kern  :") || !tc_take_word(&p).size)
		return false;
	tc_take_blanks(&p);
	if (!tc_take_char(&p, ':'))
		return false;
	*at = p;
	return true;
}

/* "2024-01-01T10:00:00,123456+00:00", "2024-01-01 10:00:00" or "10:00:00.123". */
static bool scan_stamp(const char **at)
{
	static const char parts[] = "0123456789-/:.,+TZ";
	const char *p = *at;
	size_t length;

	if (!tc_is_digit(*p))
		return false;
	length = strspn(p, parts);
	if (!has_time_of_day(p, length) && p[length] == ' ' && memchr(p, '-', length))
		length += 1 + strspn(p + length + 1, parts);
	if (!has_time_of_day(p, length) || (p[length] && !tc_is_blank(p[length])))
		return false;
	*at = p + length;
	return true;
}

static const char syslog_tag[] = "kernel:";

/* An event's body may hold the tag too, but a colon and a space come before that. */
static const char *find_syslog_tag(const char *text)
{
	const size_t length = strlen(syslog_tag);

	for (const char *end = text; (end = strchr(end, ':')) && ++end - text <= MAX_SYSLOG;) {
		if ((size_t)(end - text) >= length && !memcmp(end - length, syslog_tag, length))
			return end - length;
		if (*end == ' ')
			break;
	}
	return NULL;
}

/* "Jan  1 10:00:00 host kernel:", and what the journal prints after any other stamp. */
static bool scan_syslog(const char **at, bool after_stamp)
{
	const char *start = *at, *found = tc_is_word(*start) ? find_syslog_tag(start) : NULL;
	size_t before;
	int words = 0;

	if (!found || (found > start && found[-1] != ' '))
		return false;
	before = found - start;
	for (size_t i = 0; i < before; i++)
		words += start[i] == ' ';
	if (words > 2 * after_stamp && !has_time_of_day(start, before))
		return false;
	*at = found + strlen(syslog_tag);
	return true;
}

static bool scan_logged(const char **at, bool after_stamp)
{
	return scan_bracket(at, '[', ']') || scan_bracket(at, '<', '>') || scan_kmsg(at) ||
	       scan_facility(at) || scan_stamp(at) || scan_syslog(at, after_stamp);
}

struct tc_prefix tc_prefix_find(const char *line)
{
	struct tc_prefix prefix = { 0 };

	for (const char *p = line;;) {
		tc_take_blanks(&p);
		if (scan_logged(&p, prefix.logged))
			prefix.logged = true;
		else if (prefix.logged || !tc_take_char(&p, '>'))
			return prefix;
		prefix.length = p - line + (*p == ' ');
	}
}
