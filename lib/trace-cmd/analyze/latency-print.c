/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tables of one latency measurement, and of the change between two. */
#include "analyze/latency.h"

#include "base/units.h"

static bool nests(const struct tc_latency *latency)
{
	enum tc_span_kind kind = latency->options.kind->span;

	return (kind == TC_SPAN_CALL && !latency->options.spans.bare_exits) ||
	       kind == TC_SPAN_MARKER || kind == TC_SPAN_IRQ;
}

static const char *name_heading(const struct tc_latency *latency)
{
	const struct tc_latency_options *options = &latency->options;
	const struct tc_field *key = options->spans.between[0].field;

	if (options->by != TC_BY_NAME)
		return "task";
	switch (options->kind->span) {
	case TC_SPAN_PAIR:
		return key ? key->name : "cpu";
	case TC_SPAN_BLOCK:
		return "device";
	case TC_SPAN_WAKEUP:
	case TC_SPAN_PREEMPT:
		return "task";
	case TC_SPAN_IRQ:
		return "interrupt";
	default:
		return options->kind->name;
	}
}

static struct tc_cell pid_cell(const struct tc_latency *latency,
			       const struct tc_latency_group *group)
{
	return latency->options.by == TC_BY_TASK && group != &latency->all ?
		       tc_cell_int(group->pid) :
		       TC_NO_CELL;
}

/* Empty if there is no group, or no span to give the figure. */
static struct tc_cell figure_cell(const struct tc_latency_group *group, enum tc_figure figure)
{
	if (figure == TC_FIGURE_COUNT)
		return tc_cell_uint(group ? group->figures[figure] : 0);
	return group && group->figures[TC_FIGURE_COUNT] ? tc_cell_uint(group->figures[figure]) :
							  TC_NO_CELL;
}

static void say_title(const struct tc_latency *latency, struct tc_tables *tables)
{
	const struct tc_span_end *ends = latency->options.spans.between;

	if (latency->options.kind->span == TC_SPAN_PAIR)
		tc_tables_say(tables, "Time from %s to the next %s with the same %s",
			      ends[0].event->name, ends[1].event->name,
			      ends[0].field ? ends[0].field->name : "CPU");
	else
		tc_tables_say(tables, "%s", latency->options.kind->title);
}

static void say_counts(const struct tc_latency *latency, const char *prefix,
		       struct tc_tables *tables)
{
	const struct tc_latency_kind *kind = latency->options.kind;
	uint64_t count = latency->all.figures[TC_FIGURE_COUNT];
	const char *limit = tc_spans_counts(latency->engine)->limit;
	char left_out[160] = "";

	if (latency->left_out && limit)
		snprintf(left_out, sizeof(left_out),
			 "; %s more left out, past the limit of %s or with an end missing",
			 tc_show_count(latency->left_out).text, limit);
	else if (latency->left_out)
		snprintf(left_out, sizeof(left_out), "; %s more left out, %s",
			 tc_show_count(latency->left_out).text,
			 kind->span == TC_SPAN_PAIR ?
				 "unmatched or broken by lost events" :
				 "cut by the trace's ends or by missing events");
	tc_tables_say(tables, "%s%s %s%s", prefix, tc_show_count(count).text,
		      count == 1 ? kind->singular : kind->plural, left_out);
}

static void print_total(const struct tc_latency *latency, struct tc_tables *tables)
{
	static const struct tc_column columns[] = {
		{ .name = "kind" },
		{ .name = "count", .unit = TC_UNIT_COUNT },
		{ .name = "left_out", .unit = TC_UNIT_COUNT },
		{ .name = "p50", .unit = TC_UNIT_DURATION },
		{ .name = "p99", .unit = TC_UNIT_DURATION },
		{ .name = "max", .unit = TC_UNIT_DURATION },
		{ .name = "total", .unit = TC_UNIT_DURATION },
	};
	static const struct tc_table table = { "total", TC_COLUMNS(columns), .is_record = true };
	const struct tc_latency_group *all = &latency->all;
	struct tc_cell cells[] = {
		tc_cell_text(latency->options.kind->name), figure_cell(all, TC_FIGURE_COUNT),
		tc_cell_uint(latency->left_out),	   figure_cell(all, TC_FIGURE_P50),
		figure_cell(all, TC_FIGURE_P99),	   figure_cell(all, TC_FIGURE_MAX),
		figure_cell(all, TC_FIGURE_TOTAL),
	};

	tc_table_begin(tables, &table);
	tc_table_row(tables, cells);
	tc_table_end(tables);
}

