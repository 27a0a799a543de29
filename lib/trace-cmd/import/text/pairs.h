/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Splits a body of unknown layout into key=value pairs, losing nothing. */
#pragma once

#include "import/text/scan.h"

#define TC_MAX_PAIRS 64

/* The body is `lead`, then each pair's label, value and closer. */
struct tc_pair {
	struct tc_blob
		label; /* such as `, size="`: separators, the key, and what opens the value */
	struct tc_blob key, value;
	struct tc_blob closer; /* from a closing quote, or a bracket that the value did not open */
};

struct tc_pairs {
	struct tc_blob lead;
	struct tc_pair items[TC_MAX_PAIRS]; /* any more are in the last one's value */
	size_t count;
};

/* `joint` is what follows a key: "=" or ": ". */
void tc_pairs_split(const char *body, const char *joint, struct tc_pairs *pairs);
