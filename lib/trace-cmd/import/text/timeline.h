/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events of a text, from when they are read until the file is written. */
#pragma once

#include "import/text/body.h"
#include "import/text/columns.h"
#include "import/text/tally.h"
#include "import/text/types.h"

/* One CPU of one instance. */
struct tc_text_lane {
	uint16_t buffer, cpu;
	uint64_t last_ts;
	int64_t lost; /* before its next event */
	bool starts_here; /* a line said that older events than its next one were overwritten */
	uint64_t overwritten; /* the timeline's count when it last had an event */
	/* Where lines name no task: the one that runs now, and the one before the first switch. */
	int32_t pid, first_pid;
};

/* Stands for the task of a lane that no line has named. No real pid is so high. */
static inline int32_t tc_text_lane_unknown_pid(const struct tc_text_lane *lane)
{
	return (1 << 22) + 1 + lane->cpu;
}

/* Where and when an event happened, and which lines told of it. */
struct tc_origin {
	struct tc_text_lane *lane;
	uint64_t ts;
	int32_t pid, tgid;
	uint8_t flags, preempt_count;
	uint64_t line;
	uint32_t nr_lines;
};

/* Start with { .out = ... }. */
struct tc_timeline {
	struct tc_output *out;
	struct tc_types types;
	struct tc_strings instances;
	struct tc_map lanes;
	struct tc_map cut_names; /* the pids whose names came from a narrow column */
	uint32_t nr_cpus; /* raise it if a header says that there are more */
	uint64_t overwritten; /* events of any CPU, by the headers so far */
	size_t most_frames;
	bool in_ticks;
	struct tc_line_tally backwards;
};

void tc_timeline_free(struct tc_timeline *timeline);

/* The top buffer is the instance "". `lane` is NULL if there are too many instances. */
struct tc_error *tc_timeline_lane(struct tc_timeline *timeline, struct tc_blob instance,
				  uint32_t cpu, struct tc_text_lane **lane);
/* Takes the name of a line's task. */
struct tc_error *tc_timeline_name(struct tc_timeline *timeline, const struct tc_line_columns *head);
void tc_timeline_lose(struct tc_timeline *timeline, struct tc_text_lane *lane, int64_t count);

struct tc_error *tc_timeline_add(struct tc_timeline *timeline, const struct tc_origin *origin,
				 struct tc_blob name, const char *body);
/* `frames` has a newline after each. */
struct tc_error *tc_timeline_add_stack(struct tc_timeline *timeline, const struct tc_origin *origin,
				       enum tc_stack_kind kind, struct tc_blob frames,
				       size_t count);
/* Gives the file a format for events like this one, even if it gets none. */
struct tc_error *tc_timeline_expect(struct tc_timeline *timeline, const char *name,
				    const char *body);

/* Starts the file, and writes all but what tc_output_finish() does. */
struct tc_error *tc_timeline_write(struct tc_timeline *timeline);
