/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/known.h"

#include "import/text/pattern.h"
#include "support/check.h"

/* The table is trusted, so this is where a mistake in it shows. */
Test(known, every_pattern_is_within_the_limits)
{
	const struct tc_known_event *event;

	for (size_t index = 0; (event = tc_known_event_at(index)); index++) {
		TC_AUTO_STRINGS fields = { 0 };

		cr_assert_neq(event->patterns[0][0], '~', "%s cannot be printed", event->names);
		for (size_t i = 0; i < TC_MAX_PATTERNS && event->patterns[i]; i++) {
			struct tc_pattern pattern;

			tc_pattern_compile(event->patterns[i], &pattern);
			cr_assert(pattern.nr_steps && pattern.nr_steps <= TC_MAX_STEPS);
			for (size_t step = 0; step < pattern.nr_steps; step++) {
				const char *name = pattern.steps[step].name;

				cr_assert(*name && strlen(name) < TC_MAX_FIELD_NAME - 1, "%s",
					  name);
				cr_assert(tc_strings_has(&fields, name) ||
					  tc_strings_add(&fields, name));
			}
		}
		cr_assert_leq(fields.count, TC_MAX_KNOWN_FIELDS, "%s", event->names);
	}
}

Test(known, names_match_whole_or_by_prefix)
{
	cr_assert_str_eq(tc_known_event("sched_wakeup_new")->system, "sched");
	cr_assert_str_eq(tc_known_event("sys_exit")->system, "raw_syscalls");
	cr_assert_str_eq(tc_known_event("sys_exit_read")->system, "syscalls");
	cr_assert_null(tc_known_event("sched_wake"));
	cr_assert_null(tc_known_event("sched_wakeup_old"));
}
