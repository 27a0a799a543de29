/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/latency.h"

#include "analyze/describe.h"
#include "stream/processes.h"

/* The most counts that a sketch keeps: of all a group's values, and of those near a percentile. */
#define FIRST_LIMIT 1024U
#define NARROW_LIMIT 4096U
#define NR_PERCENTILES 2
#define NO_GROUP UINT32_MAX

const char *const tc_latency_sorts[] = { "", "count", "p50", "p99", "max", "total", "self", NULL };

/* A group's percentiles, while they are being looked for. */
struct tc_latency_search {
	bool narrowed; /* until then, the first sketch counts every value, for both */
	struct tc_sketch sketches[NR_PERCENTILES];
	struct tc_rank ranks[NR_PERCENTILES];
};

static const char unwanted[] = "";

/* The result's copy of what a span is grouped by, or `unwanted`. NULL when out of memory. */
static const char *label_of(struct tc_latency_pass *pass, const struct tc_span *span,
			    enum tc_latency_by by)
{
	struct tc_latency *latency = pass->latency;
	const struct tc_strings *globs = &latency->options.names;
	struct tc_map *known = by == TC_BY_NAME ? &pass->names : &pass->labels;
	uint64_t key = tc_latency_label_id(span, by);
	const char *name = tc_map_get(known, key);

	if (name)
		return name;
	pass->text.len = 0;
	tc_latency_label(latency, span, by, &pass->text);
	if (by != TC_BY_NAME || tc_name_is_wanted(globs, tc_buf_str(&pass->text)) ||
	    (span->kind != TC_SPAN_PAIR && tc_name_is_wanted(globs, span->name)))
		name = tc_intern(&latency->names, tc_buf_str(&pass->text), pass->text.len);
	else
		name = unwanted;
	return name && !pass->text.failed && tc_map_put(known, key, (void *)name) ? name : NULL;
}

static void end_search(struct tc_latency_group *group)
{
	for (size_t i = 0; group->search && i < NR_PERCENTILES; i++)
		tc_sketch_free(&group->search->sketches[i]);
	free(TC_TAKE(group->search));
}

static void clear_group(struct tc_latency_group *group)
{
	end_search(group);
	free(TC_TAKE(group->buckets));
	free(TC_TAKE(group->bounds));
}

static struct tc_error *start_search(struct tc_latency_group *group)
{
	clear_group(group);
	group->search = calloc(1, sizeof(*group->search));
	TC_TRY_ALLOC(group->search);
	tc_sketch_init(&group->search->sketches[0], 0, UINT64_MAX, FIRST_LIMIT);
	TC_TRY_ALLOC(
		tc_sketch_expect(&group->search->sketches[0], group->figures[TC_FIGURE_COUNT]));
	return NULL;
}

static struct tc_error *add_group(struct tc_latency_pass *pass, uint64_t key,
				  const struct tc_span *span, const char *name,
				  struct tc_latency_group **out)
{
	struct tc_latency *latency = pass->latency;
	struct tc_latency_group *group = calloc(1, sizeof(*group));
	struct tc_latency_group **slot = group ? TC_PUSH(latency->groups, latency->nr_groups) :
						 NULL;

	if (!slot) {
		free(group);
		return tc_error_nomem();
	}
	*out = *slot = group;
	group->name = name;
	group->number = latency->nr_groups + latency->nr_dropped - 1;
	if (latency->by == TC_BY_TASK) {
		group->task = span->task;
		group->pid = span->pid;
	} else if (latency->by == TC_BY_PROCESS) {
		group->pid = (int32_t)key;
	}
	TC_TRY_ALLOC(tc_map_put_hot(&latency->by_key, key, group));
	return NULL;
}

