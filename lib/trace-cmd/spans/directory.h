/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The checkpoints of one pass over a trace: how they are listed, written, found and loaded. */
#pragma once

#include "spans/engine.h"

/* The rows from one checkpoint to the next. */
struct tc_slice {
	uint64_t offset, size, crc; /* of the checkpoint at its start */
	uint64_t first_row; /* how many came before it */
	uint64_t first_ts; /* of its first row that the engine reads, or UINT64_MAX */
	uint64_t reached; /* the latest time of any row or span, in it or before it */
	uint64_t
		earliest[TC_NR_SPAN_KINDS]; /* of its rows, and the starts of those spans it ends */
};

/* Constant once it is complete. */
struct tc_directory {
	int fd;
	uint64_t base; /* where offsets count from */
	char *path; /* in the cache, or NULL */
	uint64_t key; /* of the trace, and of the options but for the next three */
	uint64_t tracked, shaping, paths; /* those of the engine that wrote it */
	/* One more follows the last, whose checkpoint holds the final counts and nothing else. */
	struct tc_slice *slices;
	size_t nr_slices;
};

/* directory.c */

/* Takes over `fd`. NULL if the bytes are no directory. */
struct tc_directory *tc_directory_read(int fd, uint64_t base, uint64_t size);
void tc_directory_free(struct tc_directory *directory);
TC_DEFINE_AUTO(tc_directory, tc_directory_free)
/* Appends a checkpoint's bytes. False if they are damaged. */
bool tc_directory_fetch(const struct tc_directory *directory, size_t slice, struct tc_buf *out);

/* Makes checkpoints as an engine reads a trace from its start. It fails quietly. */
struct tc_checkpointer {
	struct tc_directory *directory; /* so far */
	uint64_t size; /* written */
	uint64_t trace_size, next_row, next_byte; /* no checkpoint is tried before these two */
	uint64_t earliest_row;
	bool failed;
};

/* Gives the engine a checkpointer, which takes over `fd`. */
struct tc_error *tc_checkpointer_start(struct tc_spans *e, int fd, uint64_t key);
/* Sees each batch of the stream once the engine has been fed it. */
void tc_checkpointer_see(struct tc_spans *e, const struct tc_batch *batch);
/* After the engine has finished. NULL after a failure. */
struct tc_directory *tc_checkpointer_finish(struct tc_spans *e);
void tc_checkpointer_free(struct tc_checkpointer *checkpointer);

/* checkpoints.c */

/* Checkpoints hold the names of frames, so a reader that names them otherwise must do without. */
bool tc_checkpoints_apply(const struct tc_trace *trace);
/* Those that suit the engine, or NULL. They live as long as the trace. */
const struct tc_directory *tc_checkpoints_find(const struct tc_spans *e);
/* Finds or builds those that suit the engine. `out` lives as long as the trace, and may be NULL. */
struct tc_error *tc_checkpoints_get(struct tc_spans *e, const struct tc_directory **out);
/* Has an engine that is to read the whole trace make them, unless they exist. */
struct tc_error *tc_checkpoints_leave(struct tc_spans *e);
/* Before its first rows: has it follow every kind, if that spares a later reader a whole pass. */
void tc_checkpoints_widen(struct tc_spans *e, const struct tc_batch *first);
/* Keeps those that it has made: for as long as the trace is open, and in the cache. */
void tc_checkpoints_keep(struct tc_spans *e);
