/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the formats share. One thread at a time reads a batch and prepares it, and any formats it.
 * The first thread commits the results in order, meanwhile, but never during an `add_type`.
 */
#pragma once

#include "base/io.h"
#include "export/direct.h"
#include "export/export.h"
#include "render/piece.h"
#include "render/values.h"

/* One event type of one input. A format embeds it, first, in a struct of its own. */
struct tc_export_type {
	struct tc_event_columns columns;
	struct tc_direct *direct; /* for each column */
	char *system, *name; /* of only letters, digits and _.-, and never empty */
	uint32_t input;
	uint32_t index; /* types are numbered as they appear */
};

/* One batch on its way. A format embeds it, first, in a struct of its own, which is used again. */
struct tc_export_job {
	struct tc_batch *batch; /* the last that it was given, or NULL */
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
 * A format makes room for a whole row at once, and keeps its place in a pointer, `to`. What may
 * need more goes to the buffer after the first of these, and the second makes that room again.
 */
static inline struct tc_buf *tc_export_pause(struct tc_buf *out, const char *to)
{
	out->len = to - out->data;
	return out;
}

/* For what every row has, and for what quick writers leave past their ends. */
#define TC_EXPORT_COMMON_ROOM 320U

#define TC_EXPORT_RESUME(to, out, room)                                                            \
	do {                                                                                       \
		if (TC_UNLIKELY(!((to) = tc_buf_reserve(out, room))))                              \
			return;                                                                    \
	} while (0)

/* It needs room for TC_DIGITS_MAX bytes. */
static TC_ALWAYS_INLINE char *tc_export_put_integer(char *to, int64_t value, bool is_signed)
{
	return TC_UNLIKELY(value < 0 && is_signed) ? tc_put_sdec(to, value) :
						     tc_put_long_number(to, value);
}

static inline void tc_export_add_integer(struct tc_buf *out, int64_t value, bool is_signed)
{
	if (is_signed)
		tc_buf_sdec(out, value);
	else
		tc_buf_udec(out, value);
}

/* Whether these are all printable ASCII that means nothing special in JSON or CSV. */
static inline bool tc_export_are_plain(uint64_t some, uint64_t more)
{
	tc_word_pair special = tc_special_bytes((tc_word_pair){ some, more });

	return !(special[0] | special[1]);
}

/* Copies the text, and returns whether it is all plain. The last piece overlaps the one before. */
static TC_ALWAYS_INLINE bool tc_export_copy_plain(char *to, struct tc_blob text)
{
	const uint8_t *from = text.data;
	size_t size = text.size;
	uint64_t first, last;

	for (; TC_UNLIKELY(size > 16); from += 8, to += 8, size -= 8) {
		first = tc_load64(from, false);
		tc_store64(to, first, false);
		if (!tc_export_are_plain(first, first))
			return false;
	}
	if (size >= 8) {
		first = tc_load64(from, false);
		last = tc_load64(from + size - 8, false);
		tc_store64(to, first, false);
		tc_store64(to + size - 8, last, false);
		return tc_export_are_plain(first, last);
	}
	if (size >= 4) {
		first = tc_load32(from, false);
		last = tc_load32(from + size - 4, false);
		tc_store32(to, first, false);
		tc_store32(to + size - 4, last, false);
		return tc_export_are_plain(first << 32 | last, first << 32 | last);
	}
	first = UINT64_C(0x2020202020202020);
	for (size_t i = 0; i < size; i++) {
		to[i] = (char)from[i];
		first = first << 8 | from[i];
	}
	return tc_export_are_plain(first, first);
}

/* Appends the text, and returns true, if it is plain, as nearly all is. Otherwise nothing. */
static TC_ALWAYS_INLINE bool tc_export_put_plain(struct tc_buf *out, struct tc_blob text)
{
	char *to = tc_buf_reserve(out, text.size);

	if (TC_UNLIKELY(!to))
		return true;
	if (TC_UNLIKELY(!tc_export_copy_plain(to, text)))
		return false;
	out->len += text.size;
	return true;
}
