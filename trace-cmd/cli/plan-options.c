/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options that say what to trace. Their order matters, so each is a callback. */
#include "base/units.h"
#include "cli/record-args.h"
#include "kernel/members.h"
#include "kernel/presets.h"

#define MAX_PID (1 << 22)
#define MAX_KB (INT64_C(1) << 32)

/* The buffer that the options now describe. */
static struct tc_plan_buffer *current(struct record_args *args)
{
	args->plan->buffers[args->buffer].used = true;
	return &args->plan->buffers[args->buffer];
}

static size_t buffer_or_agent(const void *context)
{
	const struct record_args *args = context;

	return args->for_agent ? SIZE_MAX - args->remote.nr_agents : args->buffer;
}

static struct tc_error *add_text(struct tc_strings *list, const char *text)
{
	return tc_strings_add(list, text) ? NULL : tc_error_nomem();
}

static struct tc_error *parse_size(const char *text, int64_t most, uint64_t *out)
{
	int64_t size;

	TC_TRY(tc_parse_int(text, 1, most, &size));
	*out = size;
	return NULL;
}

static struct tc_error *add_event(void *context, const char *pattern)
{
	struct record_args *args = context;
	struct tc_plan_event *event;

	if (!*pattern)
		return tc_error_new(TC_EUSAGE, "the name of the event is empty");
	TC_TRY(tc_plan_add_event(current(args), pattern, &event));
	event->exclude = args->negate;
	args->last_filter = &event->filter;
	args->last_triggers = &event->triggers;
	return NULL;
}

static struct tc_error *add_preset(void *context, const char *name)
{
	struct record_args *args = context;
	struct tc_plan_buffer *buffer = current(args);
	size_t first = buffer->nr_events;

	args->last_triggers = NULL;
	TC_TRY(tc_plan_add_preset(buffer, name));
	while (first < buffer->nr_events)
		buffer->events[first++].exclude = args->negate;
	return NULL;
}

static struct tc_error *add_probe(struct record_args *args, enum tc_probe_kind kind,
				  const char *spec)
{
	struct tc_plan_probe *probe;

	TC_TRY(tc_plan_add_probe(current(args), kind, spec, &probe));
	args->last_filter = &probe->filter;
	args->last_triggers = &probe->triggers;
	return NULL;
}

static struct tc_error *add_kprobe(void *args, const char *spec)
{
	return add_probe(args, TC_PROBE_KPROBE, spec);
}

static struct tc_error *add_kretprobe(void *args, const char *spec)
{
	return add_probe(args, TC_PROBE_KRETPROBE, spec);
}

static struct tc_error *add_uprobe(void *args, const char *spec)
{
	return add_probe(args, TC_PROBE_UPROBE, spec);
}

static struct tc_error *add_usdt(void *args, const char *spec)
{
	return add_probe(args, TC_PROBE_USDT, spec);
}

static struct tc_error *set_vmlinux(void *args, const char *path)
{
	return tc_plan_set(&((struct record_args *)args)->plan->vmlinux, path);
}

static struct tc_error *require_event(const struct record_args *args)
{
	return args->last_triggers ?
		       NULL :
		       tc_error_new(TC_EUSAGE, "it must follow the -e or probe that it is for");
}

static struct tc_error *add_filter(void *context, const char *filter)
{
	struct record_args *args = context;
	TC_AUTO_FREE char *both = NULL;

	TC_TRY(require_event(args));
	if (!*args->last_filter)
		return tc_plan_set(args->last_filter, filter);
	both = tc_format("(%s)&&(%s)", *args->last_filter, filter);
	return both ? tc_plan_set(args->last_filter, both) : tc_error_nomem();
}

static struct tc_error *add_trigger(void *context, const char *trigger)
{
	struct record_args *args = context;

	TC_TRY(require_event(args));
	return add_text(args->last_triggers, trigger);
}

