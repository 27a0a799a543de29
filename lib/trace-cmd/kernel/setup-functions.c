/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The function filters of a set-up. */
#include "kernel/function-files.h"
#include "kernel/setup-private.h"
#include "kernel/tracefs.h"

#define MODULE_COMMAND ":mod:"
#define FILE_PREFIX "file:"

static const char *const list_files[TC_NR_LISTS] = {
	[TC_LIST_FILTER] = "set_ftrace_filter",
	[TC_LIST_NOTRACE] = "set_ftrace_notrace",
	[TC_LIST_GRAPH] = "set_graph_function",
	[TC_LIST_GRAPH_NOTRACE] = "set_graph_notrace",
};

/* These two belong to the whole machine, and take neither positions nor commands. */
static bool is_graph_list(size_t list)
{
	return list == TC_LIST_GRAPH || list == TC_LIST_GRAPH_NOTRACE;
}

static void add_line(struct tc_buf *text, const char *pattern, const char *module)
{
	tc_buf_printf(text, "%s%s%s%s", text->len ? "\n" : "", pattern,
		      module ? MODULE_COMMAND : "", module ? module : "");
}

static bool is_loaded(const char *module)
{
	TC_AUTO_FREE char *path = tc_format("/sys/module/%s/initstate", module);

	return strpbrk(module, "*?") || (path && tc_tracefs_exists("", path));
}

/* The kernel knows no source files, so a dry run shows the names. */
static struct tc_error *match_file(struct tc_setup *setup, const char *typed, const char *pattern,
				   const char *module, bool *matched, struct tc_function_wish *wish)
{
	struct tc_file_filter filter = { pattern + strlen(FILE_PREFIX), module,
					 setup->plan->vmlinux, setup->options.ctx };

	TC_TRY(tc_error_wrap(tc_functions_match_file(&setup->functions, &filter, matched), "%s",
			     pattern));
	for (size_t i = 0; i < setup->functions.lines.count; i++) {
		const char *line = setup->functions.lines.items[i];

		if (matched[i])
			tc_buf_printf(&wish->shown, "%s%s%.*s", wish->shown.len ? "\n" : "",
				      *typed == '!' ? "!" : "", (int)strcspn(line, " "), line);
	}
	return NULL;
}

/* One pattern: GLOB, REGEX, file:GLOB, any of them after !, GLOB:mod:MODULE, or FUNCTION:COMMAND.
 */
static struct tc_error *add_pattern(struct tc_setup *setup, size_t list, const char *typed,
				    const char *module, bool *chosen, struct tc_function_wish *wish)
{
	size_t count = setup->functions.lines.count;
	TC_AUTO_FREE bool *matched = calloc(count + 1, sizeof(bool));
	TC_AUTO_FREE char *copy = strdup(typed + (*typed == '!'));
	char *command = copy ? strstr(copy, MODULE_COMMAND) : NULL;
	bool by_file = copy && tc_starts_with(copy, FILE_PREFIX);
	const char *pattern;

	TC_TRY_ALLOC(matched && copy);
	if (!command && !by_file && strchr(copy, ':') && !strstr(copy, "[:") &&
	    !is_graph_list(list))
		return tc_strings_add(&wish->commands, typed) ? NULL : tc_error_nomem();
	if (!by_file)
		add_line(&wish->shown, typed, command ? NULL : module);
	if (command) {
		*command = '\0';
		module = command + strlen(MODULE_COMMAND);
	}
	pattern = *copy ? copy : "*";
	if (module && !by_file && !is_loaded(module) && !is_graph_list(list)) {
		tc_log(setup->options.ctx, TC_LOG_WARNING,
		       "the module %s is not loaded: the filter waits for it", module);
		add_line(&wish->text, pattern, module);
		return NULL;
	}
	if (by_file)
		TC_TRY(match_file(setup, typed, pattern, module, matched, wish));
	else
		TC_TRY(tc_functions_match(&setup->functions, pattern, module, matched));
	/* A graph list takes names, each at the cost of a search, so a glob goes as it is. */
	if (is_graph_list(list) && !module && !by_file && *typed != '!' &&
	    tc_function_pattern_is_glob(pattern)) {
		add_line(&wish->text, pattern, NULL);
		return NULL;
	}
	for (size_t i = 0; i < count; i++)
		chosen[i] = matched[i] ? *typed != '!' : chosen[i];
	return NULL;
}

static struct tc_error *check_list(struct tc_setup *setup, struct tc_setup_buffer *buffer,
				   size_t list, const struct tc_strings *patterns,
				   const char *module)
{
	struct tc_function_wish *wish = &buffer->lists[list];
	TC_AUTO_FREE bool *chosen = NULL;

	if (!patterns->count)
		return NULL;
	TC_TRY(tc_tracefs_require("", list_files[list]));
	TC_TRY(tc_functions_load(&setup->functions));
	chosen = calloc(setup->functions.lines.count + 1, sizeof(bool));
	TC_TRY_ALLOC(chosen);
	for (size_t i = 0; i < patterns->count; i++)
		TC_TRY(add_pattern(setup, list, patterns->items[i], module, chosen, wish));
	for (size_t i = 0; i < setup->functions.lines.count; i++)
		wish->count += chosen[i];
	tc_functions_spell(&setup->functions, chosen, is_graph_list(list), &wish->text);
	/* An empty filter would mean every function. */
	if (wish->shown.len && !wish->text.len)
		return tc_error_new(TC_EUSAGE, "the function filters leave no function");
	return tc_error_first(tc_buf_error(&wish->text), tc_buf_error(&wish->shown));
}

