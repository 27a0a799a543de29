/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For a build without libbabeltrace2. */
#include "import/ctf/decode.h"

struct tc_error *tc_ctf_load(void)
{
	return tc_error_hint(tc_error_new(TC_EUNSUPPORTED, "this build cannot read CTF"),
			     "Install the package libbabeltrace2-dev, and build it again.");
}

struct tc_error *tc_ctf_run_graph(const char *folder TC_UNUSED, int fd TC_UNUSED,
				  void (*alive)(void) TC_UNUSED)
{
	return tc_ctf_load();
}