static struct tc_error *set_tracer(void *args, const char *tracer)
{
	if (current(args)->tracer)
		return tc_error_new(TC_EUSAGE, "a buffer has one tracer: give -B before another");
	return tc_plan_set(&current(args)->tracer, tracer);
}

static struct tc_error *add_function(void *args, const char *pattern)
{
	return add_text(&current(args)->functions, pattern);
}

static struct tc_error *add_notrace(void *args, const char *pattern)
{
	return add_text(&current(args)->notrace, pattern);
}

static struct tc_error *add_graph_function(void *args, const char *pattern)
{
	return add_text(&current(args)->graph_functions, pattern);
}

static struct tc_error *add_option(void *args, const char *option)
{
	return add_text(&current(args)->options, option);
}

static struct tc_error *set_module(void *args, const char *module)
{
	return tc_plan_set(&current(args)->module, module);
}

static struct tc_error *set_clock(void *args, const char *clock)
{
	return tc_plan_set(&current(args)->clock, clock);
}

static struct tc_error *set_cpumask(void *args, const char *mask)
{
	return tc_plan_set(&current(args)->cpumask, mask);
}

static struct tc_error *set_depth(void *args, const char *text)
{
	char decimal[16];
	int64_t depth;

	TC_TRY(tc_parse_int(text, 0, INT32_MAX, &depth));
	snprintf(decimal, sizeof(decimal), "%d", (int)depth);
	return tc_plan_set(&current(args)->max_graph_depth, decimal);
}

static struct tc_error *set_size(void *args, const char *text)
{
	return parse_size(text, MAX_KB, &current(args)->size_kb);
}

static struct tc_error *set_subbuf_size(void *args, const char *text)
{
	return parse_size(text, TC_MAX_PAGE_SIZE >> 10, &current(args)->subbuf_kb);
}

static struct tc_error *set_cmdlines_size(void *args, const char *text)
{
	return parse_size(text, MAX_PID, &((struct record_args *)args)->plan->cmdlines_size);
}

static struct tc_error *add_pids(void *args, const char *list)
{
	TC_AUTO_STRINGS words = { 0 };
	int64_t pid;

	TC_TRY_ALLOC(tc_strings_split(&words, list, ","));
	if (!words.count)
		return tc_error_new(TC_EUSAGE, "it needs a process ID");
	for (size_t i = 0; i < words.count; i++) {
		TC_TRY(tc_parse_int(words.items[i], 0, MAX_PID, &pid));
		TC_TRY(tc_plan_add_pid(current(args), (int32_t)pid));
	}
	return NULL;
}

static struct tc_error *add_processes(void *args, const char *list)
{
	TC_AUTO_STRINGS words = { 0 };

	TC_TRY_ALLOC(tc_strings_split(&words, list, ","));
	if (!words.count)
		return tc_error_new(TC_EUSAGE, "it needs a process ID or name");
	for (size_t i = 0; i < words.count; i++)
		TC_TRY(tc_members_add_process(current(args), words.items[i]));
	return NULL;
}

static struct tc_error *add_cgroup(void *args, const char *path)
{
	return tc_members_add_cgroup(current(args), path);
}

static struct tc_error *select_buffer(void *context, const char *name)
{
	struct record_args *args = context;
	struct tc_plan_buffer *buffer;

	if (!*name)
		return tc_error_new(TC_EUSAGE, "the name of the instance is empty");
	TC_TRY(tc_plan_buffer(args->plan, name, &buffer));
	buffer->remove = args->settings_only && args->negate;
	args->buffer = buffer - args->plan->buffers;
	args->last_triggers = NULL;
	/* In `set`, a -v before -B was for that instance. Elsewhere it is for all later events. */
	args->negate &= !args->settings_only;
	args->for_agent = false;
	return NULL;
}

/* Defines the callback of a flag that sets one bool, given `args`. */
#define SWITCH(name, place)                                                                        \
	static struct tc_error *name(void *context, const char *value TC_UNUSED)                   \
	{                                                                                          \
		struct record_args *args = context;                                                \
                                                                                                   \
		(place) = true;                                                                    \
		return NULL;                                                                       \
	}