/* The buckets from the first that is used to the last. */
struct bucket_range {
	unsigned int first, end;
};

static struct bucket_range used_buckets(const struct tc_latency_group *group)
{
	struct bucket_range range = { 0, group->buckets ? TC_NR_BUCKETS : 0 };

	while (range.end && !group->buckets[range.end - 1])
		range.end--;
	while (range.first < range.end && !group->buckets[range.first])
		range.first++;
	return range;
}

static struct tc_error *put_group(const struct tc_latency *latency,
				  const struct tc_latency_group *group, struct tc_tables *tables)
{
	struct bucket_range range = used_buckets(&latency->all);
	/* The sum over all nested calls would count the same time again and again. */
	bool has_total = group != &latency->all || !nests(latency);
	TC_AUTO_BUF shape = { 0 };

	tc_tables_sparkline(tables, &shape, group->buckets + range.first, range.end - range.first,
			    0);
	tc_table_row(tables,
		     (struct tc_cell[]){
			     tc_cell_text(group->name), pid_cell(latency, group),
			     figure_cell(group, TC_FIGURE_COUNT), figure_cell(group, TC_FIGURE_P50),
			     figure_cell(group, TC_FIGURE_P99), figure_cell(group, TC_FIGURE_MAX),
			     has_total ? figure_cell(group, TC_FIGURE_TOTAL) : TC_NO_CELL,
			     nests(latency) ? figure_cell(group, TC_FIGURE_SELF) : TC_NO_CELL,
			     tc_cell_text(tc_buf_str(&shape)) });
	return tc_buf_error(&shape);
}

static void say_hidden(size_t hidden, struct tc_tables *tables)
{
	if (hidden)
		tc_tables_say(tables, "and %s more (--top 0 shows all)",
			      tc_show_count(hidden).text);
}

static struct tc_error *print_groups(const struct tc_latency *latency, struct tc_tables *tables)
{
	const struct tc_column columns[] = {
		{ .name = "name", .heading = name_heading(latency) },
		{ .name = "pid", .flags = TC_COLUMN_OPTIONAL },
		{ .name = "count", .unit = TC_UNIT_COUNT },
		{ .name = "p50", .unit = TC_UNIT_DURATION },
		{ .name = "p99", .unit = TC_UNIT_DURATION },
		{ .name = "max", .unit = TC_UNIT_DURATION },
		{ .name = "total", .unit = TC_UNIT_DURATION },
		{ .name = "self", .unit = TC_UNIT_DURATION, .flags = TC_COLUMN_OPTIONAL },
		{ .name = "histogram", .flags = TC_COLUMN_ONLY_IN_TEXT },
	};
	const struct tc_table table = { "groups", TC_COLUMNS(columns) };
	struct tc_error *err = NULL;

	tc_table_begin(tables, &table);
	if (tc_tables_are_prose(tables) && latency->nr_groups + latency->nr_dropped > 1)
		err = put_group(latency, &latency->all, tables);
	for (size_t i = 0; i < latency->nr_shown && !err; i++)
		err = put_group(latency, latency->groups[i], tables);
	tc_table_end(tables);
	say_hidden(latency->nr_groups + latency->nr_dropped - latency->nr_shown, tables);
	return err;
}

/* Without the first two, the columns of one histogram. */
static const struct tc_column bucket_columns[] = {
	{ .name = "name" },
	{ .name = "pid", .flags = TC_COLUMN_OPTIONAL },
	{ .name = "from", .unit = TC_UNIT_DURATION },
	{ .name = "below", .unit = TC_UNIT_DURATION },
	{ .name = "count", .unit = TC_UNIT_COUNT },
	{ .name = "", .unit = TC_UNIT_BAR },
};

#define NR_GROUP_COLUMNS 2