/* Ids differ from run to run, so a comparison goes by the names of processes. */
static struct tc_error *find_process(struct tc_latency *latency, const struct tc_span *span,
				     uint64_t *key, const char **name)
{
	const struct tc_source *source = &latency->base.trace->sources[span->source];
	const char *comm = tc_processes_name(source->processes, span->pid, span->comm);

	TC_TRY_ALLOC(*name = tc_intern(&latency->names, comm, strlen(comm)));
	*key = latency->options.compared ?
		       (uintptr_t)*name :
		       (uint64_t)source->input << 32 |
			       (uint32_t)tc_processes_leader(source->processes, span->pid);
	return NULL;
}

/* `out` is NULL if the span does not count. */
static struct tc_error *find_group(struct tc_latency_pass *pass, const struct tc_span *span,
				   struct tc_latency_group **out)
{
	struct tc_latency *latency = pass->latency;
	const struct tc_latency_options *options = &latency->options;
	const char *name = NULL;
	uint64_t key;

	*out = NULL;
	if (latency->by == TC_BY_NAME || options->names.count) {
		name = label_of(pass, span, TC_BY_NAME);
		TC_TRY_ALLOC(name);
		if (name == unwanted)
			return NULL;
	}
	if (latency->by > TC_BY_NAME)
		TC_TRY_ALLOC(name = label_of(pass, span, latency->by));
	if (latency->by == TC_BY_COMM) {
		name = tc_intern(&latency->names, span->comm, strlen(span->comm));
		TC_TRY_ALLOC(name);
	}
	key = latency->by == TC_BY_TASK ? span->task : (uintptr_t)name;
	if (latency->by == TC_BY_PROCESS)
		TC_TRY(find_process(latency, span, &key, &name));
	*out = tc_map_get(&latency->by_key, key);
	if (!*out && pass->first)
		TC_TRY(add_group(pass, key, span, name, out));
	if (!*out)
		*out = &latency->dropped;
	if (pass->first && latency->by == TC_BY_TASK)
		(*out)->name = span->comm;
	return NULL;
}

/* The same for the first pass, in which most spans belong to a group that is known. */
static inline struct tc_error *find_known_group(struct tc_latency *latency,
						const struct tc_span *span,
						struct tc_latency_group **out)
{
	struct tc_latency_pass *pass = &latency->pass;
	uint64_t id;

	if (latency->by == TC_BY_TASK && !latency->options.names.count) {
		*out = tc_map_get(&latency->by_key, span->task);
		if (TC_UNLIKELY(!*out))
			return find_group(pass, span, out);
		(*out)->name = span->comm;
		return NULL;
	}
	if (latency->by < TC_BY_NAME || latency->options.names.count)
		return find_group(pass, span, out);
	id = tc_latency_label_id(span, latency->by);
	*out = tc_map_get(&pass->groups, id);
	if (TC_LIKELY(*out))
		return NULL;
	TC_TRY(find_group(pass, span, out));
	TC_TRY_ALLOC(!*out || tc_map_put_hot(&pass->groups, id, *out));
	return NULL;
}

static void add_figures(uint64_t *figures, uint64_t count, uint64_t max, uint64_t total,
			uint64_t self)
{
	figures[TC_FIGURE_COUNT] += count;
	figures[TC_FIGURE_MAX] = TC_MAX(figures[TC_FIGURE_MAX], max);
	figures[TC_FIGURE_TOTAL] += total;
	figures[TC_FIGURE_SELF] += self;
}

/* False when out of memory. */
static inline bool sketch(struct tc_latency_search *search, uint64_t duration)
{
	return !search || (tc_sketch_add(&search->sketches[0], duration) &&
			   (!search->narrowed || tc_sketch_add(&search->sketches[1], duration)));
}

static void offer_worst(struct tc_latency *latency, const struct tc_span *span)
{
	const struct tc_latency_options *options = &latency->options;
	size_t at = latency->nr_worst;

	if (at == options->worst && (!at || span->duration <= latency->worst[at - 1].duration))
		return;
	/* Otherwise the list would be one call and its callers. */
	if (span->kind == TC_SPAN_CALL && span->depth && !options->names.count)
		return;
	if (at == options->worst)
		at--;
	else
		latency->nr_worst++;
	for (; at && latency->worst[at - 1].duration < span->duration; at--)
		latency->worst[at] = latency->worst[at - 1];
	latency->worst[at] = *span;
}

