/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* `report -w`: the time from each wakeup to the switch that runs the task. One thread only. */
#pragma once

#include "render/renderer.h"

struct tc_wakeups;

struct tc_error *tc_wakeups_new(const struct tc_trace *trace, struct tc_wakeups **out);
void tc_wakeups_free(struct tc_wakeups *wakeups);

/* Give it each row that is shown, in order. It adds the latency to the note of a switch. */
struct tc_error *tc_wakeups_see(struct tc_wakeups *wakeups, const struct tc_row *row,
				struct tc_note *note);
/* Appends the average and the extremes: for all tasks, then for the real-time ones. */
void tc_wakeups_summarize(const struct tc_wakeups *wakeups, struct tc_buf *out);
