/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The back end of shell completion: `complete -- WORD...` takes the words after the program's name,
 * the last being the one to complete. It prints the candidates, or else ":files", ":folders" or
 * ":programs" for the shell to find.
 */
#include "cli/cli.h"
#include "kernel/clock.h"
#include "kernel/events.h"
#include "kernel/presets.h"
#include "kernel/tracefs.h"

static struct tc_error *add_words(struct tc_strings *out, const char *text, const char *separators)
{
	return tc_strings_split(out, text, separators) ? NULL : tc_error_nomem();
}

static struct tc_error *add_events(struct tc_strings *out, const char *typed)
{
	TC_AUTO_STRINGS events = { 0 };

	TC_TRY(tc_events_available(&events));
	for (size_t i = 0; i < events.count; i++) {
		char *event = events.items[i];

		/* Before anything is typed, the systems alone are few enough to read. */
		if (!*typed)
			event[strcspn(event, ":")] = '\0';
		TC_TRY(add_words(out, event, strchr(typed, ':') ? "" : ":"));
	}
	return add_words(out, "all", "");
}

/* The first word of each line, or with `all_words` every word. */
static struct tc_error *add_file(struct tc_strings *out, const char *file, bool all_words)
{
	TC_AUTO_STRINGS lines = { 0 };

	TC_TRY(tc_tracefs_read_lines("", file, &lines));
	for (size_t i = 0; i < lines.count; i++) {
		if (!all_words)
			lines.items[i][strcspn(lines.items[i], " ")] = '\0';
		TC_TRY(add_words(out, lines.items[i], " "));
	}
	return NULL;
}

/* Only a command that works on the kernel may look at it, since that can mount tracefs. */
static struct tc_error *add_kernel_values(struct tc_strings *out, const char *kind,
					  const char *typed)
{
	if (tc_streq(kind, "EVENT"))
		return add_events(out, typed);
	if (tc_streq(kind, "TRACER"))
		return add_file(out, "available_tracers", true);
	if (tc_streq(kind, "FUNCTION"))
		return add_file(out, "available_filter_functions", false);
	if (tc_streq(kind, "CLOCK"))
		return tc_error_first(tc_clock_list(out), add_words(out, TC_CLOCK_TSC2NSEC, ""));
	if (tc_streq(kind, "OPTION"))
		return tc_tracefs_option_words("", out);
	return tc_streq(kind, "INSTANCE") ? tc_tracefs_instances(out) : NULL;
}

static struct tc_error *add_values(struct tc_strings *out, const struct cli_command *command,
				   const char *value, const char *typed)
{
	TC_AUTO_FREE char *kind =
		strndup(value + (*value == '['), strcspn(value + (*value == '['), "]"));
	size_t count;
	const struct tc_preset *presets = tc_presets(&count);

	TC_TRY_ALLOC(kind);
	if (tc_streq(kind, "FILE") || tc_streq(kind, "DIR"))
		puts(*kind == 'F' ? ":files" : ":folders");
	if (strchr(kind, '|'))
		return add_words(out, kind, "|");
	for (size_t i = 0; tc_streq(kind, "PRESET") && i < count; i++)
		TC_TRY(add_words(out, presets[i].name, ""));
	return command->group == CLI_GROUP_RECORD ? add_kernel_values(out, kind, typed) : NULL;
}

/* The row of a word that is waiting for its value, or NULL. */
static const struct cli_option *awaiting(const struct cli_option *rows, size_t count,
					 const char *word)
{
	for (size_t i = 0; word[0] == '-' && word[1] && i < count; i++) {
		if (word[1] == '-' ? rows[i].name && tc_streq(word + 2, rows[i].name) &&
					     rows[i].value && *rows[i].value != '[' :
				     word[1] == rows[i].letter && !word[2] && rows[i].value)
			return &rows[i];
	}
	return NULL;
}

static struct tc_error *add_flags(struct tc_strings *out, const struct cli_option *rows,
				  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		TC_AUTO_FREE char *name = tc_format("--%s", rows[i].name ? rows[i].name : "");

		TC_TRY_ALLOC(name);
		if (rows[i].letter)
			TC_TRY(add_words(out, (char[]){ '-', rows[i].letter, '\0' }, ""));
		if (rows[i].name)
			TC_TRY(add_words(out, name, ""));
	}
	return NULL;
}

static struct tc_error *add_operands(struct tc_strings *out, const struct cli_command *command,
				     bool first)
{
	const char *operands = command->operands;
	TC_AUTO_FREE char *word = operands ? strndup(operands, strcspn(operands, " ")) : NULL;

	/* A first operand may be a choice of words, as in "wakeup|irq [FILE]". */
	if (first && word && strchr(word, '|') && !strpbrk(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
		return add_words(out, word, "[]|");
	if (operands)
		puts(first && command->runs_program ? ":programs" : ":files");
	return NULL;
}

static struct tc_error *add_arguments(struct tc_strings *out, const struct cli_command *command,
				      int argc, char **argv)
{
	const char *typed = argv[argc - 1];
	TC_AUTO_FREE struct cli_option *rows = NULL;
	const struct cli_option *row = NULL;
	bool has_operand = false;
	size_t count;

	TC_TRY(cli_flatten(command, &rows, &count));
	for (int i = 0; i < argc - 1; i++) {
		has_operand |= !row && *argv[i] != '-';
		row = row ? NULL : awaiting(rows, count, argv[i]);
	}
	if (has_operand && command->runs_program)
		return add_operands(out, command, false);
	if (row && (*row->value != '[' || *typed != '-'))
		return add_values(out, command, row->value, typed);
	if (*typed == '-' || !command->operands)
		return add_flags(out, rows, count);
	return add_operands(out, command, !has_operand);
}

static struct tc_error *complete_run(void *args TC_UNUSED, int argc, char **argv)
{
	const char *typed = argc ? argv[argc - 1] : "";
	const struct cli_command *command = argc > 1 ? cli_find_command(argv[0]) : NULL;
	TC_AUTO_STRINGS candidates = { 0 };
	size_t count;
	const struct cli_command *const *commands = cli_commands(&count);

	if (command)
		TC_TRY(add_arguments(&candidates, command, argc - 1, argv + 1));
	for (size_t i = 0; !command && argc <= 2 && i < count; i++) {
		if (commands[i]->group != CLI_GROUP_HIDDEN)
			TC_TRY(add_words(&candidates, commands[i]->name, ""));
	}
	tc_strings_sort(&candidates);
	for (size_t i = 0; i < candidates.count; i++) {
		if (tc_starts_with(candidates.items[i], typed) &&
		    (i == 0 || !tc_streq(candidates.items[i], candidates.items[i - 1])))
			puts(candidates.items[i]);
	}
	return NULL;
}

CLI_COMMAND(cmd_complete) = {
	.name = "complete",
	.summary = "list what could finish a command line, for the shell",
	.operands = "-- WORD...",
	.group = CLI_GROUP_HIDDEN,
	.run = complete_run,
};
