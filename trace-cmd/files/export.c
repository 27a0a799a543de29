/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/export.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/units.h"
#include "cli/output.h"
#include "files/filter-options.h"

struct export_args {
	struct cli_inputs inputs;
	const char *output, *format;
	struct cli_filter_args filter;
	int64_t threads;
};
