/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sizes, clock, CPUs, options and tasks of a set-up. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "kernel/clock.h"
#include "kernel/cpus.h"
#include "kernel/features.h"
#include "kernel/members.h"
#include "kernel/setup-private.h"
#include "kernel/tasks.h"
#include "kernel/tracefs.h"

#define FUNCTION_STACKS "func_stack_trace"
/* The kernel's default size, which a function tracer fills in a few milliseconds. */
#define DEFAULT_KB_LEAST 1408
#define DEFAULT_KB_MOST 1416
#define ROOMY_KB 6144
#define ROOMY_SHARE_OF_MEMORY 64

struct option_setting {
	char file[128];
	const char *value;
};

/* "noNAME" turns NAME off, unless an option is itself called that. */
static struct option_setting parse_option(const char *instance, const char *text)
{
	struct option_setting setting = { .value = "1" };

	snprintf(setting.file, sizeof(setting.file), "options/%s", text);
	if (tc_starts_with(text, "no") && !tc_tracefs_exists(instance, setting.file)) {
		snprintf(setting.file, sizeof(setting.file), "options/%s", text + 2);
		setting.value = "0";
	}
	return setting;
}

static struct tc_error *check_option(const char *instance, const char *text)
{
	TC_AUTO_STRINGS options = { 0 };

	TC_TRY(tc_tracefs_option_words(instance, &options));
	return tc_strings_has(&options, text) ?
		       NULL :
		       tc_feature_missing(TC_FEATURE_OPTION, text, &options);
}

static const char *wanted_clock(const struct tc_setup *setup, const struct tc_setup_buffer *buffer)
{
	/* A new clock empties a buffer, so one that is not recorded keeps its own. */
	if (!buffer->recorded && !setup->options.settings_only)
		return NULL;
	return tc_clock_kernel_name(tc_plan_clock(setup->plan, buffer->plan));
}

bool tc_setup_wants_function_stacks(const struct tc_setup_buffer *buffer)
{
	return buffer->plan->function_stacks ||
	       tc_strings_has(&buffer->plan->options, FUNCTION_STACKS);
}

static bool is_listed(const struct tc_plan_buffer *plan, long pid)
{
	for (size_t i = 0; i < plan->nr_pids; i++) {
		if (plan->pids[i] == pid)
			return true;
	}
	return false;
}

/* `covered` has a thread of each process that has been looked at. */
static struct tc_error *tell_of_other_threads(struct tc_setup *setup,
					      const struct tc_plan_buffer *plan, int32_t pid,
					      struct tc_strings *covered)
{
	const size_t most_named = 64;
	TC_AUTO_STRINGS threads = { 0 };
	TC_AUTO_BUF others = { 0 };
	size_t count = 0;

	TC_TRY(tc_tasks_list_threads(pid, &threads));
	if (!threads.count || tc_strings_has(covered, threads.items[0]))
		return NULL;
	TC_TRY_ALLOC(tc_strings_add(covered, threads.items[0]));
	for (size_t i = 0; i < threads.count; i++) {
		if (!is_listed(plan, strtol(threads.items[i], NULL, 10)) && count++ < most_named)
			tc_buf_printf(&others, "%s%s", others.len ? "," : "", threads.items[i]);
	}
	if (count)
		tc_log(setup->options.ctx, TC_LOG_WARNING,
		       "-P %d names one thread%s, and leaves out %zu more of its process: add -P %s%s",
		       pid,
		       plan->follow_children ? " (-c adds only what it starts from now on)" : "",
		       count, tc_buf_str(&others), count > most_named ? ",..." : "");
	return NULL;
}

static struct tc_error *check_tasks(struct tc_setup *setup, const struct tc_plan_buffer *plan)
{
	bool same_pids = tc_tracefs_shares_pids();
	TC_AUTO_STRINGS covered = { 0 };

	if (tc_members_wanted(plan))
		return NULL;
	if (!same_pids && plan->follow_command)
		return tc_error_hint(
			tc_error_new(TC_EUNSUPPORTED, "-F cannot work in a container"),
			"ftrace knows only the host's pids: use the host's pid namespace");
	if (!same_pids && plan->nr_pids)
		tc_log(setup->options.ctx, TC_LOG_WARNING,
		       "in a container, the pids to trace are taken as the host's");
	for (size_t i = 0; same_pids && i < plan->nr_pids; i++) {
		if (plan->pids[i] && kill(plan->pids[i], 0) < 0 && errno == ESRCH)
			tc_log(setup->options.ctx, TC_LOG_WARNING, "there is no process %d",
			       plan->pids[i]);
		else if (plan->pids[i])
			TC_TRY(tell_of_other_threads(setup, plan, plan->pids[i], &covered));
	}
	return NULL;
}

