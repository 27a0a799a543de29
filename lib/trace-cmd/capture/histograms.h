/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps what a recording's `hist` triggers gathered, which goes when the kernel is restored. */
#pragma once

#include "dat/meta.h"

/* Adds a stored table for each histogram in these files. One that cannot be read is a warning. */
struct tc_error *tc_store_histograms(const struct tc_strings *paths, struct tc_meta *meta,
				     const struct tc_context *ctx);
