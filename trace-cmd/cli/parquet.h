/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* export --format parquet, which pyarrow writes through the Python package. */
#pragma once

#include "cli/filter-options.h"

/* The process becomes Python, so this returns only an error. */
struct tc_error *cli_export_parquet(const struct cli_inputs_args *inputs, const char *output,
				    const struct tc_strings *tables, bool all_columns);
