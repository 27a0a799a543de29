/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/starting.h"

#include "cli/output.h"
#include "kernel/persistent.h"
#include "kernel/setup.h"
#include "kernel/tracefs.h"
#include "record/workload.h"

static struct tc_error *configure(const struct record_args *args, struct tc_workload *workload,
				  struct tc_buf *script)
{
	const struct tc_setup_options options = { .settings_only = args->settings_only,
						  .command_pid = tc_workload_pid(workload),
						  .ctx = &cli_context };
	TC_AUTO(tc_journal) *journal = NULL;
	TC_AUTO(tc_setup) *setup = NULL;

	TC_TRY(tc_journal_new(script, &journal));
	TC_TRY(tc_setup_new(args->plan, &options, journal, &setup));
	TC_TRY(tc_setup_apply(setup));
	TC_TRY(tc_setup_arm(setup));
	if (!script)
		record_say_tracers(args);
	if (!args->settings_only)
		TC_TRY(tc_setup_switch(setup, true));
	TC_TRY(tc_workload_release(workload));
	tc_journal_keep(journal);
	return NULL;
}

struct tc_error *starting_run(struct record_args *args, char **argv, bool wait)
{
	TC_AUTO(tc_workload) *workload = NULL;
	TC_AUTO_BUF script = { 0 };
	const char *root;

	TC_TRY(tc_tracefs_root(&root));
	if (args->dry_run) {
		TC_TRY(configure(args, NULL, &script));
		return cli_write(&script);
	}
	TC_TRY(tc_workload_new(
		argv, &(struct tc_workload_options){ .run_as = args->user, .ctx = &cli_context },
		&workload));
	TC_TRY(configure(args, workload, NULL));
	return wait ? tc_workload_reap(workload, true) : NULL;
}

struct tc_error *starting_run_persistent(struct record_args *args, char **argv)
{
	struct tc_plan *plan = args->plan;
	const struct tc_plan_buffer *buffer = &plan->buffers[plan->nr_buffers - 1];
	TC_AUTO_STRINGS names = { 0 };
	const char *root;

	if (args->reading_name || args->reading_letter)
		return tc_error_new(TC_EUSAGE,
				    "--persistent only sets up the buffer, and cannot go with %s%s",
				    args->reading_name ? "--" : "-",
				    args->reading_name ? args->reading_name :
							 (char[]){ args->reading_letter, '\0' });
	if (plan->nr_buffers > 2 || (plan->nr_buffers == 2 && plan->buffers->used))
		return tc_error_new(TC_EUSAGE,
				    "--persistent sets up one buffer: give -B once, and first");
	TC_TRY(tc_tracefs_root(&root));
	TC_TRY(tc_persistent_instances(buffer->size_kb, &names));
	if (buffer->size_kb)
		return tc_error_new(
			TC_EUSAGE,
			"-b: the kernel's command line sets the size of a persistent buffer");
	if (*buffer->name && !tc_strings_has(&names, buffer->name))
		return tc_error_new(TC_EUSAGE, "-B %s: that instance is not persistent, but %s is",
				    buffer->name, names.items[0]);
	if (!*buffer->name)
		TC_TRY(tc_plan_move_top(plan, names.items[0]));
	TC_TRY(starting_run(args, argv, true));
	if (!args->dry_run)
		record_say(
			args,
			"Tracing goes on in the instance %s. To save it, after a reboot or before: "
			"trace-cmd extract --persistent",
			plan->buffers[1].name);
	return NULL;
}
