/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/legacy.h"

#include <inttypes.h>

#include "analyze/legacy/tally.h"
#include "base/escape.h"

#define HIST_NAME_WIDTH 30
#define MEM_NAME_WIDTH 32
#define INDENT "      "
#define INDENT_WITH_BAR "    | "

struct caller {
	const char *name;
	uint64_t address, depth;
	struct tc_tally_figures figures;
	struct caller *children, *sibling;
	struct caller *after; /* the first that is not below it */
};

struct printer {
	struct tc_buf *out, indent;
	struct tc_buf tree; /* of struct caller */
	struct tc_result result;
	struct tc_table_cursor callers;
	bool more; /* `callers` is on a row */
	bool timed; /* the event being printed has times, not just a count */
};

static void printer_free(struct printer *p)
{
	p->out->failed |= p->indent.failed;
	tc_buf_free(&p->indent);
	tc_buf_free(&p->tree);
	tc_table_close(&p->callers);
	tc_result_free(&p->result);
}

static uint64_t number(const struct tc_table_cursor *cursor, const char *column)
{
	return tc_table_get(cursor, column).unsigned_number;
}

/* NULL for a null. */
static const char *text(const struct tc_table_cursor *cursor, const char *column)
{
	return tc_table_get(cursor, column).bytes;
}

static struct tc_tally_figures figures(const struct tc_table_cursor *c)
{
	return (struct tc_tally_figures){ number(c, "count"), number(c, "total"),
					  number(c, "max"),   number(c, "max_at"),
					  number(c, "min"),   number(c, "min_at") };
}

static void put_name(struct tc_buf *out, const char *name)
{
	tc_escape_terminal(out, name, strlen(name), false);
}

/* The indent of the levels above, and then `own`. */
static void start_line(struct printer *p, const char *own)
{
	tc_buf_add(p->out, p->indent.data, p->indent.len);
	tc_buf_puts(p->out, own);
}

/* Links under `root` the next rows of `callers`, while they are below depth 0 and of `event`. */
static struct tc_error *read_tree(struct printer *p, uint64_t event, struct caller *root)
{
	struct tc_table_cursor *c = &p->callers;
	bool of_profile = tc_table_column(c->table, "event_row") >= 0;
	struct caller *first, *end;

	for (p->tree.len = 0;
	     p->more && number(c, "depth") && (!of_profile || number(c, "event_row") == event);
	     p->more = tc_table_next(c)) {
		struct caller caller = { text(c, "name"), .depth = number(c, "depth") };

		caller.address = of_profile ? number(c, "address") : 0;
		caller.figures = of_profile ?
					 figures(c) :
					 (struct tc_tally_figures){ .count = number(c, "count") };
		tc_buf_add(&p->tree, &caller, sizeof(caller));
	}
	if (p->tree.failed || !p->tree.len)
		return tc_error_first(TC_TAKE(c->err), tc_buf_error(&p->tree));
	root->children = first = (struct caller *)p->tree.data;
	end = first + p->tree.len / sizeof(*first);
	for (struct caller *node = end; node > first;) {
		struct caller *after = node--;

		node->children = after < end && after->depth > node->depth ? after : NULL;
		while (after < end && after->depth > node->depth)
			after = after->after;
		node->after = after;
		node->sibling = after < end && after->depth == node->depth ? after : NULL;
	}
	return TC_TAKE(c->err);
}

static bool branches(const struct caller *node)
{
	while (node->children && !node->children->sibling)
		node = node->children;
	return node->children;
}

/* Prints the callers that need no figures of their own, and returns the last. */
static const struct caller *put_sole_callers(struct printer *p, const struct caller *node)
{
	bool all = !branches(node);

	while (node->children && (all || node->children->figures.count == node->figures.count)) {
		node = node->children;
		start_line(p, "          ");
		put_name(p->out, node->name);
		tc_buf_putc(p->out, '\n');
	}
	return node;
}

static void put_hist_callers(struct printer *p, const struct caller *node)
{
	size_t outer = p->indent.len;

	for (const struct caller *caller = node->children; caller; caller = caller->sibling) {
		tc_buf_puts(&p->indent, "            |");
		start_line(p, "\n");
		start_line(p, "--");
		tc_buf_printf(p->out, "%%%.2f-- ",
			      100.0 * (double)caller->figures.count / (double)node->figures.count);
		put_name(p->out, caller->name);
		tc_buf_printf(p->out, "  # %" PRIu64 "\n", caller->figures.count);
		if (!caller->sibling && !p->indent.failed)
			p->indent.data[p->indent.len - 1] = ' ';
		put_hist_callers(p, put_sole_callers(p, caller));
		p->indent.len = outer;
	}
}