/* A stack trace at every function can keep a machine from doing anything else. */
static struct tc_error *check_function_stacks(const struct tc_setup *setup,
					      const struct tc_setup_buffer *buffer)
{
	const struct tc_function_wish *filter = &buffer->lists[TC_LIST_FILTER];
	TC_AUTO_STRINGS present = { 0 };

	if (setup->plan->force || !tc_setup_wants_function_stacks(buffer))
		return NULL;
	if (filter->text.len && filter->count < setup->functions.lines.count / 2)
		return NULL;
	if (!filter->text.len && !buffer->reset && buffer->exists)
		TC_TRY(tc_tracefs_read_lines(buffer->name, list_files[TC_LIST_FILTER], &present));
	if (present.count)
		return NULL;
	return tc_error_hint(tc_error_new(TC_EUSAGE, "a stack trace at every function can lock up "
						     "the machine"),
			     "pick functions with -l, or add --force");
}

static bool graphs(const struct tc_plan_buffer *plan)
{
	return plan->tracer && tc_streq(plan->tracer, "function_graph");
}

struct tc_error *tc_setup_check_functions(struct tc_setup *setup, struct tc_setup_buffer *buffer)
{
	const struct tc_plan_buffer *plan = buffer->plan;
	TC_AUTO_STRINGS everything = { 0 };

	if (plan->module && !plan->functions.count && !plan->notrace.count)
		TC_TRY_ALLOC(tc_strings_add(&everything, "*"));
	TC_TRY(check_list(setup, buffer, TC_LIST_FILTER,
			  everything.count ? &everything : &plan->functions, plan->module));
	TC_TRY(check_list(setup, buffer,
			  graphs(plan) && !plan->module ? TC_LIST_GRAPH_NOTRACE : TC_LIST_NOTRACE,
			  &plan->notrace, plan->module));
	TC_TRY(check_list(setup, buffer, TC_LIST_GRAPH, &plan->graph_functions, NULL));
	return check_function_stacks(setup, buffer);
}

/* The input that gives a list what it holds now. Its commands survive being rewritten. */
static struct tc_error *spell_present(struct tc_setup *setup, const char *instance, size_t list,
				      struct tc_buf *text)
{
	TC_AUTO_STRINGS lines = { 0 };
	TC_AUTO_STRINGS names = { 0 };
	TC_AUTO_FREE bool *chosen = NULL;

	TC_TRY(tc_tracefs_read_lines(instance, list_files[list], &lines));
	for (size_t i = 0; i < lines.count; i++) {
		if (strstr(lines.items[i], MODULE_COMMAND))
			add_line(text, lines.items[i], NULL);
		else if (!strchr(lines.items[i], ':'))
			TC_TRY_ALLOC(tc_strings_add(&names, lines.items[i]));
	}
	if (names.count) {
		TC_TRY(tc_functions_load(&setup->functions));
		chosen = calloc(setup->functions.lines.count + 1, sizeof(bool));
		TC_TRY_ALLOC(chosen);
		tc_functions_find(&setup->functions, &names, chosen);
		tc_functions_spell(&setup->functions, chosen, is_graph_list(list), text);
	}
	return tc_buf_error(text);
}

static struct tc_error *apply_list(struct tc_setup *setup, struct tc_setup_buffer *buffer,
				   size_t list)
{
	const char *instance = is_graph_list(list) ? "" : buffer->name;
	struct tc_function_wish *wish = &buffer->lists[list];
	/* What no tracer of ours will look at can stay as it is. */
	bool matters = is_graph_list(list) ? graphs(buffer->plan) && !*buffer->name :
					     !!buffer->plan->tracer;
	TC_AUTO_BUF before = { 0 };

	if (wish->text.len || (buffer->reset && matters))
		TC_TRY(spell_present(setup, instance, list, &before));
	if (wish->text.len || before.len) {
		struct tc_change change = { instance, list_files[list], tc_buf_str(&wish->text),
					    .undo = tc_buf_str(&before),
					    .shown = tc_buf_str(&wish->shown) };

		TC_TRY(tc_journal_change(setup->journal, &change));
	}
	for (size_t i = 0; i < wish->commands.count; i++) {
		const char *command = wish->commands.items[i];
		TC_AUTO_FREE char *removal = tc_format("!%s", command);
		struct tc_change change = { instance, list_files[list], command,
					    .undo = *command == '!' ? command + 1 : removal,
					    .append = true };

		TC_TRY_ALLOC(removal);
		if (*command != '!' && strstr(command, ":snapshot"))
			TC_TRY(tc_setup_expect_snapshot(setup, instance, true));
		TC_TRY(tc_journal_change(setup->journal, &change));
	}
	return NULL;
}

struct tc_error *tc_setup_apply_functions(struct tc_setup *setup, struct tc_setup_buffer *buffer)
{
	for (size_t list = 0; list < TC_NR_LISTS; list++)
		TC_TRY(apply_list(setup, buffer, list));
	return NULL;
}
