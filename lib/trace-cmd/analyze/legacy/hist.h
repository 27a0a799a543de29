/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The two old summaries, `hist` and `mem`. Each reads a trace of one file. */
#pragma once

#include "analyze/analysis.h"

struct tc_hist_options {
	bool all_pids; /* tasks are added up, and `pid` and `comm` are null */
};

/* `calls`: each event and function at depth 0, the commonest first, then the tree of its callers.
 */
extern const struct tc_analysis_type tc_hist_analysis;
/* `functions`: what each kernel function allocated, the most wasteful first. It has no options. */
extern const struct tc_analysis_type tc_mem_analysis;
