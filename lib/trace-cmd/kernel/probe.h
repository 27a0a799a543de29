/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the probes of a plan into the kernel's syntax. */
#pragma once

#include "kernel/plan.h"

struct tc_probe_event {
	char *name; /* GROUP:NAME */
	struct tc_strings definitions; /* to append to the file: one for each place */
	char *removal; /* of them all */
	bool ends_span; /* so the probe's filter and triggers are not for it */
};

struct tc_probe {
	const char *file; /* kprobe_events or uprobe_events */
	struct tc_probe_event *events;
	size_t nr_events;
};

/*
 * Finds the probe's places and arguments, and adds the names of its events to those `taken`. One
 * that is there already is refused if it was given, and numbered if it was derived. Free `out`
 * even on failure.
 */
struct tc_error *tc_probe_resolve(const struct tc_plan_probe *probe, struct tc_strings *taken,
				  const struct tc_context *ctx, struct tc_probe *out);
void tc_probe_free(struct tc_probe *probe);