static int compare_groups(const void *a, const void *b, void *latency)
{
	const struct tc_latency_group *one = *(struct tc_latency_group *const *)a;
	const struct tc_latency_group *other = *(struct tc_latency_group *const *)b;
	enum tc_figure key = ((struct tc_latency *)latency)->sort;
	int by_name;

	if (one->figures[key] != other->figures[key])
		return one->figures[key] > other->figures[key] ? -1 : 1;
	by_name = strcmp(one->name, other->name);
	if (by_name)
		return by_name;
	if (one->task != other->task)
		return one->task > other->task ? 1 : -1;
	return (one->pid > other->pid) - (one->pid < other->pid);
}

static bool group_has_ended(const void *row)
{
	return ((const struct tc_latency_group *)row)->ended;
}

static void add_group_to(struct tc_latency_group *sum, const struct tc_latency_group *group)
{
	const uint64_t *figures = group->figures;

	add_figures(sum->figures, figures[TC_FIGURE_COUNT], figures[TC_FIGURE_MAX],
		    figures[TC_FIGURE_TOTAL], figures[TC_FIGURE_SELF]);
}

static void drop_group(void *row, void *context)
{
	struct tc_latency_group *group = row;
	struct tc_latency *latency = context;

	add_group_to(&latency->dropped, group);
	tc_map_remove(&latency->by_key, group->task);
	latency->nr_dropped++;
	clear_group(group);
	free(group);
}

static void end_tasks(struct tc_latency *latency, const struct tc_span_batch *batch)
{
	for (size_t i = 0; i < batch->nr_ended; i++) {
		struct tc_latency_group *group = tc_map_get(&latency->by_key, batch->ended[i]);

		if (group) {
			group->ended = true;
			latency->ranking.nr_ended++;
		}
	}
	latency->nr_groups =
		tc_ranking_prune(&latency->ranking, (void **)latency->groups, latency->nr_groups);
}

static struct tc_error *latency_feed(struct tc_analysis *analysis,
				     const struct tc_span_batch *batch)
{
	struct tc_latency *latency = (struct tc_latency *)analysis;

	for (size_t i = 0; i < batch->nr_spans; i++) {
		const struct tc_span *span = &batch->spans[i];
		struct tc_latency_group *group;

		TC_TRY(find_known_group(latency, span, &group));
		if (!group)
			continue;
		add_figures(group->figures, 1, span->duration, span->duration, span->self);
		tc_spill_add(&latency->spill, group->number, span->duration);
		offer_worst(latency, span);
		latency->in_ticks = span->flags & TC_SPAN_TICKS;
	}
	if (latency->ranking.top)
		end_tasks(latency, batch);
	return NULL;
}

static struct tc_error *merge_group(struct tc_latency *latency, uint64_t key,
				    const struct tc_latency_group *from, uint32_t *number)
{
	const struct tc_span owner = { .task = from->task, .pid = from->pid };
	const char *name = tc_intern(&latency->names, from->name, strlen(from->name));
	struct tc_latency_group *group;

	TC_TRY_ALLOC(name);
	if (key == (uintptr_t)from->name && latency->by != TC_BY_TASK)
		key = (uintptr_t)name;
	group = tc_map_get(&latency->by_key, key);
	if (!group)
		TC_TRY(add_group(&latency->pass, key, &owner, name, &group));
	if (latency->by == TC_BY_TASK)
		group->name = name;
	add_group_to(group, from);
	group->ended = from->ended;
	latency->ranking.nr_ended += from->ended;
	*number = group->number;
	return NULL;
}

