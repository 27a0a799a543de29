/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/calls.h"

#define INDENT 2U

struct task {
	uint32_t depth, room;
	struct tc_open_call calls[];
};

/* "+ 15.986 us   |" or a blank column, unless durations are off. */
static void take_duration(const char **at, struct tc_call_line *line)
{
	const char *p = *at;

	tc_take_blanks(&p);
	if (*p && strchr("+!#*@$", *p))
		p++;
	tc_take_blanks(&p);
	line->has_duration = tc_take_fixed(&p, 3, &line->duration) && tc_take_literal(&p, " us");
	tc_take_blanks(&p);
	if (tc_take_char(&p, '|'))
		*at = p;
}

/* "= 0x0" or "ret=-22", as the kernel's releases and trace-cmd have had it. */
static void find_return_value(const char *rest, struct tc_call_line *line)
{
	const char *p = strrchr(rest, '=');
	int64_t number;

	if (!p)
		return;
	p++;
	tc_take_blanks(&p);
	if (tc_starts_with(p, "0x")) {
		line->has_return = tc_take_hex(&p, &line->return_value);
	} else if (tc_take_signed(&p, &number)) {
		line->has_return = true;
		line->return_value = (uint64_t)number;
	}
}

static bool take_function(const char **at, struct tc_call_line *line)
{
	const char *start = *at;
	struct tc_symbol_text symbol;

	if (!tc_take_symbol(at, &symbol))
		return false;
	line->text = tc_text_between(start, *at);
	return true;
}

/* Only remarks may follow the brace or semicolon. */
static bool ends_well(const char *p)
{
	tc_take_blanks(&p);
	return !*p || *p == '(' || tc_starts_with(p, "/*");
}

static bool parse_exit(const char *p, struct tc_call_line *line)
{
	line->kind = TC_CALL_EXIT;
	find_return_value(p, line);
	if (!ends_well(p))
		return false;
	if (!tc_take_literal(&p, " /* "))
		return true;
	if (!tc_starts_with(p, "ret="))
		take_function(&p, line);
	return strstr(p, "*/") != NULL;
}

static bool parse_entry(const char *p, struct tc_call_line *line)
{
	const char *leaf, *entry;

	if (!take_function(&p, line) || !tc_take_char(&p, '('))
		return false;
	line->has_arguments = *p != ')';
	leaf = strstr(p, ");");
	entry = strstr(p, ") {");
	if (entry) {
		line->kind = TC_CALL_ENTRY;
		return ends_well(entry + strlen(") {"));
	}
	if (!leaf)
		return false;
	line->kind = TC_CALL_LEAF;
	find_return_value(leaf, line);
	return ends_well(leaf + strlen(");"));
}

bool tc_call_parse(const char *body, struct tc_call_line *line)
{
	const char *p = body;
	size_t indent, length;

	*line = (struct tc_call_line){ .kind = TC_CALL_ARROW };
	tc_take_blanks(&p);
	if (tc_starts_with(p, "==========>") || tc_starts_with(p, "<=========="))
		return true;
	p = body;
	take_duration(&p, line);
	indent = tc_take_blanks(&p) / INDENT;
	if (indent > TC_MAX_CALL_DEPTH)
		return false;
	line->depth = indent ? indent - 1 : 0;
	if (tc_take_char(&p, '}'))
		return parse_exit(p, line);
	if (!tc_take_literal(&p, "/*"))
		return parse_entry(p, line);
	length = strlen(p);
	if (length < 2 || !tc_streq(p + length - 2, "*/"))
		return false;
	line->kind = TC_CALL_COMMENT;
	line->text = tc_text_trim((struct tc_blob){ p, length - 2 });
	return true;
}

void tc_calls_forget(struct tc_calls *calls)
{
	tc_map_free(&calls->tasks, free);
}

void tc_calls_free(struct tc_calls *calls)
{
	tc_calls_forget(calls);
	tc_intern_free(&calls->functions);
}

static struct tc_error *put_task(struct tc_calls *calls, uint64_t key, struct task *task)
{
	free(tc_map_remove(&calls->tasks, key));
	if (tc_map_put(&calls->tasks, key, task))
		return NULL;
	free(task);
	return tc_error_nomem();
}

struct tc_error *tc_calls_enter(struct tc_calls *calls, uint64_t key, uint32_t depth,
				struct tc_blob function, uint64_t ts)
{
	struct task *task = tc_map_get(&calls->tasks, key);

	if (!task || depth >= task->room) {
		uint32_t room = 2 * depth + 4;
		struct task *grown = calloc(1, sizeof(*task) + room * sizeof(*task->calls));

		TC_TRY_ALLOC(grown);
		if (task)
			memcpy(grown, task, sizeof(*task) + task->depth * sizeof(*task->calls));
		grown->room = room;
		TC_TRY(put_task(calls, key, grown));
		task = grown;
	}
	while (task->depth < depth)
		task->calls[task->depth++] = (struct tc_open_call){ 0 };
	task->depth = TC_MAX(task->depth, depth + 1);
	task->calls[depth].ts = ts;
	task->calls[depth].function = tc_intern(&calls->functions, function.data, function.size);
	TC_TRY_ALLOC(task->calls[depth].function);
	return NULL;
}

const char *tc_calls_at(const struct tc_calls *calls, uint64_t key, uint32_t depth)
{
	const struct task *task = tc_map_get(&calls->tasks, key);

	return task && depth < task->depth ? task->calls[depth].function : NULL;
}

struct tc_open_call tc_calls_leave(struct tc_calls *calls, uint64_t key, uint32_t depth)
{
	struct task *task = tc_map_get(&calls->tasks, key);

	if (!task || depth >= task->depth)
		return (struct tc_open_call){ 0 };
	task->depth = depth;
	return task->calls[depth];
}

struct tc_error *tc_calls_move(struct tc_calls *calls, uint64_t from, uint64_t to)
{
	struct task *task = tc_map_remove(&calls->tasks, from);

	return task ? put_task(calls, to, task) : NULL;
}
