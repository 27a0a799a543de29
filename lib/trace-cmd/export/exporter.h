/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the formats share. One thread reads batches and prepares them, workers format them, and the
 * results are committed in order by the first thread.
 */
#pragma once

#include "base/io.h"
#include "export/export.h"
#include "render/values.h"

/* One event type of one input. A format embeds it, first, in a struct of its own. */
struct tc_export_type {
	struct tc_event_columns columns;
	char *system, *name; /* of only letters, digits and _.-, and never empty */
	uint32_t input;
	uint32_t index; /* types are numbered as they appear */
};

/* One batch on its way. A format embeds it, first, in a struct of its own, which is used again. */
struct tc_export_job {
	struct tc_job job;
	struct tc_exporter *exporter;
	struct tc_batch *batch; /* NULL while the job is free */
	const struct tc_export_type **types; /* of each row */
	size_t *ends; /* in `out`, of each row's bytes, if the format sets them */
	size_t capacity;
	struct tc_column_reader reader;
	struct tc_buf out;
};

/* A format embeds it, first, in a struct of its own. */
struct tc_exporter {
	const struct tc_export_ops *ops;
	struct tc_trace *trace;
	const struct tc_export_options *options;
	struct tc_outfile *file; /* one of these two */
	struct tc_folder *folder;
	struct tc_export_type **types; /* not for workers: it moves */
	size_t nr_types;
};

/* The structs start zeroed. All is optional but the sizes. */
struct tc_export_ops {
	size_t exporter_size, type_size, job_size;
	bool makes_folder;
	bool current_names; /* a row has its task's name at that moment, not the saved one */
	bool mark_gaps; /* as for a stream: rows that are TC_ROW_HIDDEN are not to be exported */
	struct tc_error *(*begin)(struct tc_exporter *e);
	struct tc_error *(*add_type)(struct tc_exporter *e, struct tc_export_type *type);
	struct tc_error *(*prepare)(struct tc_exporter *e, struct tc_export_job *job);
	/* Appends to `out`. It may read only what no later batch changes. */
	void (*format)(const struct tc_exporter *e, struct tc_export_job *job);
	/* Without it, `out` goes to the file. */
	struct tc_error *(*commit)(struct tc_exporter *e, const struct tc_export_job *job);
	struct tc_error *(*finish)(struct tc_exporter *e);
	void (*release_type)(struct tc_export_type *type);
	void (*release_job)(struct tc_export_job *job);
	void (*release)(struct tc_exporter *e);
};

extern const struct tc_export_ops tc_export_perfetto, tc_export_ctf, tc_export_json, tc_export_csv,
	tc_export_pprof;

/* Skipped damage counts as a loss. */
static inline int64_t tc_export_lost(const struct tc_row *row)
{
	return row->flags & TC_ROW_AFTER_DAMAGE ? TC_LOST_UNKNOWN : row->lost;
}

/* These two are 0 for a record too short to have them. */
static inline uint8_t tc_export_flags(const struct tc_row *row)
{
	return row->size >= 4 ? row->data[2] : 0;
}

static inline uint8_t tc_export_preempt_count(const struct tc_row *row)
{
	return row->size >= 4 ? row->data[3] : 0;
}

/* The bytes that `format` made for one row. */
static inline struct tc_blob tc_export_row_bytes(const struct tc_export_job *job, size_t row)
{
	size_t start = row ? job->ends[row - 1] : 0;

	return (struct tc_blob){ job->out.data + start, job->ends[row] - start };
}

/*
 * Appends the text, and returns true, if it is only printable ASCII that means nothing special in
 * JSON or CSV, as nearly all is. Otherwise it appends nothing.
 */
static inline bool tc_export_put_plain(struct tc_buf *out, struct tc_blob text)
{
	const uint64_t special = UINT64_C(0xffffffff) | UINT64_C(1) << '"' | UINT64_C(1) << ',' |
				 UINT64_C(1) << ';';
	const uint8_t *from = text.data;
	char *to = tc_buf_reserve(out, text.size);

	for (size_t i = 0; to && i < text.size; i++) {
		uint8_t c = from[i];

		if (c < 64 ? special >> c & 1 : c == '\\' || c >= 0x7f)
			return false;
		to[i] = (char)c;
	}
	out->len += to ? text.size : 0;
	return true;
}