static struct tc_error *latency_merge(struct tc_analysis *analysis, struct tc_analysis *later)
{
	struct tc_latency *latency = (struct tc_latency *)analysis, *from = (void *)later;
	struct tc_latency_part *part = TC_PUSH(latency->parts, latency->nr_parts);

	TC_TRY_ALLOC(part);
	*part = (struct tc_latency_part){ from->spill,
					  .nr_numbers = from->nr_groups + from->nr_dropped };
	from->spill = TC_NO_SPILL;
	TC_TRY_ALLOC(part->numbers = malloc((part->nr_numbers + 1) * sizeof(*part->numbers)));
	for (size_t i = 0; i < part->nr_numbers; i++)
		part->numbers[i] = NO_GROUP;
	tc_map_for_each (entry, &from->by_key) {
		const struct tc_latency_group *group = entry->value;

		TC_TRY(merge_group(latency, entry->key, group, &part->numbers[group->number]));
	}
	add_group_to(&latency->dropped, &from->dropped);
	latency->nr_dropped += from->nr_dropped;
	for (size_t i = 0; i < from->nr_worst; i++)
		offer_worst(latency, &from->worst[i]);
	if (part->nr_numbers)
		latency->in_ticks = from->in_ticks;
	return NULL;
}

static void clear_pass(struct tc_latency_pass *pass)
{
	tc_map_free(&pass->names, NULL);
	tc_map_free(&pass->labels, NULL);
	tc_map_free(&pass->groups, NULL);
	tc_buf_free(&pass->text);
}

/* For when the durations could not be kept. */
static struct tc_error *sketch_from_trace(struct tc_latency *latency)
{
	__attribute__((cleanup(clear_pass))) struct tc_latency_pass pass = { .latency = latency };
	TC_AUTO(tc_spans) *engine = NULL;
	const struct tc_span_batch *batch;
	struct tc_latency_group *group;

	if (!latency->base.was_run)
		return tc_error_new(TC_EFAILED, "cannot keep the durations in a temporary file");
	TC_TRY(tc_spans_new(latency->base.trace, &latency->base.spans, &engine));
	for (;;) {
		TC_TRY(tc_spans_next(engine, &batch));
		if (!batch)
			return NULL;
		for (size_t i = 0; i < batch->nr_spans; i++) {
			TC_TRY(find_group(&pass, &batch->spans[i], &group));
			TC_TRY_ALLOC(!group ||
				     (sketch(group->search, batch->spans[i].duration) &&
				      sketch(latency->all.search, batch->spans[i].duration)));
		}
	}
}

/* Uses what a pass has sketched. The group's search ends once its percentiles are known. */
static struct tc_error *narrow(struct tc_latency_group *group)
{
	static const unsigned int percents[NR_PERCENTILES] = { 50, 99 };
	struct tc_latency_search *search = group->search;
	bool found = true;

	if (!search->narrowed) {
		group->buckets = calloc(TC_NR_BUCKETS, sizeof(*group->buckets));
		TC_TRY_ALLOC(group->buckets && tc_sketch_settle(&search->sketches[0]));
		tc_sketch_histogram(&search->sketches[0], group->buckets);
	}
	for (size_t i = 0; i < NR_PERCENTILES; i++) {
		struct tc_rank *rank = &search->ranks[i];

		if (!search->narrowed)
			*rank = tc_rank_of_percentile(group->figures[TC_FIGURE_COUNT], percents[i]);
		TC_TRY(tc_sketch_narrow(&search->sketches[search->narrowed ? i : 0], rank));
		group->figures[TC_FIGURE_P50 + i] = rank->low;
		found &= rank->low == rank->high;
	}
	for (size_t i = 0; i < NR_PERCENTILES; i++) {
		tc_sketch_free(&search->sketches[i]);
		tc_sketch_init(&search->sketches[i], search->ranks[i].low, search->ranks[i].high,
			       NARROW_LIMIT);
	}
	search->narrowed = true;
	if (found)
		end_search(group);
	return NULL;
}

