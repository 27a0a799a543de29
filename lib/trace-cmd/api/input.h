/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An open file, and the handles that read its buffers. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "api/boundary.h"
#include "stream/stream.h"

/* Shared by handles, readers, formatters and queries, in any threads. */
struct tc_api_file {
	atomic_uint references;
	struct tc_trace *trace; /* of this one file */
	struct tc_api_context ctx;
	char *symfs; /* which `ctx` borrows */
	uint32_t flags; /* enum tracecmd_input_flags */
	int owned_fd; /* to close with the file, or -1 */
	pthread_mutex_t lock; /* of the list */
	LIST_HEAD(, tracecmd_input) handles;
	struct tc_api_tep *_Atomic tep;
};

struct tc_api_file *tc_api_file_get(struct tc_api_file *file);
/* Accepts NULL. */
void tc_api_file_put(struct tc_api_file *file);

/* The parts that are pointers are made on first use, by the files that they are named after. */
struct tracecmd_input {
	LIST_ENTRY(tracecmd_input) link;
	struct tc_api_file *file;
	const struct tc_source *source;
	uint64_t ts_offset; /* modulo 2^64 */
	void *private;
	struct tc_api_cursors *cursors;
	struct tc_api_rules *rules;
	struct tc_api_peers *peers;
};

/* The handle that gave `record`, unless it has been closed, or is of another file. */
struct tracecmd_input *tc_api_handle_of(struct tc_api_file *file, const struct tep_record *record);

/* Each accepts NULL. */
void tc_api_tep_free(struct tc_api_tep *tep);
void tc_api_cursors_free(struct tc_api_cursors *cursors);
void tc_api_rules_free(struct tc_api_rules *rules);
void tc_api_peers_free(struct tc_api_peers *peers);

/* The machine's CPUs, or the buffer's if it has more. */
uint32_t tc_api_nr_cpus(const struct tracecmd_input *handle);

/* tc_api_fail(), with the handle's log. */
static inline int tc_api_input_fail(const struct tracecmd_input *handle, struct tc_error *err)
{
	return tc_api_fail(&handle->file->ctx, err);
}
