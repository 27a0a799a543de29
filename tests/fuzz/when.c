/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The text of --when, as far as the plan that it makes; and that of a size. */
#include "record/when.h"

#include <fnmatch.h>

#include "base/units.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TC_AUTO_FREE char *text = strndup((const char *)data, TC_MIN(size, 200));
	const struct tc_when_options options = { .conditions = { .items = &text, .count = 1 } };
	TC_AUTO(tc_plan) *plan = NULL;
	TC_AUTO(tc_when) *when = NULL;

	tc_error_free(tc_parse_size(text, &(uint64_t){ 0 }));
	/* glibc's regcomp() takes exponential time on repetitions of what may be empty. */
	if (fnmatch("*[+{]*[+{]*[+{]*", text, 0) == 0)
		return 0;
	tc_error_free(tc_plan_new(&plan)		   ?:
			      tc_when_new(&options, &when) ?:
			      tc_when_plan(when, plan, &(bool){ false }));
	return 0;
}