/* `context` has the search of each group by its number, after that of the whole. */
static inline bool sketch_sample(void *context, uint32_t group, uint64_t duration)
{
	struct tc_latency_search **searches = context;

	return sketch(searches[0], duration) && sketch(searches[group + 1], duration);
}

static struct tc_error *sketch_part(const struct tc_latency_part *part,
				    struct tc_latency_search *const *of_whole)
{
	TC_AUTO_FREE struct tc_latency_search **searches =
		calloc(part->nr_numbers + 1, sizeof(*searches));

	TC_TRY_ALLOC(searches);
	searches[0] = of_whole[0];
	for (size_t i = 0; i < part->nr_numbers; i++)
		searches[i + 1] = part->numbers[i] == NO_GROUP ? NULL :
								 of_whole[part->numbers[i] + 1];
	return tc_spill_replay(&part->spill, sketch_sample, searches);
}

static struct tc_error *sketch_durations(struct tc_latency *latency)
{
	TC_AUTO_FREE struct tc_latency_search **searches = NULL;
	bool dropped = latency->spill.dropped;

	for (size_t i = 0; i < latency->nr_parts; i++)
		dropped |= latency->parts[i].spill.dropped;
	if (dropped)
		return sketch_from_trace(latency);
	searches = calloc(latency->nr_groups + latency->nr_dropped + 1, sizeof(*searches));
	TC_TRY_ALLOC(searches);
	searches[0] = latency->all.search;
	for (size_t i = 0; i < latency->nr_groups; i++)
		searches[latency->groups[i]->number + 1] = latency->groups[i]->search;
	for (size_t i = 0; i < latency->nr_parts; i++)
		TC_TRY(sketch_part(&latency->parts[i], searches));
	return tc_spill_replay(&latency->spill, sketch_sample, searches);
}

/* For the whole, and the first `count` groups. */
static struct tc_error *find_percentiles(struct tc_latency *latency, size_t count)
{
	bool again = true;

	for (size_t i = 0; i <= count; i++)
		TC_TRY(start_search(i < count ? latency->groups[i] : &latency->all));
	while (again) {
		TC_TRY(sketch_durations(latency));
		again = false;
		for (size_t i = 0; i <= count; i++) {
			struct tc_latency_group *group = i < count ? latency->groups[i] :
								     &latency->all;

			if (group->search)
				TC_TRY(narrow(group));
			again |= group->search != NULL;
		}
	}
	return NULL;
}

static bool is_percentile(enum tc_figure figure)
{
	return figure == TC_FIGURE_P50 || figure == TC_FIGURE_P99;
}

static uint64_t sum_of(const uint64_t *counts, uint32_t span_kinds)
{
	uint64_t sum = 0;

	for (size_t kind = 0; kind < TC_NR_SPAN_KINDS; kind++)
		sum += span_kinds & TC_SPAN_BIT(kind) ? counts[kind] : 0;
	return sum;
}

static struct tc_error *rank_groups(struct tc_latency *latency)
{
	bool by_percentile = is_percentile(latency->sort);
	size_t top = latency->options.compared ? 0 : latency->options.top;

	latency->left_out =
		sum_of(tc_spans_counts(latency->base.engine)->broken, latency->base.spans.kinds) -
		latency->left_out_before;
	memcpy(latency->all.figures, latency->dropped.figures, sizeof(latency->all.figures));
	for (size_t i = 0; i < latency->nr_groups; i++)
		add_group_to(&latency->all, latency->groups[i]);
	if (!latency->nr_groups)
		return NULL;
	latency->nr_shown = top ? TC_MIN(top, latency->nr_groups) : latency->nr_groups;
	if (latency->options.binned)
		tc_latency_bound_percentiles(latency);
	else if (by_percentile)
		TC_TRY(find_percentiles(latency, latency->nr_groups));
	qsort_r(latency->groups, latency->nr_groups, sizeof(*latency->groups), compare_groups,
		latency);
	return by_percentile || latency->options.binned ?
		       NULL :
		       find_percentiles(latency, latency->nr_shown);
}