static void put_hist_top(const struct tc_table_cursor *c, struct tc_buf *out)
{
	const char *name = text(c, "name"), *mark = number(c, "is_event") ? "*" : "";

	tc_buf_printf(out, "  %%%.2f ", tc_table_get(c, "percent").real);
	if (text(c, "comm"))
		tc_buf_printf(out, " (%d) ", (int)number(c, "pid"));
	put_name(out, text(c, "comm") ? text(c, "comm") : "<all pids>");
	tc_buf_fill(out, ' ', 1 + HIST_NAME_WIDTH - TC_MIN(strlen(name), HIST_NAME_WIDTH));
	put_name(out, name);
	tc_buf_printf(out, " #%" PRIu64 "\n         |\n         --- %s", number(c, "count"), mark);
	put_name(out, name);
	tc_buf_printf(out, "%s\n", mark);
}

struct tc_error *cli_put_hist(struct tc_analysis *analysis, struct tc_buf *out)
{
	__attribute__((cleanup(printer_free))) struct printer p = { .out = out };

	TC_TRY(tc_analysis_result(analysis, NULL, &p.result));
	TC_TRY(tc_result_find(&p.result, "calls", &p.callers.table));
	for (p.more = tc_table_next(&p.callers); p.more; tc_buf_fill(out, '\n', p.more)) {
		struct caller top = { .figures.count = number(&p.callers, "count") };

		put_hist_top(&p.callers, out);
		p.more = tc_table_next(&p.callers);
		TC_TRY(read_tree(&p, 0, &top));
		if (branches(&top))
			put_hist_callers(&p, &top);
		else
			put_sole_callers(&p, &top);
	}
	return TC_TAKE(p.callers.err);
}

struct tc_error *cli_put_mem(struct tc_analysis *analysis, bool *found, struct tc_buf *out)
{
	TC_AUTO_RESULT result = { 0 };
	TC_AUTO_CURSOR c = { 0 };

	TC_TRY(tc_analysis_result(analysis, NULL, &result));
	TC_TRY(tc_result_find(&result, "functions", &c.table));
	tc_buf_puts(out, "                Function            \tWaste\tAlloc\treq\t\t"
			 "TotAlloc     TotReq\t\tMaxAlloc     MaxReq\tMaxWaste\n"
			 "                --------            \t-----\t-----\t---\t\t"
			 "--------     ------\t\t--------     ------\t--------\n");
	for (*found = false; tc_table_next(&c); *found = true) {
		const char *name = text(&c, "function");

		tc_buf_fill(out, ' ', MEM_NAME_WIDTH - TC_MIN(strlen(name), MEM_NAME_WIDTH));
		put_name(out, name);
		tc_buf_printf(out, "\t%" PRId64 "\t%" PRIu64 "\t%" PRIu64,
			      (int64_t)number(&c, "waste"), number(&c, "allocated"),
			      number(&c, "requested"));
		tc_buf_printf(out, "\t\t%8" PRIu64 "   %8" PRIu64, number(&c, "total_allocated"),
			      number(&c, "total_requested"));
		tc_buf_printf(out, "\t\t%8" PRIu64 "   %8" PRIu64, number(&c, "peak_allocated"),
			      number(&c, "peak_requested"));
		tc_buf_printf(out, "\t%" PRId64 "\n", (int64_t)number(&c, "peak_waste"));
	}
	return TC_TAKE(c.err);
}

static void put_frame(struct printer *p, const char *indent, const struct caller *frame)
{
	start_line(p, indent);
	if (frame->name)
		put_name(p->out, frame->name);
	tc_buf_printf(p->out, frame->name ? " (0x%" PRIx64 ")\n" : "0x%" PRIx64 "\n",
		      frame->address);
}

static void put_extreme(struct tc_buf *out, const char *label, uint64_t time, uint64_t at)
{
	uint64_t us = at / TC_NSEC_PER_USEC + (at % TC_NSEC_PER_USEC >= TC_NSEC_PER_USEC / 2);

	tc_buf_printf(out, "%s%" PRIu64 "(ts:%" PRIu64 ".%06" PRIu64 ")", label, time, us / 1000000,
		      us % 1000000);
}

static uint64_t weight(const struct printer *p, const struct caller *node)
{
	return p->timed ? node->figures.total : node->figures.count;
}

