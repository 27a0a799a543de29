/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/graph.h"

#define ENTRY "funcgraph_entry"
#define EXIT "funcgraph_exit"
/* The layout of libtraceevent's function plugin. */
#define BODY_COLUMN 22U
#define FUNCTION_INDENT 3U

struct leaf {
	struct tc_origin origin;
	struct tc_buf body; /* empty unless it is waiting */
};

static void free_leaf(void *value)
{
	struct leaf *leaf = value;

	tc_buf_free(&leaf->body);
	free(leaf);
}

void tc_graph_free(struct tc_graph *graph)
{
	tc_calls_free(&graph->calls);
	tc_calls_free(&graph->indents);
	tc_map_free(&graph->leaves, free_leaf);
	tc_buf_free(&graph->body);
}

static uint64_t lane_key(const struct tc_text_lane *lane)
{
	return (uint64_t)lane->buffer << 16 | lane->cpu;
}

/* Each CPU has its own idle task. */
static uint64_t task_key(const struct tc_text_lane *lane, int32_t pid)
{
	return (uint64_t)lane->buffer << 48 |
	       (pid ? (uint32_t)pid : (lane->cpu + UINT64_C(1)) << 32);
}

static struct tc_error *add_event(struct tc_graph *graph, const struct tc_origin *origin,
				  const char *name, struct tc_buf *body)
{
	const char *text = tc_buf_str(body);

	TC_TRY(tc_buf_error(body));
	body->len = 0;
	return tc_timeline_add(graph->timeline, origin, tc_text_of(name), text);
}

static struct tc_error *release_leaf(struct tc_graph *graph, struct leaf *leaf, uint64_t latest)
{
	if (!leaf || !leaf->body.len)
		return NULL;
	if (latest >= leaf->origin.lane->last_ts)
		leaf->origin.ts = TC_MIN(leaf->origin.ts, latest);
	return add_event(graph, &leaf->origin, EXIT, &leaf->body);
}

struct tc_error *tc_graph_advance(struct tc_graph *graph, struct tc_origin *origin, bool has_time)
{
	TC_TRY(release_leaf(graph, tc_map_get(&graph->leaves, lane_key(origin->lane)),
			    has_time ? origin->ts : UINT64_MAX));
	if (!has_time) {
		tc_line_tally_add(&graph->timeless, origin->line);
		origin->ts = origin->lane->last_ts;
	}
	return NULL;
}

static uint64_t add_times(uint64_t ts, uint64_t duration)
{
	return ts + TC_MIN(duration, UINT64_MAX - ts);
}

/* As the exit's own format prints it. */
static void describe_exit(struct tc_buf *body, const struct tc_call_line *line,
			  struct tc_blob function, uint64_t start, uint64_t end)
{
	tc_buf_puts(body, "<-- ");
	tc_buf_text(body, function);
	tc_buf_puts(body, " (");
	tc_buf_udec(body, line->depth);
	tc_buf_puts(body, ") (start: ");
	tc_buf_hex(body, start);
	tc_buf_puts(body, "  end: ");
	tc_buf_hex(body, end);
	tc_buf_puts(body, ") over: 0");
	if (line->has_return) {
		tc_buf_puts(body, " ret: ");
		tc_buf_hex(body, line->return_value);
	}
}

static struct tc_error *hold_leaf(struct tc_graph *graph, const struct tc_origin *origin,
				  const struct tc_call_line *line)
{
	struct leaf *leaf = tc_map_get(&graph->leaves, lane_key(origin->lane));

	if (!leaf) {
		TC_AUTO_FREE struct leaf *added = calloc(1, sizeof(*added));

		TC_TRY_ALLOC(added && tc_map_put(&graph->leaves, lane_key(origin->lane), added));
		leaf = TC_TAKE(added);
	}
	leaf->origin = *origin;
	leaf->origin.ts = add_times(origin->ts, line->duration);
	leaf->origin.nr_lines = 0;
	describe_exit(&leaf->body, line, line->text, origin->ts, leaf->origin.ts);
	return tc_buf_error(&leaf->body);
}

