/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/top-view.h"

#include <inttypes.h>

#include "base/units.h"
#include "cli/output.h"
#include "cli/screen.h"
#include "cli/tables.h"

#define HEADING_LINE 3
#define NO_ORDER (-1)

/* Of a fixed width, so that it does not move from one interval to the next. */
struct top_column {
	const char *name, *heading;
	int width; /* 0 for the last, which is text */
	int order;
};

/* clang-format off */
#define FIGURE_COLUMNS                                                                             \
	{ "cpu_percent", "CPU%", 6, TC_TOP_BY_CPU }, { "wait", "WAIT", 8, TC_TOP_BY_WAIT },        \
	{ "worst_wakeup", "WAKEUP", 8, TC_TOP_BY_WAKEUP },                                         \
	{ "switches", "SWITCHES", 10, TC_TOP_BY_SWITCHES }, { "irqs", "IRQS", 8, TC_TOP_BY_IRQS }, \
	{ "syscalls", "SYSCALLS", 10, TC_TOP_BY_SYSCALLS }

static const struct {
	const char *table;
	struct top_column columns[10];
} lists[TC_TOP_NR_LISTS] = {
	{ "tasks", { { "pid", "PID", 7, NO_ORDER }, FIGURE_COLUMNS, { "comm", "TASK", 0, NO_ORDER } } },
	{ "processes", { { "pid", "PID", 7, NO_ORDER }, { "threads", "THR", 5, NO_ORDER },
			 FIGURE_COLUMNS, { "comm", "PROCESS", 0, NO_ORDER } } },
	{ "interrupts", { { "count", "COUNT", 11, NO_ORDER }, { "time", "*TIME", 10, NO_ORDER },
			  { "longest", "LONGEST", 10, NO_ORDER }, { "kind", "KIND", 9, NO_ORDER },
			  { "name", "INTERRUPT", 0, NO_ORDER } } },
	{ "syscalls", { { "count", "*COUNT", 11, NO_ORDER }, { "errors", "ERRORS", 10, NO_ORDER },
			{ "time", "TIME", 10, NO_ORDER }, { "longest", "LONGEST", 10, NO_ORDER },
			{ "name", "SYSTEM CALL", 0, NO_ORDER } } },
};
/* clang-format on */

static const char list_keys[] = "tpiy", order_keys[] = "cwlxIY";

static const char *const help_lines[] = {
	"t p i y   show tasks, processes, interrupts or system calls; Tab, the next",
	"",
	"c         sort by CPU%: time on a CPU, where 100 is the whole of one",
	"w         sort by WAIT: time spent runnable, waiting for a CPU",
	"l         sort by WAKEUP: the longest latency from being woken to running",
	"x         sort by SWITCHES: how often it left a CPU",
	"I         sort by IRQS: the hard and soft interrupts that came while it ran",
	"Y         sort by SYSCALLS: the system calls that it returned from",
	"",
	"Up, Down, Page Up, Page Down and Home scroll",
	"s         save the last seconds as a trace (live)",
	"Space n   pause or go on; show the next interval (with -i)",
	"h ?       this help; any key leaves it",
	"q         quit",
};

struct tc_error *cli_top_find_list(const char *name, size_t *out)
{
	for (*out = 0; *out < TC_TOP_NR_LISTS; ++*out) {
		if (tc_streq(name, lists[*out].table))
			return NULL;
	}
	return tc_error_new(TC_EUSAGE, "'%s' is not tasks, processes, interrupts or syscalls",
			    name);
}

/* Those below the heading, but for the last line. */
static size_t rows_on_screen(void)
{
	return TC_MAX(cli_screen_height() - HEADING_LINE - 2, 1);
}

static void choose(struct cli_top_view *view, int key)
{
	const char *list = strchr(list_keys, key), *order = strchr(order_keys, key);

	if (key == '\t')
		view->list = (view->list + 1) % TC_TOP_NR_LISTS;
	else if (list)
		view->list = list - list_keys;
	else if (order)
		view->sort = order - order_keys;
	else
		return;
	if (order && view->list > TC_TOP_PROCESSES)
		view->list = TC_TOP_TASKS;
	view->first_row = 0;
}

enum cli_top_action cli_top_press(struct cli_top_view *view, int key)
{
	size_t step = key == CLI_KEY_UP || key == CLI_KEY_DOWN ? 1 : rows_on_screen();