SWITCH(take_stacks, current(args)->stacks)
SWITCH(take_function_stacks, current(args)->function_stacks)
SWITCH(ignore_missing, args->plan->ignore_missing)
SWITCH(no_function_trace, args->plan->no_function_trace)
SWITCH(no_ftrace, args->plan->no_ftrace)
SWITCH(no_reset, args->plan->no_reset)
SWITCH(force, args->plan->force)

static struct tc_error *follow_children(void *context, const char *value TC_UNUSED)
{
	struct record_args *args = context;

	args->follow_children = true;
	args->plan->buffers[args->buffer].follow_children = true;
	return NULL;
}

static struct tc_error *set_tracer_cpus(void *args, const char *list)
{
	if (!*list || list[strspn(list, "0123456789,-")])
		return tc_error_new(TC_EUSAGE, "'%s' is not a list of CPUs, such as 0,2-3", list);
	return tc_plan_set(&((struct record_args *)args)->plan->osnoise.cpus, list);
}

static struct tc_error *parse_microseconds(const char *text, uint64_t *out)
{
	uint64_t ns;

	TC_TRY(tc_parse_duration(text, &ns));
	if (!ns || ns % TC_NSEC_PER_USEC)
		return tc_error_new(TC_EUSAGE, "'%s' is not 1us or a multiple of it", text);
	*out = ns / TC_NSEC_PER_USEC;
	return NULL;
}

/* Defines the callback of an option that sets one time of the timerlat and osnoise tracers. */
#define MICROSECONDS(name, member)                                                                 \
	static struct tc_error *name(void *args, const char *text)                                 \
	{                                                                                          \
		return parse_microseconds(text,                                                    \
					  &((struct record_args *)args)->plan->osnoise.member);    \
	}

MICROSECONDS(set_tracer_period, period_us)
MICROSECONDS(set_tracer_runtime, runtime_us)
MICROSECONDS(set_stop_at, stop_us)
MICROSECONDS(set_stop_at_total, stop_total_us)
MICROSECONDS(set_stack_at, stack_us)

const struct cli_option record_plan_options[] = {
	CLI_CALL(add_event, 'e', NULL, "EVENT",
		 "trace an event, a system, a glob of either, or all"),
	CLI_CALL(
		add_preset, 0, "preset", "PRESET",
		"trace the events for a question: sched, irq, block, syscalls, memory, net, lock or reclaim"),
	CLI_CALL(add_kprobe, 0, "kprobe", "PROBE",
		 "trace a place in the kernel: 'vfs_read n=$arg3'"),
	CLI_CALL(add_kretprobe, 0, "kretprobe", "PROBE",
		 "trace a kernel function's return: 'vfs_read $retval'"),
	CLI_CALL(add_filter, 'f', NULL, "FILTER", "keep the last event only when FILTER holds"),
	CLI_CALL(add_trigger, 'R', NULL, "TRIGGER", "add a trigger to the last event"),
	CLI_FLAG(struct record_args, negate, 'v', NULL, "leave out the events named after this"),
	CLI_CALL(ignore_missing, 'i', NULL, NULL, "skip events that this kernel lacks"),
	CLI_CALL(take_stacks, 'T', NULL, NULL, "take a stack trace at each event"),
	CLI_CALL(set_tracer, 'p', NULL, "TRACER",
		 "run a tracer, such as function or function_graph"),
	CLI_CALL(add_function, 'l', NULL, "FUNCTION",
		 "trace only these functions: a glob, a regex or file:GLOB"),
	CLI_CALL(add_notrace, 'n', NULL, "FUNCTION", "do not trace these functions"),
	CLI_CALL(add_graph_function, 'g', NULL, "FUNCTION", "graph only these, and what they call"),
	CLI_SET(set_module, buffer_or_agent, 0, "module", "MODULE",
		"apply -l and -n to one module's functions"),
	CLI_SET(set_depth, buffer_or_agent, 0, "max-graph-depth", "N",
		"graph calls at most N deep"),
	CLI_CALL(take_function_stacks, 0, "func-stack", NULL,
		 "take a stack trace at each function"),
	CLI_CALL(force, 0, "force", NULL,
		 "allow --func-stack without a filter, or discard an earlier boot's events"),
	CLI_CALL(no_function_trace, 'd', NULL, NULL,
		 "run a latency tracer without function tracing"),
	CLI_CALL(no_ftrace, 'D', NULL, NULL, "turn function tracing off for the whole machine"),
	CLI_CALL(add_pids, 'P', NULL, "PID,...", "trace only these tasks"),
	CLI_CALL(follow_children, 'c', NULL, NULL, "with -F or -P, trace their children too"),
	CLI_SET(set_cpumask, buffer_or_agent, 'M', NULL, "MASK",
		"trace only these CPUs: hexadecimal, or -1 for all"),
	CLI_SET(set_clock, buffer_or_agent, 'C', NULL, "CLOCK", "stamp events with this clock"),
	CLI_CALL(add_option, 'O', NULL, "OPTION", "turn an ftrace option on, or noOPTION off"),
	CLI_SET(set_size, buffer_or_agent, 'b', NULL, "KB", "size of each CPU's ring buffer"),
	CLI_SET(set_subbuf_size, buffer_or_agent, 0, "subbuf-size", "KB",
		"size of the ring buffer's pages"),
	CLI_SET(set_cmdlines_size, record_args_machine, 0, "cmdlines-size", "N",
		"task names for the kernel to keep"),
	CLI_CALL(no_reset, 'K', NULL, NULL,
		 "add to what is being traced, and do not reset it first"),
	CLI_END
};

