/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Checkpoints of the span engine: reading on from one gives the spans that reading from the start
 * gives. They lie in a section of the trace's file or in the user's cache, as trace-cmd.dat(5)
 * describes. The engine finds or builds them itself, and does without any that it cannot use.
 */
#pragma once

#include "base/error.h"

/* For a writer's `append`. A trace that is short, or that cannot be read, gets none. */
struct tc_error *tc_checkpoints_append(int fd, const struct tc_context *ctx);
/* The same, with one after every batch of rows whatever they cost. For tests. */
struct tc_error *tc_checkpoints_append_dense(int fd, const struct tc_context *ctx);

struct tc_trace;

/* The rising times of those in the file or the cache; it makes none. `count` is of them all. */
struct tc_error *tc_checkpoints_times(struct tc_trace *trace, uint64_t *times, size_t capacity,
				      size_t *count);