static void put_buckets(const struct tc_latency *latency, const struct tc_latency_group *group,
			bool named, struct tc_tables *tables)
{
	struct bucket_range range = used_buckets(group);
	uint64_t largest = 0;

	for (unsigned int i = range.first; i < range.end; i++)
		largest = TC_MAX(largest, group->buckets[i]);
	for (unsigned int i = range.first; i < range.end; i++) {
		struct tc_cell cells[] = {
			tc_cell_text(group->name),
			pid_cell(latency, group),
			tc_cell_uint(tc_bucket_low(i)),
			i + 1 < TC_NR_BUCKETS ? tc_cell_uint(tc_bucket_low(i + 1)) : TC_NO_CELL,
			tc_cell_uint(group->buckets[i]),
			tc_cell_real((double)group->buckets[i] / (double)largest),
		};

		tc_table_row(tables, named ? cells : cells + NR_GROUP_COLUMNS);
	}
}

static void print_histogram(const struct tc_latency *latency, const struct tc_latency_group *group,
			    struct tc_tables *tables)
{
	static const struct tc_table table = {
		.name = "histogram",
		.columns = bucket_columns + NR_GROUP_COLUMNS,
		.nr_columns = TC_ARRAY_SIZE(bucket_columns) - NR_GROUP_COLUMNS,
		.indent = 2,
	};

	tc_tables_gap(tables);
	if (group == &latency->all)
		tc_tables_say(tables, "Histogram of all %s", latency->options.kind->plural);
	else if (latency->options.by == TC_BY_TASK)
		tc_tables_say(tables, "Histogram of %s-%d", group->name, group->pid);
	else
		tc_tables_say(tables, "Histogram of %s", group->name);
	tc_table_begin(tables, &table);
	put_buckets(latency, group, false, tables);
	tc_table_end(tables);
}

/* For when spans began or ended, but none did both. */
static void advise(const struct tc_latency *latency, struct tc_tables *tables)
{
	const struct tc_selection *selection = latency->options.spans.selection;
	enum tc_span_kind kind = latency->options.kind->span;

	if (!latency->left_out || kind == TC_SPAN_PAIR || kind == TC_SPAN_MARKER ||
	    tc_spans_counts(latency->engine)->limit)
		return;
	if (selection && (selection->from.set || selection->to.set))
		tc_tables_say(tables, "Only those that lie wholly in the time range count.");
	else
		tc_tables_say(tables, "To record both ends: %s", tc_span_record_line(kind));
}

struct tc_error *tc_latency_print(const struct tc_latency *latency, bool each,
				  struct tc_tables *tables)
{
	static const struct tc_table histograms = { "histograms", TC_COLUMNS(bucket_columns) };
	bool prose = tc_tables_are_prose(tables);

	say_title(latency, tables);
	say_counts(latency, "", tables);
	if (!prose)
		print_total(latency, tables);
	if (prose && !latency->nr_groups) {
		advise(latency, tables);
		return NULL;
	}
	TC_TRY(print_groups(latency, tables));
	print_histogram(latency, &latency->all, tables);
	if (prose) {
		for (size_t i = 0; each && i < latency->nr_shown; i++)
			print_histogram(latency, latency->groups[i], tables);
		return NULL;
	}
	tc_table_begin(tables, &histograms);
	for (size_t i = 0; i < latency->nr_shown; i++)
		put_buckets(latency, latency->groups[i], true, tables);
	tc_table_end(tables);
	return NULL;
}

/* A group in two runs. One of them may lack it. */
struct change {
	const char *name;
	const struct tc_latency_group *before, *after;
	uint64_t size;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct change *)a)->name, ((const struct change *)b)->name);
}

static int compare_changes(const void *a, const void *b)
{
	const struct change *one = a, *other = b;

	if (one->size != other->size)
		return one->size > other->size ? -1 : 1;
	return compare_names(a, b);
}

/* `changes` has room for the groups of both. Returns how many there are. */
static size_t match_groups(const struct tc_latency *before, const struct tc_latency *after,
			   struct change *changes)
{
	enum tc_figure figure = after->options.sort;
	size_t count = 0;

	for (size_t i = 0; i < after->nr_groups; i++)
		changes[count++] =
			(struct change){ after->groups[i]->name, .after = after->groups[i] };
	qsort(changes, count, sizeof(*changes), compare_names);
	for (size_t i = 0; i < before->nr_groups; i++) {
		struct change key = { before->groups[i]->name, .before = before->groups[i] };
		struct change *found =
			bsearch(&key, changes, after->nr_groups, sizeof(key), compare_names);

		if (found)
			found->before = key.before;
		else
			changes[count++] = key;
	}
	for (struct change *change = changes; change < changes + count; change++) {
		uint64_t old = change->before ? change->before->figures[figure] : 0;
		uint64_t new = change->after ? change->after->figures[figure] : 0;

		change->size = TC_MAX(old, new) - TC_MIN(old, new);
	}
	qsort(changes, count, sizeof(*changes), compare_changes);
	return count;
}