static struct tc_error *check_events(const struct tc_latency *latency)
{
	const struct tc_span_options *spans = &latency->base.spans;
	const struct tc_latency_kind *kind = latency->kind;
	const char *line = tc_span_record_line(kind->span);
	TC_AUTO_BUF own_line = { 0 };
	struct tc_error *err;

	if (sum_of(tc_spans_counts(latency->base.engine)->events, spans->kinds)) {
		if (kind->span != TC_SPAN_WAKEUP || tc_latency_has_switches(latency))
			return NULL;
		return tc_error_lacks_events(latency->base.trace, spans, "sched_switch events",
					     line);
	}
	if (kind->span == TC_SPAN_PAIR) {
		tc_buf_printf(&own_line, "trace-cmd record -e %s -e %s",
			      spans->between[0].event->name, spans->between[1].event->name);
		line = tc_buf_str(&own_line);
	}
	err = tc_error_lacks_events(latency->base.trace, spans, kind->events, line);
	if (kind->span == TC_SPAN_WAKEUP && tc_latency_has_switches(latency))
		err = tc_error_hint(err,
				    "its sched_switch events do give: trace-cmd latency preempt");
	return err;
}

static struct tc_error *latency_end(struct tc_analysis *analysis, bool *again)
{
	struct tc_latency *latency = (struct tc_latency *)analysis;
	const struct tc_span_counts *counts = tc_spans_counts(analysis->engine);

	/* Under tracing_thresh the kernel writes only the exits. */
	*again = !counts->call_entries && counts->events[TC_SPAN_CALL] &&
		 !analysis->spans.bare_exits;
	if (!*again) {
		tc_latency_warn_of_clashes(latency);
		return check_events(latency);
	}
	analysis->spans.bare_exits = true;
	clear_pass(&latency->pass);
	return NULL;
}

static struct tc_error *latency_compare(struct tc_analysis *analysis, struct tc_analysis *baseline,
					struct tc_result *out)
{
	struct tc_latency *latency = (struct tc_latency *)analysis, *before = (void *)baseline;

	if (before && !(latency->options.compared && before->options.compared))
		return tc_error_new(TC_EUSAGE,
				    "both sides of a comparison need the option 'compared'");
	if (before && before->in_ticks != latency->in_ticks)
		return tc_error_new(TC_EFAILED, "one trace is timed in nanoseconds and the other "
						"in a counter's ticks, so they cannot be compared");
	TC_TRY(rank_groups(latency));
	if (before)
		TC_TRY(rank_groups(before));
	latency->baseline = before;
	out->durations_in_ticks = latency->in_ticks;
	return tc_latency_add_tables(latency, out);
}

static struct tc_error *latency_result(struct tc_analysis *analysis, struct tc_result *out)
{
	return latency_compare(analysis, NULL, out);
}

static struct tc_error *latency_start(struct tc_analysis *analysis, const void *given)
{
	struct tc_latency *latency = (struct tc_latency *)analysis;
	struct tc_latency_options *options = &latency->options;
	const struct tc_latency_kind *kind;

