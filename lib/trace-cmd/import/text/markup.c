/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/markup.h"

#include <strings.h>

bool tc_markup_starts(const char *line)
{
	tc_take_blanks(&line);
	return !strncasecmp(line, "<!DOCTYPE html", 14) || !strncasecmp(line, "<html", 5);
}

static bool cut_ending(struct tc_blob *line, const char *ending)
{
	size_t length = strlen(ending);

	if (line->size < length || memcmp(line->data + line->size - length, ending, length) != 0)
		return false;
	line->size -= length;
	return true;
}

struct tc_blob tc_markup_filter(enum tc_markup *state, struct tc_blob line)
{
	const char *p = line.data;

	if (*state == TC_MARKUP_ELEMENT) {
		if (cut_ending(&line, "</script>"))
			*state = TC_MARKUP_PAGE;
		return line;
	}
	if (*state == TC_MARKUP_STRING) {
		if (!cut_ending(&line, "\\")) {
			cut_ending(&line, "\";");
			*state = TC_MARKUP_PAGE;
		}
		cut_ending(&line, "\\n");
		return line;
	}
	tc_take_blanks(&p);
	if (tc_starts_with(p, "<script") && strstr(p, "class=\"trace-data\"") &&
	    !strstr(p, "</script>"))
		*state = TC_MARKUP_ELEMENT;
	else if (tc_streq(p, "var linuxPerfData = \"\\"))
		*state = TC_MARKUP_STRING;
	return tc_text_of("");
}
