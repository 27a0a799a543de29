/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <regex.h>

/* What a regular expression may grow by, in characters, with its repetitions written out. */
#define TC_REGEX_MAX_GROWTH 5000
#define TC_REGEX_MAX_DEPTH 256

struct tc_regex_fault {
	char why[128]; /* empty if there is none */
};

/* regcomp() with REG_NOSUB, for a user's pattern. Only a success needs regfree(). */
struct tc_regex_fault tc_regex_compile(regex_t *out, const char *pattern, int flags);
