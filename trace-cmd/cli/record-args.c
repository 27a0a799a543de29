/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/record-args.h"

#include "base/units.h"
#include "cli/output.h"
#include "kernel/bpf.h"
#include "kernel/sampling.h"
#include "kernel/tracefs.h"
#include "record/profile-plan.h"

#define MAX_INTERVAL_US (INT64_C(3600) * 1000000)

static struct tc_error *set_interval(void *context, const char *text)
{
	struct record_args *args = context;
	int64_t interval;

	TC_TRY(tc_parse_int(text, 0, MAX_INTERVAL_US, &interval));
	args->session.interval_us = interval;
	args->session.wake_at_once = !interval;
	return NULL;
}

static struct tc_error *set_duration(void *context, const char *text)
{
	struct record_args *args = context;

	TC_TRY(tc_parse_duration(text, &args->duration));
	return args->duration ? NULL : tc_error_new(TC_EUSAGE, "it must be more than 0");
}

const struct cli_option record_reader_options[] = {
	CLI_SET(set_interval, NULL, 's', NULL, "USEC",
		"read the buffers this often, not as they fill"),
	CLI_FLAG(struct record_args, session.busy_poll, 0, "poll",
		 "read without ever sleeping, so that the kernel wakes no one"),
	CLI_INT(struct record_args, priority, 'r', NULL, "PRIORITY", 1, 99,
		"read at this real-time priority"),
	CLI_FLAG(struct record_args, session.trace_self, 0, "no-filter",
		 "trace the recorder's own threads too"),
	CLI_FLAG(struct record_args, session.all_formats, 'a', NULL,
		 "save the formats of all events, not just of those traced"),
	CLI_FLAG(struct record_args, session.date, 0, "date",
		 "relate timestamps to the time of day"),
	CLI_FLAG(struct record_args, session.tsc2nsec, 0, "tsc2nsec",
		 "convert the clock's counts to nanoseconds"),
	CLI_INT(struct record_args, session.ts_offset, 0, "ts-offset", "N", INT64_MIN, INT64_MAX,
		"add this to the timestamps, in the clock's units"),
	CLI_END
};

const struct cli_option record_lifetime_options[] = {
	CLI_SET(set_duration, NULL, 0, "duration", "TIME", "stop after this long, such as 5s"),
	CLI_FLAG(struct record_args, private_buffer, 0, "private",
		 "use an instance of its own instead of the top buffer"),
	CLI_FLAG(struct record_args, session.keep, 'k', NULL,
		 "leave the settings in place, with tracing off"),
	CLI_END
};

static struct tc_error *set_sample_rate(void *context, const char *text)
{
	struct record_args *args = context;
	struct tc_plan_buffer *buffer = &args->plan->buffers[args->buffer];
	int64_t rate = TC_DEFAULT_SAMPLE_RATE;

	if (args->for_agent)
		return tc_error_hint(tc_error_new(TC_EUSAGE, "an agent takes no samples"),
				     "before -A, it samples this machine");
	if (tc_plan_sampled(args->plan) && !buffer->sample_rate)
		return tc_error_new(TC_EUSAGE, "only one buffer can have it");
	TC_TRY(text ? tc_parse_int(text, 1, TC_MAX_SAMPLE_RATE, &rate) : NULL);
	buffer->sample_rate = (uint32_t)rate;
	buffer->used = true;
	return NULL;
}

const struct cli_option record_sample_options[] = {
	CLI_SET(set_sample_rate, NULL, 0, "sample", "[HZ]",
		"sample each busy CPU's stack this often (default: 999)"),
	CLI_STR(struct record_args, unwind, 0, "unwind", "fp|dwarf",
		"how --sample walks user stacks (default: fp)"),
	CLI_END
};

static struct tc_error *add_bpf_file(void *context, const char *path)
{
	struct record_args *args = context;

