/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns CPU samples into the pages of a buffer of their own. Every call is thread-safe. */
#pragma once

#include "capture/names.h"
#include "capture/own-buffer.h"
#include "capture/user-code.h"

struct tc_sampler;

/* All is borrowed for the sampler's life. */
struct tc_sampler_options {
	const struct tc_plan_buffer *plan; /* the rate, the tasks, the CPUs and the size */
	int32_t command_pid;
	struct tc_perf_clock clock;
	struct tc_names *names; /* reads the side-band records */
	struct tc_user_code *code; /* or NULL */
};

/* Adds its buffer, on the clock with this name, and its event to `meta`. It is off at first. */
struct tc_error *tc_sampler_new(const struct tc_sampler_options *options, struct tc_meta *meta,
				const char *clock, struct tc_sampler **out);
void tc_sampler_free(struct tc_sampler *sampler);

/* Leaves these threads out, unless only some tasks are sampled. */
struct tc_error *tc_sampler_hide(struct tc_sampler *sampler, const struct tc_strings *thread_ids);
/* Samples these threads too, when only some are. */
struct tc_error *tc_sampler_admit(struct tc_sampler *sampler, const struct tc_strings *thread_ids);
/* Keeps track of the tasks that are sampled. */
struct tc_error *tc_sampler_learn(struct tc_sampler *sampler, const struct tc_task_news *news);
struct tc_error *tc_sampler_switch(struct tc_sampler *sampler, bool on);

/* Readable when it is time to read. */
int tc_sampler_fd(const struct tc_sampler *sampler);
/* Takes in the kernel's samples, and moves the pages into `sink`, unless that is NULL. */
struct tc_error *tc_sampler_read(struct tc_sampler *sampler, enum tc_reach reach,
				 struct tc_sink *sink);
const struct tc_own_buffer *tc_sampler_buffer(const struct tc_sampler *sampler);
