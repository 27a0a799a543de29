/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the parts of a session share. */
#pragma once

#include <pthread.h>

#include "capture/bpf-recorder.h"
#include "capture/names.h"
#include "capture/readers.h"
#include "capture/sampler.h"
#include "capture/snapshots.h"
#include "kernel/setup.h"
#include "kernel/watch.h"

struct tc_session {
	const struct tc_plan *plan;
	struct tc_session_options options;
	struct tc_journal *journal;
	struct tc_setup *setup;
	struct tc_meta *meta;
	struct tc_strings modules; /* that were loaded when the symbols were read */
	struct tc_names *names;
	bool roomy_names; /* the kernel keeps at least SAVED_NAMES */
	struct tc_sideband_options sideband;
	struct tc_user_code *code; /* NULL unless there can be user addresses */
	struct tc_sampler *sampler; /* or NULL */
	struct tc_bpf_recorder *bpf; /* or NULL */
	struct tc_cpu_readers readers; /* the session owns their tap */
	struct tc_workers *workers;
	struct tc_reader_thread *threads;
	struct tc_sink *sink;
	struct tc_watch *watch;
	struct tc_snapshots *snapshots;
	pthread_mutex_t lock; /* of `notices` */
	struct tc_strings notices;
	bool begun, running, extracted;
};

/* With `script`, only rehearses. `buffers` gets the names of those that are recorded. */
struct tc_error *tc_session_apply(struct tc_session *s, struct tc_buf *script,
				  struct tc_strings *buffers);
/* Makes `meta`. */
struct tc_error *tc_session_describe(struct tc_session *s, const struct tc_strings *buffers);
struct tc_error *tc_session_save_maps(struct tc_session *s);
/* Adds what is known only at the end. */
struct tc_error *tc_session_complete(struct tc_session *s, struct tc_meta *meta);
struct tc_error *tc_session_start_watch(struct tc_session *s);
/* A worker, whose argument is the session. */
struct tc_error *tc_session_gather_names(struct tc_workers *workers, void *argument);

/* Makes `code`, the tap and `sampler`, as far as the plan needs them. */
struct tc_error *tc_session_plan_code(struct tc_session *s);
/* Starts the side-band records, for those and the names. */
struct tc_error *tc_session_follow_tasks(struct tc_session *s);
/* A worker, whose argument is the session. */
struct tc_error *tc_session_read_samples(struct tc_workers *workers, void *argument);
/* Takes in the side-band records, and the addresses that the readers have seen. */
struct tc_error *tc_session_note_addresses(struct tc_session *s);
/* Saves the new mappings and names, if the sink can take them before the end. */
struct tc_error *tc_session_save_code(struct tc_session *s);
struct tc_error *tc_session_complete_code(struct tc_session *s, struct tc_meta *meta);

/* Admits the threads that came since the plan was made, and keeps doing so for cgroups. */
struct tc_error *tc_session_follow_members(struct tc_session *s);