struct tc_error *tc_setup_check_settings(struct tc_setup *setup, struct tc_setup_buffer *buffer)
{
	const struct tc_plan_buffer *plan = buffer->plan;
	const char *clock = wanted_clock(setup, buffer);
	TC_AUTO_STRINGS clocks = { 0 };
	TC_AUTO_FREE char *mask = NULL;

	if (clock) {
		TC_TRY(tc_clock_list(&clocks));
		if (!tc_strings_has(&clocks, clock))
			return tc_feature_missing(TC_FEATURE_CLOCK, clock, &clocks);
	}
	for (size_t i = 0; i < plan->options.count; i++)
		TC_TRY(check_option(tc_setup_model(buffer), plan->options.items[i]));
	TC_TRY(check_tasks(setup, plan));
	if (plan->cpumask)
		TC_TRY(tc_cpumask_spell(plan->cpumask, tc_kernel_cpus(), &mask));
	if (plan->subbuf_kb)
		TC_TRY(tc_tracefs_require("", "buffer_subbuf_size_kb"));
	if (plan->max_graph_depth)
		TC_TRY(tc_tracefs_require("", "max_graph_depth"));
	if (plan->function_stacks)
		TC_TRY(tc_tracefs_require("", "options/" FUNCTION_STACKS));
	return NULL;
}

/* "7 (expanded: 1408)": a buffer grows at its first use, and cannot be made unused again. */
static uint64_t expanded_size(const char *text)
{
	const char *expanded = strchr(text, ':');

	return strtoull(expanded ? expanded + 1 : text, NULL, 10);
}

/* Logs the undo of one size file. It reads "X" if the CPUs differ, and then each is logged. */
static struct tc_error *remember_size(struct tc_setup *setup, const char *instance,
				      const char *file)
{
	TC_AUTO_FREE char *text = NULL;
	char size[32];

	TC_TRY(tc_tracefs_read_text(instance, file, &text));
	for (uint32_t cpu = 0; *text == 'X' && cpu < tc_kernel_cpus(); cpu++) {
		struct tc_cpu_path path = tc_cpu_file(cpu, "buffer_size_kb");

		if (tc_tracefs_exists(instance, path.text))
			TC_TRY(remember_size(setup, instance, path.text));
	}
	if (!isdigit((unsigned char)*text))
		return NULL;
	snprintf(size, sizeof(size), "%" PRIu64, expanded_size(text));
	return tc_journal_change(setup->journal,
				 &(struct tc_change){ instance, file, .undo = size });
}

/* The size to give each CPU's ring, or 0 to leave it. */
static uint64_t wanted_size(const struct tc_setup *setup, const struct tc_setup_buffer *buffer)
{
	const struct tc_plan_buffer *plan = buffer->plan;
	TC_AUTO_FREE char *text = NULL;
	uint64_t size = DEFAULT_KB_LEAST, affordable;

	if (plan->size_kb || !setup->options.roomy || !plan->tracer ||
	    !tc_starts_with(plan->tracer, "function"))
		return plan->size_kb;
	tc_error_free(tc_tracefs_read_text(buffer->name, "buffer_size_kb", &text));
	if (text)
		size = expanded_size(text);
	affordable = (uint64_t)sysconf(_SC_PHYS_PAGES) * (getpagesize() >> 10) /
		     ROOMY_SHARE_OF_MEMORY / tc_kernel_cpus();
	if (size < DEFAULT_KB_LEAST || size > DEFAULT_KB_MOST || affordable <= size)
		return 0;
	return TC_MIN(affordable, ROOMY_KB);
}

static struct tc_error *apply_sizes(struct tc_setup *setup, const struct tc_setup_buffer *buffer)
{
	const struct tc_plan_buffer *plan = buffer->plan;
	uint64_t size_kb = wanted_size(setup, buffer);
	char size[32];

	if (buffer->exists && (size_kb || plan->subbuf_kb))
		TC_TRY(remember_size(setup, buffer->name, "buffer_size_kb"));
	if (plan->subbuf_kb) {
		snprintf(size, sizeof(size), "%" PRIu64, plan->subbuf_kb);
		TC_TRY(tc_journal_set(setup->journal, buffer->name, "buffer_subbuf_size_kb", size));
	}
	if (!size_kb)
		return NULL;
	snprintf(size, sizeof(size), "%" PRIu64, size_kb);
	return tc_journal_change(setup->journal,
				 &(struct tc_change){ buffer->name, "buffer_size_kb",
						      .text = size });
}

static struct tc_error *apply_clock(struct tc_setup *setup, const struct tc_setup_buffer *buffer)
{
	const char *clock = wanted_clock(setup, buffer);
	TC_AUTO_FREE char *before = NULL;