	if (key == CLI_KEY_RESIZE)
		return CLI_TOP_NOTHING;
	*view->notice = '\0';
	if (key == CLI_KEY_GONE || (key == 'q' && !view->help))
		return CLI_TOP_QUIT;
	if (view->help || key == 'h' || key == '?')
		view->help = !view->help;
	else if (key == 's' && !view->is_replay)
		return CLI_TOP_SAVE;
	else if (key == 'n' && view->is_replay)
		return CLI_TOP_NEXT;
	else if (key == ' ' && view->is_replay)
		view->paused = !view->paused;
	else if (key == CLI_KEY_DOWN || key == CLI_KEY_PAGE_DOWN)
		view->first_row += step;
	else if (key == CLI_KEY_UP || key == CLI_KEY_PAGE_UP)
		view->first_row -= TC_MIN(step, view->first_row);
	else if (key == CLI_KEY_HOME)
		view->first_row = 0;
	else if (key > 0 && key < 0x7f)
		choose(view, key);
	return CLI_TOP_NOTHING;
}

static struct tc_shown show(const struct tc_table_cursor *row, const char *name)
{
	struct tc_datum value = tc_table_get(row, name);
	struct tc_shown shown = { "-" };

	if (value.type == TC_DATUM_NULL)
		return shown;
	if (cli_unit(row, name) == TC_UNIT_DURATION)
		return tc_show_duration(value.unsigned_number);
	if (cli_unit(row, name) == TC_UNIT_COUNT)
		return tc_show_count(value.unsigned_number);
	if (value.type == TC_DATUM_REAL)
		snprintf(shown.text, sizeof(shown.text), "%.1f", value.real);
	else if (value.type == TC_DATUM_NAME)
		snprintf(shown.text, sizeof(shown.text), "%s", value.bytes);
	else
		snprintf(shown.text, sizeof(shown.text), "%" PRId64, value.number);
	return shown;
}

/* The two lines above a list. */
static void describe(const struct tc_table_cursor *in, struct tc_buf *first, struct tc_buf *second)
{
	uint64_t ms = cli_number(in, "start") / TC_NSEC_PER_MSEC;

	tc_buf_printf(first, "%s from %" PRIu64 ".%03" PRIu64 ": %s%% of %s CPU%s, %s tasks, ",
		      show(in, "duration").text, ms / 1000, ms % 1000, show(in, "cpu_percent").text,
		      show(in, "cpus").text, cli_number(in, "cpus") == 1 ? "" : "s",
		      show(in, "tasks").text);
	if (cli_number(in, "lost"))
		tc_buf_printf(first, "%s EVENTS LOST", show(in, "lost").text);
	else
		tc_buf_puts(first, cli_number(in, "losses") ? "EVENTS LOST" : "no events lost");
	tc_buf_printf(second, "%s waiting, %s switches", show(in, "wait").text,
		      show(in, "switches").text);
	if (cli_has(in, "irqs"))
		tc_buf_printf(second, ", %s interrupts in %s", show(in, "irqs").text,
			      show(in, "irq_time").text);
	if (cli_has(in, "syscalls"))
		tc_buf_printf(second, ", %s syscalls", show(in, "syscalls").text);
}

/* A NULL `row` is the heading. */
static void draw_row(const struct cli_top_view *view, int line, const struct tc_table_cursor *row)
{
	TC_AUTO_BUF text = { 0 };
	const struct top_column *column = lists[view->list].columns;

	for (; column->width; column++) {
		struct tc_shown cell;

		if (row)
			cell = show(row, column->name);
		else
			snprintf(cell.text, sizeof(cell.text), "%s%s",
				 column->order == (int)view->sort ? "*" : "", column->heading);
		tc_buf_printf(&text, "%s%*s", text.len ? " " : "", column->width - !!text.len,
			      cell.text);
	}
	tc_buf_printf(&text, "  %s", row ? cli_text(row, column->name) : column->heading);
	cli_screen_line(line, row ? CLI_PLAIN : CLI_REVERSE, tc_buf_str(&text));
}

static struct tc_error *draw_list(struct cli_top_view *view, const struct tc_table *table)
{
	TC_AUTO_CURSOR counter = { .table = table };
	TC_AUTO_CURSOR row = { .table = table };
	size_t count = 0, room = rows_on_screen();

	while (count < view->first_row + room && tc_table_next(&counter))
		count++;
	view->first_row = count - TC_MIN(count, room);
	draw_row(view, HEADING_LINE, NULL);
	for (size_t i = 0; i < count && tc_table_next(&row); i++) {
		if (i >= view->first_row)
			draw_row(view, HEADING_LINE + 1 + (int)(i - view->first_row), &row);
	}
	return tc_error_first(TC_TAKE(counter.err), TC_TAKE(row.err));
}