	if (args->for_agent)
		return tc_error_hint(tc_error_new(TC_EUSAGE, "an agent loads no BPF"),
				     "before -A, it is loaded on this machine");
	if (!args->plan->bpf.files.count)
		args->plan->bpf.buffer = args->buffer;
	TC_TRY_ALLOC(tc_strings_add(&args->plan->bpf.files, path));
	return NULL;
}

static struct tc_error *add_bpf_setting(void *context, const char *text)
{
	struct record_args *args = context;

	if (!strchr(text, '='))
		return tc_error_new(TC_EUSAGE, "it takes NAME=VALUE, not '%s'", text);
	TC_TRY_ALLOC(tc_strings_add(&args->plan->bpf.settings, text));
	return NULL;
}

const struct cli_option record_bpf_options[] = {
	CLI_CALL(add_bpf_file, 0, "bpf", "FILE", "load and attach the programs of this BPF object"),
	CLI_CALL(add_bpf_setting, 0, "bpf-set", "NAME=VALUE", "set a constant of those programs"),
	CLI_FLAG(struct record_args, destructive, 0, "destructive",
		 "allow BPF programs that can change the system"),
	CLI_END
};

const struct cli_option record_profile_options[] = {
	CLI_FLAG(struct record_args, profile, 0, "profile", "trace what report --profile needs"),
	CLI_FLAG(struct record_args, only_named, 'S', NULL,
		 "for a profile, trace only what the command line names"),
	CLI_LIST(struct record_args, hooks, 'H', NULL, "HOOK",
		 "time from one event to another: START,FIELD/END,FIELD"),
	CLI_FLAG(struct record_args, global_irqs, 'G', NULL,
		 "in a profile, count interrupts for their CPU, not for a task"),
	CLI_FLAG(struct record_args, by_comm, 0, "by-comm",
		 "in a profile, add up tasks of one name"),
	CLI_END
};

struct tc_error *record_args_init(void *context)
{
	struct record_args *args = context;

	return tc_plan_new(&args->plan);
}

size_t record_args_machine(const void *context)
{
	const struct record_args *args = context;

	return args->for_agent ? args->remote.nr_agents : 0;
}

void record_args_cleanup(void *context)
{
	struct record_args *args = context;

	tc_plan_free(args->plan);
	cli_flight_free(&args->series);
	for (size_t i = 0; i < args->remote.nr_agents; i++)
		tc_strings_free(&args->remote.agents[i].words);
	free(args->remote.agents);
}

static struct tc_error *make_private(struct tc_plan *plan)
{
	char name[32];

	if (!tc_plan_records(plan, plan->buffers) && !plan->buffers->used)
		return NULL;
	snprintf(name, sizeof(name), "trace-cmd-%d", getpid());
	return tc_plan_move_top(plan, name);
}

static struct tc_error *settle_tasks(struct record_args *args, bool has_command)
{
	bool has_pids = false;

	for (size_t i = 0; i < args->plan->nr_buffers; i++) {
		struct tc_plan_buffer *buffer = &args->plan->buffers[i];

		buffer->follow_command = args->follow_command &&
					 tc_plan_records(args->plan, buffer);
		if (buffer->follow_command || buffer->nr_pids)
			buffer->follow_children |= args->follow_children && args->follow_command;
		else if (!args->settings_only)
			buffer->follow_children = false;
		buffer->used |= buffer->follow_children;
		has_pids |= buffer->nr_pids > 0;
	}
	if (args->follow_children && !args->follow_command && !has_pids && !args->settings_only)
		return tc_error_new(TC_EUSAGE, "-c needs -F or -P, to say whose children to trace");
	if (args->user && !has_command)
		return tc_error_new(TC_EUSAGE, "--user needs a command to run");
	if (args->session.proc_map && !has_command && !has_pids)
		return tc_error_new(TC_EUSAGE, "--proc-map needs a command, or -P");
	if (args->session.proc_map && !tc_tracefs_shares_pids()) {
		cli_warn(
			"--proc-map saves nothing in a container, whose /proc numbers tasks differently than ftrace");
		args->session.proc_map = false;
	}
	return NULL;
}

static struct tc_error *check_buffers(const struct record_args *args)
{
	const struct tc_plan *plan = args->plan;

