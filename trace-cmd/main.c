/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <signal.h>

#include "base/suggest.h"
#include "cli/cli.h"
#include "cli/output.h"

/* Installed setuid, the program would let anyone write any file and watch any process. */
static struct tc_error *drop_privilege(void)
{
	uid_t user = getuid();
	gid_t group = getgid();

	if (user == geteuid() && group == getegid())
		return NULL;
	if (setresgid(group, group, group) < 0 || setresuid(user, user, user) < 0)
		return tc_error_errno(errno, "cannot drop the setuid privilege");
	return NULL;
}

static struct tc_error *unknown_command(const char *name)
{
	struct tc_suggest nearest = { .wanted = name };
	size_t count;
	const struct cli_command *const *commands = cli_commands(&count);

	for (size_t i = 0; i < count; i++) {
		if (commands[i]->group != CLI_GROUP_HIDDEN)
			tc_suggest_offer(&nearest, commands[i]->name);
	}
	return tc_error_hint(tc_suggest_hint(&nearest,
					     tc_error_new(TC_EUSAGE, "unknown command '%s'", name)),
			     "'trace-cmd --help' lists the commands");
}

static struct tc_error *run_command(const char *name, int argc, char **argv)
{
	const struct cli_command *command = cli_find_command(name);
	__attribute__((cleanup(cli_parsed_free))) struct cli_parsed parsed = { 0 };

	if (!command)
		return unknown_command(name);
	TC_TRY(tc_error_hint(tc_error_wrap(cli_parse(command, argc, argv, &parsed), "%s", name),
			     "'trace-cmd %s --help' lists the options", name));
	if (parsed.help)
		return cli_print_help(command);
	return command->run(parsed.args, parsed.nr_operands, parsed.operands);
}

static struct tc_error *dispatch(int argc, char **argv)
{
	static char help[] = "--help";

	TC_TRY(drop_privilege());
	if (argc < 2) {
		cli_print_commands();
		return tc_error_first(cli_flush(), tc_error_new(TC_EUSAGE, "no command was given"));
	}
	if (tc_streq(argv[1], "--version"))
		return run_command("version", argc - 2, argv + 2);
	if (!tc_streq(argv[1], "--help") && !tc_streq(argv[1], "-h") && !tc_streq(argv[1], "help"))
		return run_command(argv[1], argc - 2, argv + 2);
	if (argc > 2)
		return run_command(argv[2], 1, (char *[]){ help });
	cli_print_commands();
	return NULL;
}

/* A handler, unlike SIG_IGN, does not pass to the programs that commands run. */
static void ignore_signal(int number TC_UNUSED)
{
}

int main(int argc, char **argv)
{
	struct tc_error *err;

	/* A limit on file size then fails like a full disk. */
	signal(SIGXFSZ, ignore_signal);
	err = dispatch(argc, argv);
	/* Output that was lost matters more than damage that was worked around. */
	if (!err || err->code == TC_EDAMAGED)
		err = tc_error_first(cli_flush(), err);
	return cli_report_error(err);
}
