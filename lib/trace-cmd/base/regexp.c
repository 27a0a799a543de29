/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* glibc copies what is repeated, so that "x" with thirty plus signs takes all memory. */
#include "base/regexp.h"

#include <stdio.h>

#include "base/util.h"

/* `at` is after the opening bracket. */
static const char *skip_bracket(const char *at)
{
	at += *at == '^';
	for (at += *at == ']'; *at && *at != ']'; at++) {
		const char *end = *at == '[' && at[1] && strchr(":.=", at[1]) ?
					  strstr(at + 2, (char[]){ at[1], ']', 0 }) :
					  NULL;

		if (end)
			at = end + 1;
	}
	return at + !!*at;
}

/* `at` is after the brace of "{N}", "{N,}" or "{N,M}". */
static size_t copies_of_interval(const char *at)
{
	char *end;
	size_t most = strtoul(at, &end, 10);

	if (*end == ',')
		most = TC_MAX(most, strtoul(end + 1, NULL, 10));
	return TC_MIN(most, (size_t)RE_DUP_MAX);
}

static const char *excess(const char *at, bool extended)
{
	size_t starts[TC_REGEX_MAX_DEPTH], depth = 0, size = 0, last = 0, growth = 0;

	while (*at && growth <= TC_REGEX_MAX_GROWTH) {
		bool escaped = *at == '\\' && at[1];
		char c = at[escaped];
		bool special = escaped != extended;

		at += 1 + escaped;
		if (special && c == '(') {
			if (depth == TC_REGEX_MAX_DEPTH)
				return "its groups are nested too deeply";
			starts[depth++] = size;
		} else if (special && c == ')' && depth) {
			last = ++size - starts[--depth];
		} else if (special && (c == '+' || c == '{')) {
			size_t more = last * (c == '+' ? 1 : copies_of_interval(at));

			if (c == '{' && strchr(at, '}'))
				at = strchr(at, '}') + 1;
			growth += more;
			size += more;
			last += more;
		} else if (!(special && c == '?') && (escaped || c != '*')) {
			at = c == '[' && !escaped ? skip_bracket(at) : at;
			size++;
			last = 1;
		}
	}
	return growth > TC_REGEX_MAX_GROWTH ? "it repeats too much" : NULL;
}

struct tc_regex_fault tc_regex_compile(regex_t *out, const char *pattern, int flags)
{
	const char *too_much = excess(pattern, flags & REG_EXTENDED);
	int code = too_much ? 0 : regcomp(out, pattern, flags | REG_NOSUB);
	struct tc_regex_fault fault = { "" };

	if (too_much)
		snprintf(fault.why, sizeof(fault.why), "%s", too_much);
	else if (code)
		regerror(code, out, fault.why, sizeof(fault.why));
	return fault;
}
