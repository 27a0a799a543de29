/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tables of one latency measurement, and of the change between two. */
#include "analyze/describe.h"
#include "analyze/latency-code.h"
#include "analyze/latency-steal.h"

/* Null if there is no group, or no span to give the figure. */
static struct tc_datum figure_of(const struct tc_latency_group *group, enum tc_figure figure)
{
	if (figure == TC_FIGURE_COUNT)
		return tc_datum_uint(group ? group->figures[figure] : 0);
	return TC_DATUM_IF(group && group->figures[TC_FIGURE_COUNT],
			   tc_datum_uint(group->figures[figure]));
}

static struct tc_datum pid_of(const struct tc_latency *l, const struct tc_latency_group *group)
{
	return TC_DATUM_IF((l->by == TC_BY_TASK ||
			    (l->by == TC_BY_PROCESS && !l->options.compared)) &&
				   group != &l->all,
			   tc_datum_int(group->pid));
}

/* What was measured, and how. */
static const struct tc_column about_columns[] = {
	TC_TEXT("kind"),
	TC_UINT("span_kind", NONE),
	TC_UINT("count", COUNT),
	TC_UINT("left_out", COUNT),
	TC_TEXT("limit"),
	TC_TEXT("by"),
	TC_TEXT("sort"),
	TC_UINT("groups", COUNT),
	TC_UINT("top", COUNT),
	TC_TEXT("first_event"),
	TC_TEXT("second_event"),
	TC_TEXT("key"),
	TC_UINT("in_time_range", NONE),
	TC_UINT("has_switches", NONE),
	TC_UINT("has_causes", NONE),
	TC_UINT("in_task", NONE),
	TC_UINT("by_label", NONE),
	TC_UINT("binned", NONE),
	TC_UINT("has_probes", NONE),
};

static struct tc_error *fill_about(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_latency *l = owner;
	const struct tc_selection *selection = l->base.spans.selection;
	const struct tc_span_end *ends = l->base.spans.between;
	TC_AUTO_BUF key = { 0 };

	for (size_t i = 0; i < ends->nr_fields; i++)
		tc_buf_printf(&key, "%s%s", i ? "," : "",
			      ends->fields[i] ? ends->fields[i]->name : "CPU");
	TC_TRY(tc_buf_error(&key));
	return TC_TABLE_ADD(
		cursor, tc_datum_name(l->kind->name), tc_datum_uint(l->kind->span),
		figure_of(&l->all, TC_FIGURE_COUNT), tc_datum_uint(l->left_out),
		tc_datum_name(tc_spans_counts(l->base.engine)->limit),
		tc_datum_name(l->by == TC_BY_FIELD ? l->options.by : tc_latency_bys[l->by]),
		tc_datum_name(tc_latency_sorts[l->sort + 1]),
		tc_datum_uint(l->baseline ? l->nr_changes : l->nr_groups + l->nr_dropped),
		tc_datum_uint(l->options.top),
		tc_datum_name(ends[0].event ? ends[0].event->name : NULL),
		tc_datum_name(ends[1].event ? ends[1].event->name : NULL),
		TC_DATUM_IF(ends->fields[0] || ends->nr_fields > 1,
			    tc_datum_bytes(TC_DATUM_TEXT, key.data, key.len)),
		tc_datum_uint(selection && (selection->from.set || selection->to.set)),
		tc_datum_uint(tc_latency_has_switches(l)), tc_datum_uint(l->base.was_run),
		tc_datum_uint(!!(l->kind->traits & TC_LATENCY_IN_TASK)),
		tc_datum_uint(l->by > TC_BY_NAME), tc_datum_uint(l->options.binned),
		tc_datum_uint(tc_trace_has_return_probes(l->base.trace)));
}

static const struct tc_column total_columns[] = {
	TC_TEXT("kind"),
	TC_UINT("count", COUNT),
	TC_UINT("left_out", COUNT),
	TC_UINT("p50", DURATION),
	TC_UINT("p99", DURATION),
	TC_UINT("max", DURATION),
	TC_UINT("total", DURATION),
};