static struct tc_error *read_interval(struct cli_top_view *view, struct tc_result *result,
				      struct tc_table_cursor *interval)
{
	tc_top_sort(view->analysis, view->sort);
	TC_TRY(tc_analysis_result(view->analysis, NULL, result));
	return cli_read_record(result, "interval", interval);
}

static struct tc_error *draw_interval(struct cli_top_view *view)
{
	TC_AUTO_RESULT result = { 0 };
	TC_AUTO_CURSOR interval = { 0 };
	TC_AUTO_BUF first = { 0 };
	TC_AUTO_BUF second = { 0 };

	TC_TRY(read_interval(view, &result, &interval));
	describe(&interval, &first, &second);
	cli_screen_line(0, cli_number(&interval, "losses") ? CLI_REVERSE : CLI_BOLD,
			tc_buf_str(&first));
	cli_screen_line(1, CLI_PLAIN, tc_buf_str(&second));
	return draw_list(view, tc_result_table(&result, lists[view->list].table));
}

static const char *last_line(const struct cli_top_view *view)
{
	if (*view->notice)
		return view->notice;
	if (view->at_end)
		return "End of the trace.  h help  q quit  Tab next list  c w l sort";
	if (view->paused)
		return "Paused.  Space go on  n next  h help  q quit";
	if (view->is_replay)
		return "h help  q quit  Space pause  n next  Tab next list  c w l sort";
	return "h help  q quit  s save  Tab next list  c w l sort";
}

struct tc_error *cli_top_draw(struct cli_top_view *view)
{
	if (view->help) {
		for (size_t i = 0; i < TC_ARRAY_SIZE(help_lines); i++)
			cli_screen_line((int)i, CLI_PLAIN, help_lines[i]);
	} else if (view->has_interval) {
		TC_TRY(draw_interval(view));
	} else {
		cli_screen_line(0, CLI_BOLD, "Waiting for the first interval");
	}
	cli_screen_line(cli_screen_height() - 1, CLI_BOLD, last_line(view));
	cli_screen_show();
	return NULL;
}

/* Newlines and the indentation after them are never inside a JSON string. */
static struct tc_error *write_joined(struct tc_buf *text)
{
	size_t kept = 0;
	bool indenting = false;

	for (size_t i = 0; i < text->len; i++) {
		indenting = text->data[i] == '\n' || (indenting && text->data[i] == ' ');
		if (!indenting)
			text->data[kept++] = text->data[i];
	}
	text->len = kept;
	return cli_write(text);
}

static struct tc_error *print_json(struct tc_result *result, const char *only)
{
	const struct cli_tables_form form = { .format = CLI_TABLE_JSON, .write = write_joined };
	TC_AUTO(cli_tables) *t = NULL;
	TC_AUTO_BUF end = { 0 };

	for (struct tc_table *table = result->tables; table < result->tables + result->nr_tables;
	     table++)
		table->detail = only && !table->is_record && !tc_streq(table->name, only);
	TC_TRY(cli_tables_open(&form, &t));
	TC_TRY(cli_print_result(t, result, NULL, 0));
	TC_TRY(cli_tables_finish(t));
	tc_buf_putc(&end, '\n');
	return cli_write(&end);
}

static struct tc_error *print_text(const struct tc_table_cursor *interval,
				   const struct tc_table *list)
{
	static const struct cli_column columns[] = {
		{ "tgid", CLI_HIDDEN, NULL },	    { "cpu_percent", 0, "cpu" },
		{ "irqs", CLI_OPTIONAL, NULL },	    { "irq_time", CLI_OPTIONAL, NULL },
		{ "syscalls", CLI_OPTIONAL, NULL }, { 0 },
	};
	TC_AUTO(cli_tables) *t = NULL;
	TC_AUTO_BUF first = { 0 };
	TC_AUTO_BUF second = { 0 };

	describe(interval, &first, &second);
	TC_TRY(cli_tables_open(&(struct cli_tables_form){ .write = cli_write }, &t));
	cli_say(t, "%s", tc_buf_str(&first));
	cli_say(t, "%s", tc_buf_str(&second));
	TC_TRY(cli_print_table(t, list, &(struct cli_style){ .columns = columns, .indent = 2 }));
	cli_say_gap(t);
	return cli_tables_finish(t);
}

struct tc_error *cli_top_print(struct cli_top_view *view, bool json, bool all_lists)
{
	TC_AUTO_RESULT result = { 0 };
	TC_AUTO_CURSOR interval = { 0 };
	const char *name = lists[view->list].table;

	TC_TRY(read_interval(view, &result, &interval));
	if (json)
		return print_json(&result, all_lists ? NULL : name);
	return print_text(&interval, tc_result_table(&result, name));
}
