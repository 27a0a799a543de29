/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The columns before an event's body, in each layout that the kernel and trace-cmd have printed. */
#pragma once

#include "import/text/scan.h"

enum tc_line_columns_time {
	TC_LINE_COLUMNS_NO_TIME,
	TC_LINE_COLUMNS_NANOSECONDS,
	TC_LINE_COLUMNS_TICKS, /* of a clock that does not count time */
};

/* The texts point into the line. */
struct tc_line_columns {
	uint64_t ts;
	enum tc_line_columns_time time;
	uint32_t cpu;
	int32_t pid, tgid; /* the tgid is -1 if the kernel did not know it */
	bool has_pid, has_tgid;
	uint8_t flags, preempt_count; /* as in a record */
	bool is_graph; /* the body starts with function_graph's duration column */
	bool is_perf; /* the line is of `perf script` */
	bool comm_is_cut; /* the name fills a column that is narrower than names can be */
	struct tc_blob comm;
	struct tc_blob before; /* what came before the name: an instance, or an unknown prefix */
	const char *body;
};

/* `line` has no prefix. False if it is not an event. */
bool tc_line_columns_parse(const char *line, struct tc_line_columns *head);
/* Whether a line that is no event holds a CPU and a time as an event would. */
bool tc_line_columns_resembles(const char *line);

/* function_graph's " 1)  bash-12  =>  sshd-34", as the heads of the two tasks. */
bool tc_line_columns_parse_switch(const char *line, struct tc_line_columns *prev,
				  struct tc_line_columns *next);

/* "##### CPU 1 buffer started ####", before a CPU's oldest event in a buffer that overflowed. */
bool tc_line_columns_parse_start(const char *line, uint32_t *cpu);

/* "CPU:1 [LOST 5 EVENTS]" and its kin. Sets `cpu` and `before`; `lost` may be TC_LOST_UNKNOWN. */
bool tc_line_columns_parse_lost(const char *line, struct tc_line_columns *head, int64_t *lost);