static struct tc_error *fill_total(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_latency *l = owner;

	return TC_TABLE_ADD(cursor, tc_datum_name(l->kind->name),
			    figure_of(&l->all, TC_FIGURE_COUNT), tc_datum_uint(l->left_out),
			    figure_of(&l->all, TC_FIGURE_P50), figure_of(&l->all, TC_FIGURE_P99),
			    figure_of(&l->all, TC_FIGURE_MAX), figure_of(&l->all, TC_FIGURE_TOTAL));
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

/* The buckets are a uint64_t for each row of the histogram of all. */
static const struct tc_column group_columns[] = {
	TC_TEXT("name"),
	TC_INT("pid"),
	TC_UINT("count", COUNT),
	TC_UINT("p50", DURATION),
	TC_UINT("p99", DURATION),
	TC_UINT("max", DURATION),
	TC_UINT("total", DURATION),
	TC_UINT("self", DURATION),
	TC_DETAIL("buckets", BLOB),
};

static struct tc_error *add_group(const struct tc_latency *l, const struct tc_latency_group *group,
				  struct tc_table_cursor *cursor)
{
	struct bucket_range range = used_buckets(&l->all);
	bool nests = l->kind->traits & TC_LATENCY_NESTS && !l->base.spans.bare_exits;

	return TC_TABLE_ADD(
		cursor, tc_datum_name(group->name), pid_of(l, group),
		figure_of(group, TC_FIGURE_COUNT), figure_of(group, TC_FIGURE_P50),
		figure_of(group, TC_FIGURE_P99), figure_of(group, TC_FIGURE_MAX),
		/* The sum over all nested calls would count the same time again and again. */
		TC_DATUM_IF(group != &l->all || !nests, figure_of(group, TC_FIGURE_TOTAL)),
		TC_DATUM_IF(nests, figure_of(group, TC_FIGURE_SELF)),
		TC_DATUM_IF(group->buckets,
			    tc_datum_bytes(TC_DATUM_BLOB, group->buckets + range.first,
					   (range.end - range.first) * sizeof(*group->buckets))));
}

static struct tc_error *fill_all(void *owner, struct tc_table_cursor *cursor)
{
	return add_group(owner, &((struct tc_latency *)owner)->all, cursor);
}

static struct tc_error *fill_groups(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_latency *l = owner;
	size_t i;

	return tc_table_part(cursor, l->nr_shown, &i) ? add_group(l, l->groups[i], cursor) : NULL;
}

static const struct tc_column bucket_columns[] = {
	TC_TEXT("name"),
	TC_INT("pid"),
	TC_UINT("from", DURATION),
	TC_UINT("below", DURATION),
	TC_UINT("count", COUNT),
	TC_DETAIL("largest", UINT),
	TC_DETAIL("is_first", UINT),
};

#define GROUP_OF_BUCKET (TC_COLUMN_BIT(0) | TC_COLUMN_BIT(1))

static struct tc_error *add_buckets(const struct tc_latency *l,
				    const struct tc_latency_group *group,
				    struct tc_table_cursor *cursor)
{
	struct bucket_range range = used_buckets(group);
	uint64_t largest = 0;

	for (unsigned int i = range.first; i < range.end; i++)
		largest = TC_MAX(largest, group->buckets[i]);
	for (unsigned int i = range.first; i < range.end; i++)
		TC_TRY(TC_TABLE_ADD(cursor, tc_datum_name(group->name), pid_of(l, group),
				    tc_datum_uint(tc_bucket_low(i)),
				    TC_DATUM_IF(i + 1 < TC_NR_BUCKETS,
						tc_datum_uint(tc_bucket_low(i + 1))),
				    tc_datum_uint(group->buckets[i]), tc_datum_uint(largest),
				    tc_datum_uint(i == range.first)));
	return NULL;
}

static struct tc_error *fill_histogram(void *owner, struct tc_table_cursor *cursor)
{
	return add_buckets(owner, &((struct tc_latency *)owner)->all, cursor);
}

static struct tc_error *fill_histograms(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_latency *l = owner;
	size_t i;

	return tc_table_part(cursor, l->nr_shown, &i) ? add_buckets(l, l->groups[i], cursor) : NULL;
}

/* A group in two runs. One of them may lack it. */
struct tc_latency_change {
	const char *name;
	const struct tc_latency_group *before, *after;
	uint64_t size;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct tc_latency_change *)a)->name,
		      ((const struct tc_latency_change *)b)->name);
}

static int compare_changes(const void *a, const void *b)
{
	const struct tc_latency_change *one = a, *other = b;

	if (one->size != other->size)
		return one->size > other->size ? -1 : 1;
	return compare_names(a, b);
}

/* `changes` has room for the groups of both. Returns how many there are. */
static size_t match_groups(const struct tc_latency *before, const struct tc_latency *after,
			   struct tc_latency_change *changes)
{
	enum tc_figure figure = after->sort;
	size_t count = 0;

	for (size_t i = 0; i < after->nr_groups; i++)
		changes[count++] = (struct tc_latency_change){ after->groups[i]->name,
							       .after = after->groups[i] };
	qsort(changes, count, sizeof(*changes), compare_names);
	for (size_t i = 0; i < before->nr_groups; i++) {
		struct tc_latency_change key = { before->groups[i]->name,
						 .before = before->groups[i] };
		struct tc_latency_change *found =
			bsearch(&key, changes, after->nr_groups, sizeof(key), compare_names);

		if (found)
			found->before = key.before;
		else
			changes[count++] = key;
	}
	for (struct tc_latency_change *change = changes; change < changes + count; change++) {
		uint64_t old = change->before ? change->before->figures[figure] : 0;
		uint64_t new = change->after ? change->after->figures[figure] : 0;

		change->size = TC_MAX(old, new) - TC_MIN(old, new);
	}
	qsort(changes, count, sizeof(*changes), compare_changes);
	return count;
}

