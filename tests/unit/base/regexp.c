/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <criterion/criterion.h>

#include "base/regexp.h"
#include "base/util.h"

static struct tc_regex_fault fault_of(const char *pattern, int flags)
{
	regex_t regex;
	struct tc_regex_fault fault = tc_regex_compile(&regex, pattern, flags);

	if (!*fault.why)
		regfree(&regex);
	return fault;
}

Test(regexp, takes_everyday_repetitions)
{
	static const char *const patterns[] = {
		"([0-9]{1,3}\\.){3}[0-9]+",
		"(a)+(b)+(c)+(d)+(e)+(f)+(g)+(h)+(i)+(j)+(k)+(l)+(m)+(n)+(o)+(p)+",
		".{4096}",
		"[++++++++++++++++++++]",
		"[[:alpha:]++++++++++++++++++++]",
		"\\+\\+\\+\\+\\+\\+\\+\\+\\+\\+\\+\\+\\+\\+\\+\\+",
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(patterns); i++)
		cr_assert_str_eq(fault_of(patterns[i], REG_EXTENDED).why, "");
	cr_assert_str_eq(fault_of("c++++++++++++++++++++{9999}", 0).why, "");
}

Test(regexp, refuses_what_would_take_all_memory)
{
	static const char *const patterns[] = {
		"o++++++++++++++++++++++++++++++",
		"o+?+*+?+*+?+*+?+*+?+*+?+*+?+*+?+*",
		"((a{99}){1,99}){99,}",
		"(a{999}[)]){999}",
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(patterns); i++)
		cr_assert_str_eq(fault_of(patterns[i], REG_EXTENDED).why, "it repeats too much");
	cr_assert_str_eq(fault_of("\\(a\\{999\\}\\)\\{999\\}", 0).why, "it repeats too much");
}

Test(regexp, refuses_deep_groups_and_bad_syntax)
{
	char pattern[TC_REGEX_MAX_DEPTH + 2] = "";

	memset(pattern, '(', TC_REGEX_MAX_DEPTH + 1);
	cr_assert_str_eq(fault_of(pattern, REG_EXTENDED).why, "its groups are nested too deeply");
	cr_assert_str_eq(fault_of("a(", REG_EXTENDED).why, "Unmatched ( or \\(");
}
