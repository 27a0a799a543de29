/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/columns.h"

#include "dat/meta.h"

/* The columns for a task's name. */
#define COMM_WIDTH 16
#define LATENCY_COMM_WIDTH 8
#define GRAPH_COMM_WIDTH 7

struct flag_column {
	const char *letters;
	uint8_t bits[8];
};

static const struct flag_column irq_column = {
	".dDbX",
	{ 0, TC_FLAG_IRQS_OFF, TC_FLAG_IRQS_OFF | TC_FLAG_BH_OFF, TC_FLAG_BH_OFF, TC_FLAG_LAZY },
};
static const struct flag_column resched_column = {
	".nplNbLB",
	{ 0, TC_FLAG_RESCHED, TC_FLAG_PREEMPT, TC_FLAG_LAZY, TC_FLAG_RESCHED | TC_FLAG_PREEMPT,
	  TC_FLAG_RESCHED | TC_FLAG_LAZY, TC_FLAG_LAZY | TC_FLAG_PREEMPT,
	  TC_FLAG_RESCHED | TC_FLAG_LAZY | TC_FLAG_PREEMPT },
};
static const struct flag_column lazy_column = { ".L", { 0, TC_FLAG_LAZY } };
static const struct flag_column context_column = {
	".hsHzZ",
	{ 0, TC_FLAG_HARDIRQ, TC_FLAG_SOFTIRQ, TC_FLAG_HARDIRQ | TC_FLAG_SOFTIRQ, TC_FLAG_NMI,
	  TC_FLAG_NMI | TC_FLAG_HARDIRQ },
};

static bool scan_flag(const char **at, const struct flag_column *column, uint8_t *flags)
{
	for (size_t i = 0; column->letters[i]; i++) {
		if (tc_take_char(at, column->letters[i])) {
			*flags |= column->bits[i];
			return true;
		}
	}
	return false;
}

/* Four or five flags, or the six or seven of PREEMPT_RT, whose third is the lazy one. */
static bool scan_flags(const char **at, struct tc_line_columns *head)
{
	const char *p = *at, *end = p + strcspn(p, " \t|");
	size_t count = end - p;
	uint8_t flags = 0, depths[4] = { 0 };
	size_t nr_depths = 0;

	if (count < 4 || count > 7 || !scan_flag(&p, &irq_column, &flags) ||
	    !scan_flag(&p, &resched_column, &flags))
		return false;
	if (count > 5 && strchr(context_column.letters, p[1]))
		scan_flag(&p, &lazy_column, &flags);
	if (!scan_flag(&p, &context_column, &flags))
		return false;
	for (; p < end; p++) {
		if (*p != '.' && tc_hex_value(*p) < 0)
			return false;
		depths[nr_depths++] = *p == '.' ? 0 : tc_hex_value(*p);
	}
	head->flags = flags;
	head->preempt_count = depths[0] |
			      (count == 5 || count == 7 ? depths[nr_depths - 1] << 4 : 0);
	*at = end;
	return true;
}

static bool scan_bounded(const char **at, uint64_t limit, uint32_t *value)
{
	uint64_t number;

	tc_take_blanks(at);
	if (!tc_take_dec(at, &number) || number >= limit)
		return false;
	*value = number;
	return true;
}

/* "( 1601)" or "(-----)". */
static bool scan_tgid(const char **at, struct tc_line_columns *head)
{
	uint32_t tgid = UINT32_MAX;

	if (!tc_take_char(at, '('))
		return true;
	if (**at == '-')
		*at += strspn(*at, "-");
	else if (!scan_bounded(at, INT32_MAX, &tgid))
		return false;
	head->has_tgid = true;
	head->tgid = (int32_t)tgid;
	return tc_take_char(at, ')') && tc_take_blanks(at);
}

/* Seconds, the latency format's microseconds, or a count. */
static bool scan_time(const char **at, struct tc_line_columns *head)
{
	const char *p = *at;

	if (!tc_take_dec(&p, &head->ts))
		return false;
	head->time = TC_LINE_COLUMNS_NANOSECONDS;
	if (*p == '.')
		return tc_take_fixed(at, 9, &head->ts);
	if (!tc_take_literal(&p, "us"))
		head->time = TC_LINE_COLUMNS_TICKS;
	else if (__builtin_mul_overflow(head->ts, TC_NSEC_PER_USEC, &head->ts))
		return false;
	else if (*p && strchr(" +!#*@$", *p))
		p++;
	*at = p;
	return true;
}

/* report --ts-diff puts "(+12)" before the event's name. */
static void skip_time_difference(const char **at)
{
	const char *p = *at;
	uint64_t difference;

	if (tc_take_literal(&p, "(+") && tc_take_dec(&p, &difference) && tc_take_char(&p, ')')) {
		tc_take_blanks(&p);
		*at = p;
	}
}