#define CHANGE(name, unit)                                                                         \
	TC_UINT(name, unit), TC_UINT("baseline_" name, unit), TC_PERCENT(name "_change_percent")

static const struct tc_column change_columns[] = {
	TC_TEXT("name"),	  CHANGE("count", COUNT),  CHANGE("p50", DURATION),
	CHANGE("p99", DURATION),  CHANGE("max", DURATION), CHANGE("total", DURATION),
	CHANGE("self", DURATION),
};

/* The largest first; or, as a record, that of all. */
static struct tc_error *fill_changes(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_latency *l = owner;
	struct tc_latency_change change = { l->all.name, &l->baseline->all, &l->all, 0 };
	struct tc_datum values[TC_ARRAY_SIZE(change_columns)] = { 0 };
	size_t top = l->options.top ? l->options.top : SIZE_MAX, i;

	if (!cursor->table->is_record) {
		if (!tc_table_part(cursor, TC_MIN(top, l->nr_changes), &i))
			return NULL;
		change = l->changes[i];
	}
	values[0] = tc_datum_name(change.name);
	for (enum tc_figure figure = 0; figure < TC_NR_FIGURES; figure++) {
		struct tc_datum *three = &values[1 + 3 * figure];
		double new, old;

		three[0] = figure_of(change.after, figure);
		three[1] = figure_of(change.before, figure);
		new = (double)three[0].unsigned_number;
		old = (double)three[1].unsigned_number;
		if (three[0].type != TC_DATUM_NULL && three[1].unsigned_number)
			three[2] = tc_datum_real(100 * (new - old) / old);
	}
	return tc_table_add(cursor, values);
}

static struct tc_error *add_changes(struct tc_latency *l, struct tc_result *out)
{
	static const struct tc_table tables[] = {
		{ "total", TC_COLUMNS(change_columns), fill_changes, .is_record = true },
		{ "groups", TC_COLUMNS(change_columns), fill_changes },
		{ "baseline", TC_COLUMNS(about_columns), fill_about, .detail = true },
	};

	free(l->changes);
	l->changes = calloc(l->baseline->nr_groups + l->nr_groups + 1, sizeof(*l->changes));
	TC_TRY_ALLOC(l->changes);
	l->nr_changes = match_groups(l->baseline, l, l->changes);
	for (size_t i = 0; i < TC_ARRAY_SIZE(tables); i++)
		TC_TRY(tc_result_add(out, &tables[i], tables[i].detail ? l->baseline : l, 0));
	return NULL;
}

static const struct tc_table tables[] = {
	{ "total", TC_COLUMNS(total_columns), fill_total, .is_record = true },
	{ "groups", TC_COLUMNS(group_columns), fill_groups },
	{ "histogram", TC_COLUMNS(bucket_columns), fill_histogram },
	{ "histograms", TC_COLUMNS(bucket_columns), fill_histograms },
	{ "all", TC_COLUMNS(group_columns), fill_all, .detail = true },
};

const struct tc_table *const tc_latency_tables[] = { &tables[1],	&tables[0],
						     &tables[2],	&tables[3],
						     &tc_latency_worst, &tc_latency_causes,
						     &tc_latency_code,	&tc_latency_steal,
						     &tc_latency_paths, NULL };

struct tc_error *tc_latency_add_tables(struct tc_latency *latency, struct tc_result *out)
{
	static const struct tc_table about = { "about", TC_COLUMNS(about_columns), fill_about,
					       .detail = true };

	TC_TRY(tc_result_add(out, &about, latency, 0));
	if (latency->baseline)
		return add_changes(latency, out);
	for (size_t i = 0; i < TC_ARRAY_SIZE(tables); i++)
		TC_TRY(tc_result_add(out, &tables[i], latency,
				     tables[i].fill == fill_histogram ? GROUP_OF_BUCKET : 0));
	TC_TRY(tc_result_add(out, &tc_latency_worst, latency, 0));
	TC_TRY(tc_result_add(out, &tc_latency_causes, latency, 0));
	if (tc_latency_delays_a_task(latency->kind))
		TC_TRY(tc_result_add(out, &tc_latency_paths, latency, 0));
	TC_TRY(tc_latency_add_code(latency, out));
	if (latency->base.host)
		TC_TRY(tc_result_add(out, &tc_latency_steal, latency, 0));
	return tc_result_add(out, &tc_latency_main_causes, latency, 0);
}
