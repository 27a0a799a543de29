/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Gives a recording the names of its user addresses: it follows the mappings of all processes, and
 * makes the tables for the addresses that are used. Every call is thread-safe.
 */
#pragma once

#include "capture/address-tap.h"
#include "capture/sink.h"
#include "capture/unwind.h"
#include "kernel/sideband.h"

struct tc_user_code;

struct tc_user_code_options {
	/* NULL if the side-band records are on the trace's clock; else an instance that has it. */
	const char *other_clock;
	bool unwind;
	const struct tc_context *ctx;
};

struct tc_error *tc_user_code_new(const struct tc_user_code_options *options,
				  struct tc_user_code **out);
void tc_user_code_free(struct tc_user_code *code);

/* Notes the processes that run now: at first, and after side-band records were lost. */
struct tc_error *tc_user_code_scan_if_due(struct tc_user_code *code);
struct tc_error *tc_user_code_learn(struct tc_user_code *code, const struct tc_task_news *news);
/* How many side-band records were lost. */
uint64_t tc_user_code_lost(struct tc_user_code *code);

/* For these two, all that happened before the addresses were seen must have been learnt. */
struct tc_error *tc_user_code_use(struct tc_user_code *code, const struct tc_used_address *used,
				  size_t count);
/* With `unwind`, this gives the sample its user stack, in `frames`. */
struct tc_error *tc_user_code_use_sample(struct tc_user_code *code, struct tc_taken_sample *sample,
					 uint64_t frames[TC_MAX_UNWOUND]);

/* Makes tables of what is new. They go to `sink`, unless it is NULL, and with `keep` stay here. */
struct tc_error *tc_user_code_flush(struct tc_user_code *code, struct tc_sink *sink, bool keep);
/* Adds all the tables that were kept. */
struct tc_error *tc_user_code_add_tables(struct tc_user_code *code, struct tc_meta *meta);