static struct tc_error *add_exit(struct tc_graph *graph, struct tc_origin origin,
				 const struct tc_call_line *line, bool has_time)
{
	struct tc_open_call call =
		tc_calls_leave(&graph->calls, task_key(origin.lane, origin.pid), line->depth);
	struct tc_blob function = line->text;
	uint64_t duration = line->duration, end;

	if (call.function && function.size && !tc_text_is(function, call.function))
		call.function = NULL;
	if (!function.size)
		function = tc_text_of(call.function ? call.function : "0x0");
	if (call.function && !has_time)
		origin.ts = TC_MAX(origin.ts, add_times(call.ts, duration));
	if (call.function && !line->has_duration && origin.ts > call.ts)
		duration = origin.ts - call.ts;
	end = TC_MAX(origin.ts, duration);
	describe_exit(&graph->body, line, function, end - duration, end);
	return add_event(graph, &origin, EXIT, &graph->body);
}

struct tc_error *tc_graph_add(struct tc_graph *graph, const struct tc_origin *origin,
			      const struct tc_call_line *line, bool has_time)
{
	uint64_t task = task_key(origin->lane, origin->pid);

	/* Readers need both formats to print either. */
	if (!graph->started) {
		TC_TRY(tc_timeline_expect(graph->timeline, ENTRY, "--> 0 (0)"));
		TC_TRY(tc_timeline_expect(graph->timeline, EXIT,
					  "<-- 0 (0) (start: 0  end: 0) over: 0"));
		graph->started = true;
	}
	if (line->has_arguments)
		tc_line_tally_add(&graph->with_arguments, origin->line);
	if (line->kind != TC_CALL_ENTRY && !line->has_duration)
		tc_line_tally_add(&graph->durationless, origin->line);
	if (line->kind == TC_CALL_EXIT)
		return add_exit(graph, *origin, line, has_time);
	tc_buf_puts(&graph->body, "--> ");
	tc_buf_text(&graph->body, line->text);
	tc_buf_puts(&graph->body, " (");
	tc_buf_udec(&graph->body, line->depth);
	tc_buf_putc(&graph->body, ')');
	TC_TRY(add_event(graph, origin, ENTRY, &graph->body));
	tc_calls_leave(&graph->calls, task, line->depth);
	if (line->kind == TC_CALL_ENTRY)
		return tc_calls_enter(&graph->calls, task, line->depth, line->text, origin->ts);
	return hold_leaf(graph, origin, line);
}

struct tc_error *tc_graph_add_indented(struct tc_graph *graph, const struct tc_origin *origin,
				       const char *function, size_t column)
{
	size_t depth = (TC_MAX(column, BODY_COLUMN) - BODY_COLUMN) / FUNCTION_INDENT;
	uint64_t key = lane_key(origin->lane);
	const char *parent;

	depth = depth < TC_MAX_CALL_DEPTH ? depth : 0;
	parent = depth ? tc_calls_at(&graph->indents, key, depth - 1) : NULL;
	tc_buf_puts(&graph->body, function);
	tc_buf_puts(&graph->body, " <-- ");
	tc_buf_puts(&graph->body, parent ? parent : TC_UNKNOWN_SYMBOL);
	TC_TRY(tc_calls_enter(&graph->indents, key, depth, tc_text_of(function), origin->ts));
	return add_event(graph, origin, "function", &graph->body);
}

struct tc_error *tc_graph_switch(struct tc_graph *graph, struct tc_text_lane *lane, int32_t prev,
				 int32_t next)
{
	int32_t before = lane->pid;

	lane->pid = next;
	if (before != tc_text_lane_unknown_pid(lane))
		return NULL;
	lane->first_pid = prev;
	return tc_calls_move(&graph->calls, task_key(lane, before), task_key(lane, prev));
}

struct tc_error *tc_graph_break(struct tc_graph *graph, const struct tc_text_lane *lane)
{
	tc_calls_forget(&graph->calls);
	return release_leaf(graph, tc_map_get(&graph->leaves, lane_key(lane)), UINT64_MAX);
}

struct tc_error *tc_graph_finish(struct tc_graph *graph)
{
	const struct tc_output *out = graph->timeline->out;

	tc_map_for_each (entry, &graph->leaves)
		TC_TRY(release_leaf(graph, entry->value, UINT64_MAX));
	tc_line_tally_warn(
		out, &graph->timeless,
		"no time (the option funcgraph-abstime adds it): durations are exact, but "
		"times were made up from them");
	tc_line_tally_warn(
		out, &graph->nameless,
		"no task (the option funcgraph-proc adds it): each CPU that never changes "
		"task was given a pid above 4194304");
	tc_line_tally_warn(
		out, &graph->durationless,
		"no duration (the option funcgraph-duration adds it): a folded call was given none, and others what their times tell");
	tc_line_tally_warn(out, &graph->with_arguments, "the function's arguments were left out");
	return NULL;
}
