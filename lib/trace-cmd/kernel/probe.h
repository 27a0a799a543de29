/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the probes of a plan into the kernel's syntax. */
#pragma once

#include "kernel/plan.h"

struct tc_probe {
	const char *file; /* kprobe_events or uprobe_events */
	char *event; /* GROUP:NAME */
	char *definition, *removal; /* to append to the file */
};

/*
 * Names the probe, and finds a uprobe's function. A name that is among the `taken` events is
 * refused if it was given, and numbered if it was derived. Free `out` even on failure.
 */
struct tc_error *tc_probe_resolve(const struct tc_plan_probe *probe, const struct tc_strings *taken,
				  struct tc_probe *out);
void tc_probe_free(struct tc_probe *probe);