	if (!clock)
		return NULL;
	if (!tc_journal_imagines(setup->journal, buffer->name, "trace_clock"))
		TC_TRY(tc_clock_current(buffer->name, &before));
	if (before && tc_streq(before, clock))
		return NULL;
	return tc_journal_change(setup->journal, &(struct tc_change){ buffer->name, "trace_clock",
								      clock, .undo = before });
}

static struct tc_error *set_option(struct tc_setup *setup, const struct tc_setup_buffer *buffer,
				   const char *text)
{
	struct option_setting setting = parse_option(tc_setup_model(buffer), text);

	return tc_journal_set(setup->journal, buffer->name, setting.file, setting.value);
}

/* For a default that the plan did not ask for, and that this kernel need not have. */
static struct tc_error *clear_option(struct tc_setup *setup, const struct tc_setup_buffer *buffer,
				     const char *name)
{
	struct option_setting setting = parse_option(buffer->name, name);

	return tc_tracefs_exists(buffer->name, setting.file) ?
		       tc_journal_set(setup->journal, buffer->name, setting.file, "0") :
		       NULL;
}

static struct tc_error *apply_options(struct tc_setup *setup, const struct tc_setup_buffer *buffer)
{
	const struct tc_plan_buffer *plan = buffer->plan;

	/* Left on by someone else, it would now run without their function filter. */
	if (buffer->reset && plan->tracer && !tc_setup_wants_function_stacks(buffer))
		TC_TRY(clear_option(setup, buffer, FUNCTION_STACKS));
	if (setup->plan->no_function_trace || setup->plan->no_ftrace)
		TC_TRY(clear_option(setup, buffer, "function-trace"));
	if (plan->function_stacks)
		TC_TRY(set_option(setup, buffer, FUNCTION_STACKS));
	if (plan->stacks)
		TC_TRY(set_option(setup, buffer, "stacktrace"));
	for (size_t i = 0; i < plan->options.count; i++)
		TC_TRY(set_option(setup, buffer, plan->options.items[i]));
	return NULL;
}

static struct tc_error *set_tasks(struct tc_setup *setup, const struct tc_setup_buffer *buffer,
				  const char *file, const char *pids)
{
	TC_AUTO_STRINGS present = { 0 };
	TC_AUTO_FREE char *before = NULL;

	TC_TRY(tc_tracefs_read_lines(buffer->name, file, &present));
	before = tc_strings_join(&present, " ");
	TC_TRY_ALLOC(before);
	if (!*pids && (!*before || !buffer->reset))
		return NULL;
	return tc_journal_change(setup->journal,
				 &(struct tc_change){ buffer->name, file, pids, .undo = before });
}

static struct tc_error *apply_tasks(struct tc_setup *setup, const struct tc_setup_buffer *buffer)
{
	static const char *const files[][2] = { { "set_event_pid", "event-fork" },
						{ "set_ftrace_pid", "function-fork" } };
	const struct tc_plan_buffer *plan = buffer->plan;
	int32_t command = setup->options.command_pid ? setup->options.command_pid : getpid();
	TC_AUTO_BUF pids = { 0 };

	for (size_t i = 0; i < plan->nr_pids + plan->follow_command; i++)
		tc_buf_printf(&pids, "%s%d", i ? " " : "",
			      i < plan->nr_pids ? plan->pids[i] : command);
	TC_TRY(tc_buf_error(&pids));
	for (size_t i = 0; i < TC_ARRAY_SIZE(files); i++) {
		/* Without the function tracer there are no functions to filter. */
		if (i == 1 && !tc_tracefs_exists("", files[i][0]))
			continue;
		if (plan->follow_children)
			TC_TRY(set_option(setup, buffer, files[i][1]));
		else if (pids.len && buffer->reset)
			TC_TRY(clear_option(setup, buffer, files[i][1]));
		TC_TRY(set_tasks(setup, buffer, files[i][0], tc_buf_str(&pids)));
	}
	return NULL;
}

struct tc_error *tc_setup_apply_settings(struct tc_setup *setup, struct tc_setup_buffer *buffer)
{
	const struct tc_plan_buffer *plan = buffer->plan;
	TC_AUTO_FREE char *mask = NULL;

	TC_TRY(apply_sizes(setup, buffer));
	TC_TRY(apply_clock(setup, buffer));
	if (plan->cpumask) {
		TC_TRY(tc_cpumask_spell(plan->cpumask, tc_kernel_cpus(), &mask));
		TC_TRY(tc_journal_set(setup->journal, buffer->name, "tracing_cpumask", mask));
	}
	if (plan->max_graph_depth)
		TC_TRY(tc_journal_set(setup->journal, "", "max_graph_depth",
				      plan->max_graph_depth));
	TC_TRY(apply_tasks(setup, buffer));
	return apply_options(setup, buffer);
}