/* All that follows the dash after a task's name. Sets the width of that name's column. */
static bool parse_columns(const char *p, struct tc_line_columns *head, size_t *width)
{
	int64_t pid;

	*head = (struct tc_line_columns){ .has_pid = true };
	if (!tc_take_signed(&p, &pid) || pid < -1 || pid > INT32_MAX || !tc_take_blanks(&p) ||
	    !scan_tgid(&p, head))
		return false;
	head->pid = (int32_t)pid;
	if (tc_take_char(&p, '[')) {
		*width = COMM_WIDTH;
		if (!scan_bounded(&p, TC_MAX_CPUS, &head->cpu) || !tc_take_char(&p, ']'))
			return false;
		tc_take_blanks(&p);
		/* trace-cmd 3.3 put a dash here. */
		tc_take_char(&p, '-');
		if (!tc_is_digit(*p) && !scan_flags(&p, head))
			return false;
	} else {
		*width = LATENCY_COMM_WIDTH;
		if (!scan_bounded(&p, TC_MAX_CPUS, &head->cpu) || !scan_flags(&p, head))
			return false;
	}
	tc_take_blanks(&p);
	if (!scan_time(&p, head) || !tc_take_char(&p, ':') || (*p && !tc_take_blanks(&p)))
		return false;
	skip_time_difference(&p);
	head->body = p;
	return true;
}

/*
 * A name is set to the right in its column, so whatever lies left of that column is not part of
 * it. Android's tools write longer names, without spaces.
 */
static void split_name(struct tc_blob text, size_t width, struct tc_line_columns *head)
{
	const char *end = text.data + text.size, *start = text.data;

	if (text.size > width) {
		start = end - width;
		while (!tc_is_blank(*start) && start > tc_chars(text) && !tc_is_blank(start[-1]))
			start--;
	}
	head->before = tc_text_trim(tc_text_between(text.data, start));
	tc_take_blanks(&start);
	head->comm = tc_text_between(start, end);
	head->comm_is_cut = width < COMM_WIDTH && head->comm.size == width;
}

static bool parse_event(const char *line, struct tc_line_columns *head)
{
	for (const char *dash = line; (dash = strchr(dash, '-')); dash++) {
		size_t width;

		if (parse_columns(dash + 1, head, &width)) {
			split_name(tc_text_between(line, dash), width, head);
			return true;
		}
	}
	return false;
}

/* "PID" or "TGID/PID", which ends at `end`. Returns where it starts, or NULL. */
static const char *scan_perf_task(const char *line, const char *end, struct tc_line_columns *head)
{
	const char *start = end, *p;
	int64_t tgid, pid;

	while (start > line && !tc_is_blank(start[-1]))
		start--;
	p = start;
	if (!tc_take_signed(&p, &tgid))
		return NULL;
	pid = tgid;
	head->has_tgid = tc_take_char(&p, '/');
	if ((head->has_tgid && !tc_take_signed(&p, &pid)) || p != end || TC_MIN(pid, tgid) < -1 ||
	    TC_MAX(pid, tgid) > INT32_MAX)
		return NULL;
	head->pid = (int32_t)pid;
	head->tgid = (int32_t)tgid;
	return start;
}

/* "[CPU] TIME: PERIOD SYSTEM:", of which the period is optional. */
static bool parse_perf_columns(const char *p, struct tc_line_columns *head)
{
	const char *number;
	uint64_t period;

	if (!tc_take_char(&p, '[') || !scan_bounded(&p, TC_MAX_CPUS, &head->cpu) ||
	    !tc_take_char(&p, ']') || !tc_take_blanks(&p) || !scan_time(&p, head) ||
	    head->time != TC_LINE_COLUMNS_NANOSECONDS || !tc_take_char(&p, ':') ||
	    !tc_take_blanks(&p))
		return false;
	number = p;
	if (tc_take_dec(&number, &period) && tc_take_blanks(&number))
		p = number;
	while (tc_is_word(*p) || *p == '-')
		p++;
	if (!tc_take_char(&p, ':'))
		return false;
	head->body = p;
	/* "cycles:ppp:" is a counter and its modifiers. */
	return tc_take_word(&p).size > strspn(head->body, "ukhpPGHISDWe") && *p == ':';
}

static bool parse_perf(const char *line, struct tc_line_columns *head)
{
	for (const char *bracket = line; (bracket = strstr(bracket, " [")); bracket++) {
		const char *end = bracket, *task;

		*head = (struct tc_line_columns){ .has_pid = true, .is_perf = true };
		if (!parse_perf_columns(bracket + 1, head))
			continue;
		while (end > line && tc_is_blank(end[-1]))
			end--;
		task = scan_perf_task(line, end, head);
		if (task)
			head->comm = tc_text_trim(tc_text_between(line, task));
		return task != NULL;
	}
	return false;
}