static void put_change(const struct change *change, struct tc_tables *tables)
{
	struct tc_cell cells[1 + 3 * TC_NR_FIGURES] = { tc_cell_text(change->name) };

	for (enum tc_figure figure = 0; figure < TC_NR_FIGURES; figure++) {
		struct tc_cell old = figure_cell(change->before, figure);
		struct tc_cell new = figure_cell(change->after, figure);

		cells[1 + 3 * figure] = new;
		cells[2 + 3 * figure] = old;
		if (old.type != TC_CELL_NULL && new.type != TC_CELL_NULL && old.u)
			cells[3 + 3 * figure] =
				tc_cell_real(100 * ((double)new.u - (double)old.u) / (double)old.u);
	}
	tc_table_row(tables, cells);
}

struct change_table {
	struct tc_table table;
	struct tc_column columns[1 + 3 * TC_NR_FIGURES];
	char names[TC_NR_FIGURES][2][32];
};

/* Text has room for the count, the percentiles, the maximum and the figure that is sorted by. */
static void describe_columns(const struct tc_latency *after, struct change_table *out)
{
	out->table = (struct tc_table){ TC_COLUMNS(out->columns) };
	out->columns[0] = (struct tc_column){ .name = "name", .heading = name_heading(after) };
	for (enum tc_figure figure = 0; figure < TC_NR_FIGURES; figure++) {
		enum tc_unit unit = figure == TC_FIGURE_COUNT ? TC_UNIT_COUNT : TC_UNIT_DURATION;
		bool sorted = figure == after->options.sort;
		unsigned int flags = figure > TC_FIGURE_MAX && !sorted ? TC_COLUMN_NOT_IN_TEXT : 0;
		struct tc_column *column = &out->columns[1 + 3 * figure];
		char *was = out->names[figure][0], *change = out->names[figure][1];
		const char *name = tc_figure_name(figure);

		snprintf(was, sizeof(out->names[0][0]), "baseline_%s", name);
		snprintf(change, sizeof(out->names[0][0]), "%s_change_percent", name);
		column[0] = (struct tc_column){ name, unit, flags, NULL };
		column[1] = (struct tc_column){ was, unit, flags, "was" };
		if (figure != TC_FIGURE_P50 && figure != TC_FIGURE_P99 && !sorted)
			flags = TC_COLUMN_NOT_IN_TEXT;
		column[2] = (struct tc_column){ change, TC_UNIT_PERCENT, flags | TC_COLUMN_SIGN,
						"change" };
	}
}

struct tc_error *tc_latency_print_change(const struct tc_latency *before,
					 const struct tc_latency *after, size_t top,
					 struct tc_tables *tables)
{
	TC_AUTO_FREE struct change *changes =
		calloc(before->nr_groups + after->nr_groups + 1, sizeof(*changes));
	const struct change all = { after->all.name, &before->all, &after->all, 0 };
	struct change_table layout;
	size_t count;

	TC_TRY_ALLOC(changes);
	if (before->in_ticks != after->in_ticks)
		return tc_error_new(TC_EFAILED, "one trace is timed in nanoseconds and the other "
						"in a counter's ticks, so they cannot be compared");
	count = match_groups(before, after, changes);
	top = top ? TC_MIN(top, count) : count;
	describe_columns(after, &layout);
	say_title(after, tables);
	say_counts(after, "Now:      ", tables);
	say_counts(before, "Baseline: ", tables);
	if (!tc_tables_are_prose(tables)) {
		layout.table.name = "total";
		layout.table.is_record = true;
		tc_table_begin(tables, &layout.table);
		put_change(&all, tables);
		tc_table_end(tables);
	}
	layout.table.name = "groups";
	layout.table.is_record = false;
	tc_table_begin(tables, &layout.table);
	if (tc_tables_are_prose(tables) && count > 1)
		put_change(&all, tables);
	for (size_t i = 0; i < top; i++)
		put_change(&changes[i], tables);
	tc_table_end(tables);
	say_hidden(count - top, tables);
	return NULL;
}
