/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The BPF programs of a recording. The records of their ring buffers go, in time order, into a
 * buffer of their own. One thread calls it, beside the worker that it starts.
 */
#pragma once

#include "capture/own-buffer.h"
#include "capture/workers.h"
#include "kernel/journal.h"
#include "kernel/plan.h"

struct tc_bpf_recorder;

/* Checks the plan's objects, without the kernel. The plan is borrowed. Free it after an error too.
 */
struct tc_error *tc_bpf_recorder_new(const struct tc_plan *plan, const struct tc_context *ctx,
				     struct tc_bpf_recorder **out);
void tc_bpf_recorder_free(struct tc_bpf_recorder *recorder);

/* Once the plan is applied. Adds the buffer and its events to `meta`. */
struct tc_error *tc_bpf_recorder_load(struct tc_bpf_recorder *recorder, struct tc_meta *meta,
				      struct tc_journal *journal, int32_t command_pid);
/* Starts the worker. Without a sink, the pages wait for tc_bpf_recorder_read(). */
struct tc_error *tc_bpf_recorder_start(struct tc_bpf_recorder *recorder, struct tc_workers *workers,
				       int priority, struct tc_sink *sink);
struct tc_error *tc_bpf_recorder_attach(struct tc_bpf_recorder *recorder);
void tc_bpf_recorder_detach(struct tc_bpf_recorder *recorder);
struct tc_error *tc_bpf_recorder_read(struct tc_bpf_recorder *recorder, enum tc_reach reach,
				      struct tc_sink *sink);
/* NULL if the programs have no ring buffer. */
const struct tc_own_buffer *tc_bpf_recorder_buffer(const struct tc_bpf_recorder *recorder);
/* Adds the maps as they are now, and the notices. */
struct tc_error *tc_bpf_recorder_complete(struct tc_bpf_recorder *recorder, struct tc_meta *meta);