/* "name-pid", centred in its column. */
static bool parse_graph_task(struct tc_blob text, struct tc_line_columns *head)
{
	const char *dash, *p;
	uint32_t pid;

	text = tc_text_trim(text);
	dash = memrchr(text.data, '-', text.size);
	if (!dash || text.size > 2 * COMM_WIDTH)
		return false;
	p = dash + 1;
	if (!scan_bounded(&p, INT32_MAX, &pid) || p != text.data + text.size)
		return false;
	head->has_pid = true;
	head->pid = (int32_t)pid;
	head->comm = tc_text_between(text.data, dash);
	head->comm_is_cut = head->comm.size == GRAPH_COMM_WIDTH;
	return true;
}

/* The absolute time, the relative one, both or neither. */
static void scan_graph_times(const char **at, struct tc_line_columns *head)
{
	for (;;) {
		const char *p = *at;
		struct tc_line_columns column;

		tc_take_blanks(&p);
		if (!scan_time(&p, &column))
			return;
		if (column.time == TC_LINE_COLUMNS_TICKS &&
		    (!tc_take_literal(&p, " us") ||
		     __builtin_mul_overflow(column.ts, TC_NSEC_PER_USEC, &column.ts)))
			return;
		if (!tc_take_blanks(&p) || !tc_take_char(&p, '|'))
			return;
		if (head->time == TC_LINE_COLUMNS_NO_TIME)
			head->ts = column.ts;
		head->time = TC_LINE_COLUMNS_NANOSECONDS;
		*at = p;
	}
}

static bool parse_graph(const char *p, struct tc_line_columns *head)
{
	const char *bar, *flags;

	*head = (struct tc_line_columns){ .is_graph = true };
	scan_graph_times(&p, head);
	if (!scan_bounded(&p, TC_MAX_CPUS, &head->cpu) || !tc_take_literal(&p, ") "))
		return false;
	bar = strchr(p, '|');
	if (bar && parse_graph_task(tc_text_between(p, bar), head))
		p = bar + 1;
	flags = p;
	tc_take_blanks(&flags);
	if (scan_flags(&flags, head)) {
		p = flags;
		/* Old kernels have no bar after the flags. */
		tc_take_literal(&p, " |");
	}
	head->body = p;
	/* Some other column has to tell it from a numbered list. */
	return head->time != TC_LINE_COLUMNS_NO_TIME || head->has_pid ||
	       p[strspn(p, " 0123456789.us+!#*@$<=>")] == '|';
}

bool tc_line_columns_parse(const char *line, struct tc_line_columns *head)
{
	const char *first = line;

	tc_take_blanks(&first);
	return (tc_is_digit(*first) && parse_graph(line, head)) || parse_event(line, head) ||
	       parse_perf(line, head);
}

bool tc_line_columns_resembles(const char *line)
{
	for (const char *colon = line; (colon = strchr(colon, ':')); colon++) {
		const char *p = colon;
		size_t before = colon - line;

		if (before > 4 && tc_is_digit(colon[-4]) && tc_starts_with(colon - 3, "us"))
			return memchr(line, '-', before) != NULL;
		while (p > line && tc_is_digit(p[-1]))
			p--;
		if (colon - p >= 6 && p > line && p[-1] == '.')
			return memchr(line, ']', before) != NULL;
	}
	return false;
}

bool tc_line_columns_parse_switch(const char *line, struct tc_line_columns *prev,
				  struct tc_line_columns *next)
{
	const char *arrow;

	*prev = (struct tc_line_columns){ 0 };
	if (!scan_bounded(&line, TC_MAX_CPUS, &prev->cpu) || !tc_take_literal(&line, ") "))
		return false;
	*next = *prev;
	arrow = strstr(line, " => ");
	return arrow && parse_graph_task(tc_text_between(line, arrow), prev) &&
	       parse_graph_task(tc_text_of(arrow + strlen(" => ")), next);
}

bool tc_line_columns_parse_start(const char *line, uint32_t *cpu)
{
	tc_take_blanks(&line);
	return tc_take_literal(&line, "##### CPU ") && scan_bounded(&line, TC_MAX_CPUS, cpu) &&
	       tc_streq(line, " buffer started ####");
}

bool tc_line_columns_parse_lost(const char *line, struct tc_line_columns *head, int64_t *lost)
{
	const char *start = strstr(line, "CPU:"), *p = start;
	bool by_kernel;

	*head = (struct tc_line_columns){ 0 };
	if (!p || !tc_take_literal(&p, "CPU:") || !scan_bounded(&p, TC_MAX_CPUS, &head->cpu) ||
	    !tc_take_literal(&p, " ["))
		return false;
	head->before = tc_text_trim(tc_text_between(line, start));
	by_kernel = tc_take_literal(&p, "LOST ");
	if (!tc_take_signed(&p, lost) || *lost <= 0)
		*lost = TC_LOST_UNKNOWN;
	tc_take_blanks(&p);
	return tc_streq(p, by_kernel ? "EVENTS]" : "EVENTS DROPPED]");
}