static void put_share(struct printer *p, const struct caller *node, uint64_t whole)
{
	const struct tc_tally_figures *f = &node->figures;

	start_line(p, "  ");
	tc_buf_printf(p->out, "%.0f%% (%" PRIu64 ")",
		      whole ? 100.0 * (double)weight(p, node) / (double)whole : 0.0, f->count);
	if (p->timed) {
		tc_buf_printf(p->out, " time:%" PRIu64, f->total);
		put_extreme(p->out, " max:", f->max, f->max_at);
		put_extreme(p->out, " min:", f->min, f->min_at);
		tc_buf_printf(p->out, " avg:%" PRIu64, f->total / TC_MAX(f->count, 1));
	}
	tc_buf_putc(p->out, '\n');
}

static void put_profile_callers(struct printer *p, const struct caller *node)
{
	size_t outer = p->indent.len;
	uint64_t whole = 0;

	for (const struct caller *caller = node->children; caller; caller = caller->sibling)
		whole += weight(p, caller);
	for (const struct caller *caller = node->children; caller; caller = caller->sibling) {
		const struct caller *last = caller;

		start_line(p, INDENT_WITH_BAR "\n");
		put_frame(p, "    + ", caller);
		tc_buf_puts(&p->indent, caller->sibling ? INDENT_WITH_BAR : INDENT);
		put_share(p, caller, whole);
		for (; last->children && !last->children->sibling; last = last->children)
			put_frame(p, "   ", last->children);
		if (last->children)
			put_profile_callers(p, last);
		p->indent.len = outer;
	}
	start_line(p, INDENT "\n");
	start_line(p, "\n");
}

static struct tc_error *put_event(struct printer *p, const struct tc_table_cursor *c, uint64_t row)
{
	const char *event = text(c, "event");
	bool is_call = tc_streq(event, "function") || tc_streq(event, "funcgraph_entry");
	struct tc_datum label = tc_table_get(c, "label");
	struct tc_tally_figures f = figures(c);
	struct caller root = { 0 };

	tc_buf_puts(p->out, "  Event: ");
	put_name(p->out, is_call ? "func" : event);
	tc_buf_puts(p->out, is_call ? ": " : ":");
	if (label.bytes)
		tc_escape_terminal(p->out, label.bytes, label.size, false);
	else
		tc_buf_printf(p->out, "0x%" PRIx64, number(c, "value"));
	tc_buf_printf(p->out, "%s (%" PRIu64 ")", is_call && label.bytes ? "()" : "", f.count);
	p->timed = f.total;
	if (p->timed) {
		tc_buf_printf(p->out, " Total: %" PRIu64 " Avg: %" PRIu64, f.total,
			      f.total / f.count);
		put_extreme(p->out, " Max: ", f.max, f.max_at);
		put_extreme(p->out, " Min:", f.min, f.min_at);
	}
	tc_buf_putc(p->out, '\n');
	TC_TRY(read_tree(p, row, &root));
	if (root.children)
		put_profile_callers(p, &root);
	return NULL;
}

static void put_owner(struct tc_buf *out, const struct tc_table_cursor *c)
{
	const char *kind = text(c, "owner"), *comm = text(c, "comm");

	if (tc_streq(kind, "all")) {
		tc_buf_puts(out, "Global Events");
	} else if (tc_streq(kind, "cpu")) {
		tc_buf_printf(out, "Global CPU[%u] Events", (uint32_t)number(c, "id"));
	} else {
		tc_buf_printf(out, "\n%s: ", kind);
		put_name(out, comm ? comm : "<...>");
		if (tc_streq(kind, "task"))
			tc_buf_printf(out, "-%d", (int32_t)number(c, "id"));
	}
	tc_buf_putc(out, '\n');
}

struct tc_error *cli_put_profile(struct tc_analysis *analysis, struct tc_buf *out)
{
	__attribute__((cleanup(printer_free))) struct printer p = { .out = out };
	TC_AUTO_CURSOR owners = { 0 };
	TC_AUTO_CURSOR events = { 0 };
	uint64_t row = 0;

	TC_TRY(tc_analysis_result(analysis, NULL, &p.result));
	TC_TRY(tc_result_find(&p.result, "owners", &owners.table));
	TC_TRY(tc_result_find(&p.result, "events", &events.table));
	TC_TRY(tc_result_find(&p.result, "stacks", &p.callers.table));
	tc_buf_puts(&p.indent, INDENT);
	p.more = tc_table_next(&p.callers);
	while (tc_table_next(&owners)) {
		put_owner(out, &owners);
		for (uint64_t left = number(&owners, "event_rows"); left && tc_table_next(&events);
		     left--)
			TC_TRY(put_event(&p, &events, row++));
	}
	return tc_error_first(TC_TAKE(owners.err), TC_TAKE(events.err));
}
