/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <ctype.h>

#include "analyze/legacy/profile.h"

/* Takes "[SYSTEM:]EVENT,FIELD[,EXTRA]" apart in place. */
static bool split_side(char *text, const char **system, const char **event, const char **match,
		       const char **extra)
{
	char *name = strsep(&text, ",");

	*system = strchr(name, ':') ? strsep(&name, ":") : NULL;
	*event = name;
	*match = strsep(&text, ",");
	*extra = text && *text ? text : NULL;
	return *name && *match && **match && (!*system || **system) && !(text && strchr(text, ','));
}

struct tc_error *tc_hook_parse(const char *text, struct tc_hook *out)
{
	const char *flags = NULL;
	char *end, *start;

	*out = (struct tc_hook){ .text = strdup(text) };
	TC_TRY_ALLOC(out->text);
	end = out->text;
	start = strsep(&end, "/");
	if (!end || strchr(end, '/') ||
	    !split_side(start, &out->start_system, &out->start_event, &out->start_match,
			&out->pid) ||
	    !split_side(end, &out->end_system, &out->end_event, &out->end_match, &flags))
		return tc_error_hint(tc_error_new(TC_EUSAGE, "the hook '%s' is malformed", text),
				     "write [SYSTEM:]START,FIELD[,PID]/[SYSTEM:]END,FIELD[,FLAGS]");
	for (; flags && *flags; flags++) {
		int flag = tolower((unsigned char)*flags);

		if (!strchr("pgs", flag))
			return tc_error_new(TC_EUSAGE,
					    "the hook '%s' has the flag '%c': use p, g or s", text,
					    *flags);
		out->pinned |= flag == 'p';
		out->global |= flag == 'g';
		out->stack |= flag == 's';
	}
	return NULL;
}

void tc_hook_free(struct tc_hook *hook)
{
	free(hook->text);
	*hook = (struct tc_hook){ 0 };
}
