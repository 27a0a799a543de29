/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What to trace for a live question about spans. */
#pragma once

#include "analyze/latency.h"
#include "kernel/plan.h"

/* Adds the events of a kind of span or of latency, by its name. One that has none is TC_EUSAGE. */
struct tc_error *tc_plan_add_spans(struct tc_plan_buffer *buffer, const char *kind);
/* Whether spans of this kind are named after the kernel's symbols. */
bool tc_spans_need_symbols(const char *kind);
/* Where it loses nothing, the kernel is asked for only the selected tasks and functions. */
struct tc_error *tc_plan_add_latency(struct tc_plan_buffer *buffer,
				     const struct tc_latency_options *options,
				     const struct tc_selection *selection);
