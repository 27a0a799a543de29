/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The two old summaries, `hist` and `mem`. Each reads a trace of one file, and escapes its text. */
#pragma once

#include "stream/stream.h"

/* Appends how often each event and function occurs, by task or for all, with who called it. */
struct tc_error *tc_hist(struct tc_trace *trace, const struct tc_selection *selection,
			 bool all_pids, struct tc_buf *out);
/* Appends what each kernel function allocated and wasted. `found` says whether any did. */
struct tc_error *tc_mem(struct tc_trace *trace, const struct tc_selection *selection, bool *found,
			struct tc_buf *out);
