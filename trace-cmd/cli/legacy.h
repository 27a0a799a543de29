/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The text of `hist`, `mem` and the profile. Each appends its analysis's tables, escaped. */
#pragma once

#include "analyze/analysis.h"

struct tc_error *cli_put_hist(struct tc_analysis *analysis, struct tc_buf *out);
/* `found` says whether any function allocated. */
struct tc_error *cli_put_mem(struct tc_analysis *analysis, bool *found, struct tc_buf *out);
struct tc_error *cli_put_profile(struct tc_analysis *analysis, struct tc_buf *out);
