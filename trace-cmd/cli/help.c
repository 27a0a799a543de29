/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/cli.h"
#include "version.h"

#define HELP_COLUMN 28

/* The linker gathers what CLI_COMMAND() defines between these. */
extern const struct cli_command *const commands_start[] __asm__("__start_cli_entries");
extern const struct cli_command *const commands_end[] __asm__("__stop_cli_entries");

const struct cli_command *const *cli_commands(size_t *count)
{
	*count = ((uintptr_t)commands_end - (uintptr_t)commands_start) / sizeof(void *);
	return commands_start;
}

const struct cli_command *cli_find_command(const char *name)
{
	size_t count;
	const struct cli_command *const *commands = cli_commands(&count);

	for (size_t i = 0; i < count; i++) {
		if (tc_streq(commands[i]->name, name))
			return commands[i];
	}
	return NULL;
}

/* The command of `group` that follows `after` in the alphabet, or NULL. */
static const struct cli_command *next_command(enum cli_group group, const char *after)
{
	size_t count;
	const struct cli_command *const *commands = cli_commands(&count);
	const struct cli_command *next = NULL;

	for (size_t i = 0; i < count; i++) {
		if (commands[i]->group == group && strcmp(commands[i]->name, after) > 0 &&
		    (!next || strcmp(commands[i]->name, next->name) < 0))
			next = commands[i];
	}
	return next;
}

void cli_print_commands(void)
{
	static const char *const headings[] = {
		[CLI_GROUP_RECORD] = "trace this machine",
		[CLI_GROUP_READ] = "read a trace",
		[CLI_GROUP_ANALYZE] = "answer a question",
		[CLI_GROUP_FILES] = "convert and exchange files",
		[CLI_GROUP_REMOTE] = "trace other machines",
	};

	printf("\n%s\n\nusage:\n  trace-cmd COMMAND [OPTION]...\n", TC_VERSION_LINE);
	for (size_t group = 0; group < TC_ARRAY_SIZE(headings); group++) {
		printf("\n  %s:\n", headings[group]);
		for (const struct cli_command *c = next_command(group, ""); c;
		     c = next_command(group, c->name))
			printf("     %s - %s\n", c->name, c->summary);
	}
	printf("\n'trace-cmd COMMAND --help' lists a command's options.\n");
}

static void print_row(const struct cli_option *row)
{
	int width = printf("  ");

	width += row->letter ? printf("-%c%s", row->letter, row->name ? ", " : "") : printf("    ");
	if (row->name)
		width += printf("--%s", row->name);
	if (row->value && *row->value == '[')
		width += printf("[%s%s", row->name ? "=" : "", row->value + 1);
	else if (row->value)
		width += printf(" %s", row->value);
	if (width >= HELP_COLUMN - 1)
		width = printf("\n") - 1;
	printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
}

struct tc_error *cli_print_help(const struct cli_command *command)
{
	TC_AUTO_FREE struct cli_option *rows = NULL;
	size_t count;

	TC_TRY(cli_flatten(command, &rows, &count));
	printf("usage: trace-cmd %s [OPTION]...%s%s\n%s\n\n", command->name,
	       command->operands ? " " : "", command->operands ? command->operands : "",
	       command->summary);
	for (size_t i = 0; i < count; i++)
		print_row(&rows[i]);
	return NULL;
}
