/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An analysis is made from options, is fed rows or the spans that they make, and gives its tables
 * at any moment. A new one is a struct tc_analysis_type and a line in tc_analysis_types[].
 * One thread at a time.
 */
#pragma once

#include "spans/spans.h"
#include "table/table.h"

enum tc_setting_type {
	TC_SETTING_FLAG, /* bool: "true", "false", "1" or "0" */
	TC_SETTING_COUNT, /* size_t */
	TC_SETTING_TEXT, /* const char * */
	TC_SETTING_LIST, /* struct tc_strings, to which each value is added */
	TC_SETTING_CHOICE, /* an enum: the index of one of `choices` */
};

/* A member of an analysis's options, for callers that know it only by name. */
struct tc_analysis_option {
	const char *name;
	enum tc_setting_type type;
	size_t offset;
	const char *const *choices; /* ended by NULL; "" is one that cannot be asked for */
};

/* The first member of each analysis's own struct. */
struct tc_analysis {
	const struct tc_analysis_type *type;
	struct tc_trace *trace;
	struct tc_trace *host; /* of a guest, or NULL: see guest.h. Borrowed; set before it runs. */
	/* What to read. `start` sets `kinds` and the like; with no kinds, it is fed only rows. */
	struct tc_span_options spans;
	struct tc_stream_options stream; /* for those rows; `start` may add to it */
	void *options; /* a copy of those that it was made with */
	struct tc_spans *engine; /* NULL with no kinds */
	struct tc_stream *rows; /* with no kinds, that of tc_analysis_run(); or NULL */
	bool was_run; /* by tc_analysis_run(), so the trace can be read again */
};

struct tc_analysis_type {
	const char *name;
	size_t size; /* of its struct, which starts zeroed */
	const struct tc_analysis_option *options; /* ended by one without a name; or NULL */
	const void *defaults; /* its struct of options */
	size_t options_size;
	/* All that `result` can give, for SQL to declare; the main one first, and NULL last. */
	const struct tc_table *const *tables;
	bool uses_host;

	struct tc_error *(*start)(struct tc_analysis *analysis, const void *options);
	/* Optional, with no kinds: it reads the trace by itself, in place of being fed. */
	struct tc_error *(*run)(struct tc_analysis *analysis);
	struct tc_error *(*feed)(struct tc_analysis *analysis, const struct tc_span_batch *batch);
	/*
	 * Optional: takes in an analysis with the same options that was fed the spans after its
	 * own, and is then freed. With it, a trace that has checkpoints is read in parts, side by
	 * side.
	 */
	struct tc_error *(*merge)(struct tc_analysis *analysis, struct tc_analysis *part);
	/* Optional, with no kinds: no more rows will come, so it counts what it held back. */
	struct tc_error *(*finish)(struct tc_analysis *analysis);
	/*
	 * Optional, after a pass over a whole trace. It may refuse a trace that lacks its events,
	 * or change `spans` and ask for another pass, with a new engine.
	 */
	struct tc_error *(*end)(struct tc_analysis *analysis, bool *again);
	struct tc_error *(*result)(struct tc_analysis *analysis, struct tc_result *out);
	/* Optional: how it differs from an earlier one with the same options. */
	struct tc_error *(*compare)(struct tc_analysis *analysis, struct tc_analysis *baseline,
				    struct tc_result *out);
	void (*clear)(struct tc_analysis *analysis); /* also after a `start` that failed */
};

extern const struct tc_analysis_type *const tc_analysis_types[]; /* ended by NULL */

/* An unknown name is TC_EUSAGE. */
struct tc_error *tc_analysis_find(const char *name, const struct tc_analysis_type **out);

/* Options that are set by name. `values` is the type's struct of options. Zeroed is empty. */
struct tc_analysis_settings {
	const struct tc_analysis_type *type;
	void *values;
	struct tc_strings texts;
};

struct tc_error *tc_analysis_settings_init(struct tc_analysis_settings *settings,
					   const struct tc_analysis_type *type);
/* The value is copied. A wrong name or value is TC_EUSAGE. */
struct tc_error *tc_analysis_set(struct tc_analysis_settings *settings, const char *name,
				 const char *value);
void tc_analysis_settings_free(struct tc_analysis_settings *settings);

/*
 * `scope` gives the selection, the buffers and the pool. `options` is the type's struct, or NULL
 * for its defaults. The trace, and what those two point to, must outlive the analysis.
 */
struct tc_error *tc_analysis_new(const struct tc_analysis_type *type, struct tc_trace *trace,
				 const struct tc_span_options *scope, const void *options,
				 struct tc_analysis **out);
void tc_analysis_free(struct tc_analysis *analysis);
TC_DEFINE_AUTO(tc_analysis, tc_analysis_free)

/* Feeds it the whole trace. One without the events that it needs is TC_EUNSUPPORTED. */
struct tc_error *tc_analysis_run(struct tc_analysis *analysis);
/* For that: feeds it all that its engine reads. */
struct tc_error *tc_analysis_read(struct tc_analysis *analysis);
/* Or does so in parts, if it can, and sets `done`. */
struct tc_error *tc_analysis_read_parts(struct tc_analysis *analysis, bool *done);
/* Instead of a run, for a caller with a stream of its own, made with the analysis's `stream`
 * options. */
struct tc_error *tc_analysis_feed(struct tc_analysis *analysis, const struct tc_row *rows,
				  size_t nr_rows);
/* After the last of those rows: what is still open is counted as left out. */
struct tc_error *tc_analysis_finish(struct tc_analysis *analysis);

/*
 * The tables so far or, with a `baseline`, those of the change from it. They can be read until
 * either is fed, asked again or freed. Free `out` even on failure.
 */
struct tc_error *tc_analysis_result(struct tc_analysis *analysis, struct tc_analysis *baseline,
				    struct tc_result *out);
