/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Builds the tables that name a trace's user addresses, for a recorder or an importer. Times are
 * those of the trace's pages, before any correction, and ids are those that its events have. Give
 * mappings, forks, execs and exits in the order of their times; what was there before the recording
 * began has the time 0. An address may be given at any later point. Not thread-safe.
 */
#pragma once

#include "base/buf.h"
#include "symbols/binary.h"

struct tc_collector;

struct tc_collector_options {
	/*
	 * The processes run here and now. Each binary is opened as soon as it is mapped, through
	 * /proc, and so stays readable when its process, mount namespace or name is gone.
	 */
	bool live;
	const char
		*symfs; /* otherwise they are looked for under this, or NULL, once they are used */
	bool swap; /* the trace's byte order is not this machine's */
	const struct tc_context *ctx; /* is warned once of each used binary that cannot be read */
};

struct tc_error *tc_collector_new(const struct tc_collector_options *options,
				  struct tc_collector **out);
void tc_collector_free(struct tc_collector *collector);
TC_DEFINE_AUTO(tc_collector, tc_collector_free)

/* Executable memory. It replaces whatever was at its addresses. */
struct tc_mapping_note {
	uint64_t ts;
	int32_t pid; /* the process */
	uint64_t start, size, offset;
	const char *path; /* as the kernel gives it: "//anon", "", "[vdso]" and " (deleted)" too */
	struct tc_build_id build_id; /* if known; when live, it is read from the file otherwise */
	uint64_t inode; /* or 0 */
};

struct tc_error *tc_collector_map(struct tc_collector *collector,
				  const struct tc_mapping_note *note);
/*
 * The thread `tid` of the process `pid` starts, or is found running. If the two are equal it is a
 * new process, which inherits the mappings of the process `parent` (0 for none).
 */
struct tc_error *tc_collector_fork(struct tc_collector *collector, uint64_t ts, int32_t pid,
				   int32_t tid, int32_t parent);
struct tc_error *tc_collector_exec(struct tc_collector *collector, uint64_t ts, int32_t pid);
struct tc_error *tc_collector_exit(struct tc_collector *collector, uint64_t ts, int32_t tid);
/* When live: notes the threads and mappings that /proc has for a process, unless it is gone. */
struct tc_error *tc_collector_scan(struct tc_collector *collector, uint64_t ts, int32_t pid);

/* The trace has this user address. Every frame of a user stack but the first `is_return`. */
struct tc_error *tc_collector_use(struct tc_collector *collector, uint64_t ts, int32_t tid,
				  uint64_t address, bool is_return);
/* For an unwinder: the collector's binary at an address, and the place in its file. Or NULL. */
struct tc_binary *tc_collector_binary(struct tc_collector *collector, uint64_t ts, int32_t tid,
				      uint64_t address, uint64_t *offset);

/*
 * Appends what is new since the last call: the payloads of a TC_OPTION_MAPPINGS and of a
 * TC_OPTION_USER_NAMES. Leave out one that is empty. This is where symbol tables are read.
 */
struct tc_error *tc_collector_flush(struct tc_collector *collector, struct tc_buf *mappings,
				    struct tc_buf *names);
