/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Flame graphs: the call paths of a trace, summed under the name of each task. */
#pragma once

#include "base/buf.h"
#include "spans/spans.h"

enum tc_flame_kind {
	TC_FLAME_ANY, /* calls if the trace has any, or else stacks */
	TC_FLAME_CALLS, /* function graphs, by time */
	TC_FLAME_STACKS, /* stack traces, by count */
	TC_FLAME_OFF_CPU, /* where tasks went to sleep, by the time until they ran again */
};

struct tc_flame_options {
	enum tc_flame_kind kind;
	struct tc_span_options spans; /* but for `kinds`, `paths` and `clip` */
	const struct tc_strings *events; /* NULL, or globs for the events whose stacks count */
};

struct tc_flame_frame {
	const char *name;
	uint64_t offset; /* the weight of all that lies to its left */
	uint64_t total, self;
	uint32_t depth;
};

struct tc_flame {
	enum tc_flame_kind kind; /* never TC_FLAME_ANY */
	bool in_ticks;
	/* Each before its callees, which are in the order of their names. The first is "all". */
	struct tc_flame_frame *frames;
	size_t nr_frames;
	uint64_t left_out;
	struct tc_spans *engine; /* which owns the names */
};

/*
 * The trace must outlive the result. One without the events is TC_EUNSUPPORTED, with the command
 * that would record them.
 */
struct tc_error *tc_flame_new(struct tc_trace *trace, const struct tc_flame_options *options,
			      struct tc_flame **out);
void tc_flame_free(struct tc_flame *flame);
TC_DEFINE_AUTO(tc_flame, tc_flame_free)

/* Writes a line for each path, "task;outer;inner WEIGHT". `name` is for messages. */
struct tc_error *tc_flame_write_folded(const struct tc_flame *flame, int fd, const char *name);
/* Writes one SVG file that needs no other, with zoom and search. */
struct tc_error *tc_flame_write_svg(const struct tc_flame *flame, const char *title, int fd,
				    const char *name);
