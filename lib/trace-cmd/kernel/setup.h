/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Applies a plan to the kernel, through a journal. One thread at a time. */
#pragma once

#include "kernel/journal.h"
#include "kernel/plan.h"

struct tc_setup;

struct tc_setup_options {
	/* For `set`: claims no buffer, and neither stops nor starts tracing. */
	bool settings_only;
	/* A buffer that traces functions, and has the default size, gets a larger one. */
	bool roomy;
	int32_t command_pid; /* what `follow_command` follows; 0 for this process */
	const struct tc_context *ctx;
};

/*
 * Checks every name in the plan against the kernel, and claims its buffers. It changes nothing.
 * The plan and the journal are borrowed.
 */
struct tc_error *tc_setup_new(const struct tc_plan *plan, const struct tc_setup_options *options,
			      struct tc_journal *journal, struct tc_setup **out);
void tc_setup_free(struct tc_setup *setup);
TC_DEFINE_AUTO(tc_setup, tc_setup_free)

/* What the plan's triggers make the kernel gather, and undoing the plan would free. */
struct tc_gathered {
	struct tc_strings snapshots; /* the instances that have one */
	struct tc_strings histograms; /* the paths of their files */
};

const struct tc_gathered *tc_setup_gathered(const struct tc_setup *setup);

/* The steps, in order. First, with tracing off, all but the tracers. */
struct tc_error *tc_setup_apply(struct tc_setup *setup);
/* Then the tracers, which slow the whole machine from here on; and it empties the buffers. */
struct tc_error *tc_setup_arm(struct tc_setup *setup);
/* Optionally, keeps these threads out of the trace, where the kernel can. */
struct tc_error *tc_setup_hide(struct tc_setup *setup, const struct tc_strings *thread_ids);
/* After that, any number of times: these take the place of some that were hidden. */
struct tc_error *tc_setup_hide_instead(struct tc_setup *setup, const struct tc_strings *thread_ids,
				       const struct tc_strings *replaced);
/* Last, turns the recorded buffers on; and later off. */
struct tc_error *tc_setup_switch(struct tc_setup *setup, bool on);
