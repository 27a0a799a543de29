/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/suggest.h"

#include <ctype.h>

#define LONGEST (sizeof(((struct tc_suggest *)NULL)->best) - 1)

/* Edits from `a` to `b`, whatever the case, where swapping two neighbours is one edit. */
static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t rows[3][LONGEST + 1];

	for (size_t i = 0; i <= a_length; i++) {
		uint8_t *row = rows[i % 3];
		const uint8_t *up = rows[(i + 2) % 3], *up2 = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i && j) {
				best = up[j - 1] +
				       (tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]));
				best = TC_MIN(best, TC_MIN(up[j], row[j - 1]) + 1U);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = TC_MIN(best, up2[j - 2] + 1U);
			row[j] = best;
		}
	}
	return rows[a_length % 3][b_length];
}

void tc_suggest_offer(struct tc_suggest *s, const char *candidate)
{
	size_t wanted = strlen(s->wanted), length = strlen(candidate);
	size_t limit = s->best[0] ? s->distance : wanted / 3 + 2, found;

	if (wanted > LONGEST || length > LONGEST ||
	    TC_MAX(wanted, length) - TC_MIN(wanted, length) >= limit)
		return;
	found = distance(s->wanted, wanted, candidate, length);
	if (found < limit && found < wanted) {
		memcpy(s->best, candidate, length + 1);
		s->distance = found;
	}
}

struct tc_error *tc_suggest_hint(const struct tc_suggest *s, struct tc_error *err)
{
	return s->best[0] ? tc_error_hint(err, "did you mean '%s'?", s->best) : err;
}

struct tc_error *tc_suggest_from(struct tc_error *err, const char *wanted,
				 const struct tc_strings *candidates)
{
	struct tc_suggest s = { .wanted = wanted };

	for (size_t i = 0; i < candidates->count; i++)
		tc_suggest_offer(&s, candidates->items[i]);
	return tc_suggest_hint(&s, err);
}