const struct cli_option record_local_options[] = {
	CLI_CALL(add_uprobe, 0, "uprobe", "PROBE",
		 "trace a place in a program: 'libc:malloc $arg1', app:main.c:42"),
	CLI_CALL(add_usdt, 0, "usdt", "PROBE", "trace a program's own probe: FILE:PROVIDER:NAME"),
	CLI_SET(set_vmlinux, NULL, 0, "vmlinux", "FILE",
		"the kernel with debug information, for -l file:GLOB"),
	CLI_CALL(select_buffer, 'B', NULL, "INSTANCE",
		 "apply the options after this to an instance"),
	CLI_FLAG(struct record_args, follow_command, 'F', NULL, "trace only the command"),
	CLI_CALL(add_processes, 0, "process", "PID|NAME",
		 "trace only this process: all its threads, and what they start"),
	CLI_CALL(add_cgroup, 0, "cgroup", "PATH", "trace only the tasks of this cgroup"),
	CLI_STR(struct record_args, user, 0, "user", "USER", "run the command as this user"),
	CLI_SET(set_tracer_cpus, NULL, 0, "tracer-cpus", "LIST",
		"the CPUs that timerlat or osnoise measures"),
	CLI_SET(set_tracer_period, NULL, 0, "tracer-period", "TIME",
		"how often timerlat or osnoise measures"),
	CLI_SET(set_tracer_runtime, NULL, 0, "tracer-runtime", "TIME",
		"how much of each period osnoise runs"),
	CLI_SET(set_stop_at, NULL, 0, "stop-at", "TIME",
		"end at a timer interrupt this late, or a noise this long"),
	CLI_SET(set_stop_at_total, NULL, 0, "stop-at-total", "TIME",
		"end at a timer thread this late, or this much noise in a period"),
	CLI_SET(set_stack_at, NULL, 0, "stack-at", "TIME",
		"save the interrupted stack when timerlat is this late"),
	CLI_FLAG(struct record_args, dry_run, 0, "dry-run",
		 "print the tracefs writes, and make none"),
	CLI_FLAG(struct record_args, quiet, 'q', "quiet", "print only warnings and errors"),
	CLI_FLAG(struct record_args, to_stderr, 0, "stderr",
		 "print on standard error, and leave standard output to the command"),
	CLI_END
};