	*options = *(const struct tc_latency_options *)given;
	latency->spill = TC_NO_SPILL;
	latency->pass = (struct tc_latency_pass){ .latency = latency, .first = true };
	TC_TRY(tc_latency_choose(latency));
	kind = latency->kind;
	if (options->worst > TC_LATENCY_MAX_WORST)
		return tc_error_new(TC_EUSAGE, "at most %d worst cases can be kept",
				    TC_LATENCY_MAX_WORST);
	analysis->spans.revisit = options->worst && !options->compared;
	analysis->spans.revisit_all = analysis->spans.revisit && tc_latency_delays_a_task(kind);
	latency->sort = options->compared ? TC_FIGURE_P99 : TC_FIGURE_MAX;
	if (options->sort)
		latency->sort = options->sort - 1;
	/* Pids differ from run to run. */
	if (latency->by == TC_BY_PROCESS)
		tc_processes_warn_if_unknown(analysis->trace, analysis->trace->ctx);
	if (latency->by == TC_BY_TASK && options->compared)
		latency->by = TC_BY_COMM;
	/* Percentiles are known only at the end. */
	if (latency->by == TC_BY_TASK && !(kind->traits & TC_LATENCY_OUTLIVES) &&
	    !is_percentile(latency->sort))
		latency->ranking = (struct tc_ranking){ .top = options->top,
							.compare = compare_groups,
							.has_ended = group_has_ended,
							.drop = drop_group,
							.context = latency };
	latency->in_ticks = !tc_span_options_source(&analysis->spans, analysis->trace)->in_ns;
	latency->all.name = "(all)";
	latency->worst = calloc(options->worst + 1, sizeof(*latency->worst));
	return latency->worst ? NULL : tc_error_nomem();
}

struct tc_error *tc_latency_restart(struct tc_analysis **analysis)
{
	struct tc_latency *old = (struct tc_latency *)*analysis;
	struct tc_analysis *fresh;

	TC_TRY(tc_analysis_new(old->base.type, old->base.trace, &old->base.spans, &old->options,
			       &fresh));
	tc_spans_free(fresh->engine);
	fresh->engine = TC_TAKE(old->base.engine);
	((struct tc_latency *)fresh)->left_out_before = old->left_out_before + old->left_out;
	tc_analysis_free(*analysis);
	*analysis = fresh;
	return NULL;
}

static void latency_clear(struct tc_analysis *analysis)
{
	struct tc_latency *latency = (struct tc_latency *)analysis;

	for (size_t i = 0; i < latency->nr_groups; i++) {
		clear_group(latency->groups[i]);
		free(latency->groups[i]);
	}
	clear_group(&latency->all);
	clear_pass(&latency->pass);
	free(latency->groups);
	tc_cause_finder_free(latency->causes);
	free(latency->worst);
	free(latency->changes);
	tc_intern_free(&latency->names);
	tc_map_free(&latency->by_key, NULL);
	tc_spill_free(&latency->spill);
	for (size_t i = 0; i < latency->nr_parts; i++) {
		tc_spill_free(&latency->parts[i].spill);
		free(latency->parts[i].numbers);
	}
	free(latency->parts);
}

#define AT(member) offsetof(struct tc_latency_options, member)

static const struct tc_analysis_option named_options[] = {
	{ "kind", TC_SETTING_TEXT, AT(kind), NULL },
	{ "between", TC_SETTING_LIST, AT(between), NULL },
	{ "name", TC_SETTING_LIST, AT(names), NULL },
	{ "by", TC_SETTING_TEXT, AT(by), NULL },
	{ "sort", TC_SETTING_CHOICE, AT(sort), tc_latency_sorts },
	{ "top", TC_SETTING_COUNT, AT(top), NULL },
	{ "worst", TC_SETTING_COUNT, AT(worst), NULL },
	{ "compared", TC_SETTING_FLAG, AT(compared), NULL },
	{ 0 },
};

const struct tc_analysis_type tc_latency_analysis = {
	.name = "latency",
	.size = sizeof(struct tc_latency),
	.options = named_options,
	.defaults = &(const struct tc_latency_options){ .worst = TC_LATENCY_WORST },
	.options_size = sizeof(struct tc_latency_options),
	.tables = tc_latency_tables,
	.uses_host = true,
	.start = latency_start,
	.feed = latency_feed,
	.merge = latency_merge,
	.end = latency_end,
	.result = latency_result,
	.compare = latency_compare,
	.clear = latency_clear,
};
