/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Files beside a recording's output, for what the kernel gathered outside the buffer. */
#pragma once

#include "base/error.h"

/* The first OUTPUT.KIND.N that is free, or NULL when out of memory. The caller frees it. */
char *tc_side_file_path(const char *output, const char *kind);
/* Saves the text of these hist files as OUTPUT.hist.N, and logs where; with no output, that not. */
struct tc_error *tc_save_histograms(const struct tc_strings *paths, const char *output,
				    const struct tc_context *ctx);
