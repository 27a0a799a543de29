/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The spans that have begun and not ended, for a caller that feeds the engine. */
#pragma once

#include "spans/spans.h"

/*
 * The runs, wakeups and preemptions that are open, as if they ended at `now`, which is not before
 * the last row. They are TC_SPAN_BROKEN, and stay open. A wait is left out if any CPU has lost
 * events since it began. The batch is valid until the engine's next.
 */
struct tc_error *tc_spans_open(struct tc_spans *spans, uint64_t now,
			       const struct tc_span_batch **out);
/* Says which task has a CPU that has shown no event so far. Its first event overrules this. */
void tc_spans_assume_running(struct tc_spans *spans, uint32_t cpu, int32_t pid);