	for (size_t i = 0; i < plan->nr_buffers; i++) {
		if (plan->buffers[i].remove && plan->buffers[i].used)
			return tc_error_new(TC_EUSAGE, "the instance %s is both removed and set up",
					    plan->buffers[i].name);
	}
	if (args->settings_only || plan->nr_buffers > 1 || plan->no_reset ||
	    args->remote.nr_agents || tc_plan_traces(plan->buffers))
		return NULL;
	return tc_error_hint(tc_error_new(TC_EUSAGE, "no event or tracer was given"),
			     "try -e EVENT, -p TRACER, or --preset sched");
}

static struct tc_error *plan_profile(struct record_args *args)
{
	struct tc_plan_buffer *buffer = args->plan->buffers;

	if (args->only_named && !args->profile)
		return tc_error_new(TC_EUSAGE, "-S needs --profile");
	if (!tc_plan_records(args->plan, buffer))
		buffer++;
	/* Before Linux 6.10, only the top buffer can graph functions. */
	if (args->profile && !args->only_named)
		TC_TRY(tc_plan_add_profile(buffer, !*buffer->name && !args->private_buffer));
	for (size_t i = 0; i < args->hooks.count; i++)
		TC_TRY(tc_error_wrap(tc_plan_add_hook(buffer, args->hooks.items[i]), "-H"));
	return NULL;
}

static struct tc_error *settle_unwinding(struct record_args *args)
{
	if (!args->unwind)
		return NULL;
	if (!tc_streq(args->unwind, "fp") && !tc_streq(args->unwind, "dwarf"))
		return tc_error_new(TC_EUSAGE, "--unwind takes fp or dwarf, not '%s'",
				    args->unwind);
	if (!tc_plan_sampled(args->plan))
		return tc_error_new(TC_EUSAGE, "--unwind needs --sample");
	for (size_t i = 0; i < args->plan->nr_buffers; i++)
		args->plan->buffers[i].unwind_dwarf = tc_streq(args->unwind, "dwarf");
	return NULL;
}

static struct tc_error *plan_bpf(struct record_args *args)
{
	struct tc_plan_bpf *bpf = &args->plan->bpf;
	struct tc_plan_buffer *buffer = &args->plan->buffers[bpf->buffer];

	if (!bpf->files.count && (bpf->settings.count || args->destructive))
		return tc_error_new(TC_EUSAGE, "%s needs --bpf",
				    args->destructive ? "--destructive" : "--bpf-set");
	if (!bpf->files.count)
		return NULL;
	bpf->destructive = args->destructive;
	buffer->used = true;
	return tc_plan_add_event(buffer, TC_BPF_PRINTK_EVENT, NULL);
}

struct tc_error *record_args_finish(struct record_args *args, bool has_command)
{
	args->session.priority = (int)args->priority;
	args->session.hide_process = true;
	args->plan->no_reset |= args->settings_only;
	if (args->session.busy_poll && args->session.interval_us)
		return tc_error_new(TC_EUSAGE, "--poll never sleeps, so it takes no -s");
	TC_TRY(settle_unwinding(args));
	TC_TRY(plan_bpf(args));
	TC_TRY(plan_profile(args));
	TC_TRY(check_buffers(args));
	TC_TRY(settle_tasks(args, has_command));
	return args->private_buffer ? make_private(args->plan) : NULL;
}

void record_say(const struct record_args *args, const char *fmt, ...)
{
	FILE *out = args->to_stderr ? stderr : stdout;
	va_list values;

	if (args->quiet)
		return;
	va_start(values, fmt);
	vfprintf(out, fmt, values);
	va_end(values);
	fputc('\n', out);
	fflush(out);
}

void record_say_tracers(const struct record_args *args)
{
	for (size_t i = 0; !args->quiet && i < args->plan->nr_buffers; i++) {
		if (args->plan->buffers[i].tracer)
			fprintf(stderr, "  plugin '%s'\n", args->plan->buffers[i].tracer);
	}
}
