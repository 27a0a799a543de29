/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/output.h"

struct tc_error *tc_import_vmcore(const struct tc_input *input TC_UNUSED,
				  struct tc_output *out TC_UNUSED)
{
	return tc_error_hint(tc_error_new(TC_EUNSUPPORTED, "this build cannot read a crash core"),
			     "build it with the packages libbpf-dev and libkdumpfile-dev");
}
