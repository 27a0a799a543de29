/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The codec of the MAPPINGS and USER_NAMES options, which trace-cmd.dat(5) describes. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "symbols/build-id.h"

enum tc_code_kind {
	TC_CODE_FILE = 1, /* file, flags, build_id, text (its path) */
	TC_CODE_MAP, /* ts, pid, file, start, size, offset */
	TC_CODE_FORK, /* ts, pid, tid, parent */
	TC_CODE_EXEC, /* ts, pid */
	TC_CODE_EXIT, /* ts, tid */
	TC_CODE_NAME, /* file, offset, size, text (mangled) */
};

enum tc_code_flag {
	TC_CODE_READ =
		1 << 0, /* the writer read the file: if it gives no build id, there is none */
	TC_CODE_JIT = 1 << 1, /* the path is a perf map's, and offsets are addresses */
	TC_CODE_GONE = 1 << 2, /* what is at the path is known to be another file */
	TC_CODE_FROM_BASE = 1 << 3, /* offsets count in memory, from where the file starts */
};

struct tc_code_record {
	uint16_t kind;
	uint32_t flags;
	uint64_t ts;
	int32_t pid, tid, parent;
	uint64_t file; /* any number that no other file of the trace has */
	uint64_t start, size, offset;
	struct tc_build_id build_id;
	const char *text; /* borrowed */
};

/* A text is cut to what a record can hold. */
void tc_code_encode(const struct tc_code_record *record, bool swap, struct tc_buf *out);
/* False at the end, or with the cursor's error set. Passes over kinds that it does not know. */
bool tc_code_decode(struct tc_cursor *c, struct tc_code_record *out);
/* One line, without its end, and not escaped. */
void tc_code_describe(const struct tc_code_record *record, struct tc_buf *out);

typedef struct tc_error *tc_code_visitor(void *context, const struct tc_code_record *record);
/* Gives the terminated text of a PROCMAPS option as records. Bad lines are left out. */
struct tc_error *tc_code_from_procmaps(const char *text, tc_code_visitor *visit, void *context);
