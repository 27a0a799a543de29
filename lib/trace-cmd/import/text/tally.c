/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/tally.h"

#include <inttypes.h>

#include "base/units.h"

#define MAX_SHOWN_LENGTH 120

static bool comes_before(const struct tc_unused_line *a, const struct tc_unused_line *b)
{
	return !a->damage != !b->damage ? a->damage != NULL : a->number < b->number;
}

struct tc_error *tc_tally_unused(struct tc_output *out, uint64_t number, uint64_t count,
				 const char *text, const char *damage)
{
	struct tc_import_result *result = out->result;
	struct tc_unused_line line = { number, damage, NULL };
	size_t place = result->nr_shown;

	result->unused_lines += count;
	result->damaged_lines += damage ? count : 0;
	while (place && comes_before(&line, &result->shown[place - 1]))
		place--;
	if (place == out->options->max_shown)
		return NULL;
	if (result->nr_shown == out->options->max_shown)
		free(result->shown[result->nr_shown - 1].text);
	else
		TC_TRY_ALLOC(TC_PUSH(result->shown, result->nr_shown));
	memmove(&result->shown[place + 1], &result->shown[place],
		(result->nr_shown - 1 - place) * sizeof(line));
	tc_take_blanks(&text);
	line.text = tc_format("%.*s%s", MAX_SHOWN_LENGTH, text,
			      strlen(text) > MAX_SHOWN_LENGTH ? "..." : "");
	result->shown[place] = line;
	TC_TRY_ALLOC(line.text);
	return NULL;
}

void tc_line_tally_warn(const struct tc_output *out, const struct tc_line_tally *tally,
			const char *what)
{
	if (tally->count == 1)
		tc_output_warn(out, "line %" PRIu64 ": %s", tally->first_line, what);
	else if (tally->count)
		tc_output_warn(out, "line %" PRIu64 " and %s more: %s", tally->first_line,
			       tc_show_count(tally->count - 1).text, what);
}
