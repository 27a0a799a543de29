/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/features.h"

#include <fnmatch.h>

#include "base/suggest.h"

static const struct {
	enum tc_feature_kind kind;
	const char *pattern, *need;
} features[] = {
	{ TC_FEATURE_FILE, "available_filter_functions", "CONFIG_DYNAMIC_FTRACE" },
	{ TC_FEATURE_FILE, "set_ftrace_@(filter|notrace)", "CONFIG_DYNAMIC_FTRACE" },
	{ TC_FEATURE_FILE, "@(set_ftrace_pid|*/ftrace_enabled)", "CONFIG_FUNCTION_TRACER" },
	{ TC_FEATURE_FILE, "options/func_stack_trace", "CONFIG_FUNCTION_TRACER" },
	{ TC_FEATURE_FILE, "@(set_graph_*|max_graph_depth)", "CONFIG_FUNCTION_GRAPH_TRACER" },
	{ TC_FEATURE_FILE, "@(stack_*|*/stack_tracer_enabled)", "CONFIG_STACK_TRACER" },
	{ TC_FEATURE_FILE, "?(per_cpu/*/)snapshot?(_raw)", "CONFIG_TRACER_SNAPSHOT" },
	{ TC_FEATURE_FILE, "tracing_max_latency", "CONFIG_TRACER_MAX_TRACE" },
	{ TC_FEATURE_FILE, "kprobe_events", "CONFIG_KPROBE_EVENTS" },
	{ TC_FEATURE_FILE, "uprobe_events", "CONFIG_UPROBE_EVENTS" },
	{ TC_FEATURE_FILE, "synthetic_events", "CONFIG_SYNTH_EVENTS" },
	{ TC_FEATURE_FILE, "events/*/hist", "CONFIG_HIST_TRIGGERS" },
	{ TC_FEATURE_FILE, "/sys/kernel/btf/vmlinux", "CONFIG_DEBUG_INFO_BTF" },
	{ TC_FEATURE_FILE, "buffer_subbuf_size_kb", "Linux 6.8" },
	{ TC_FEATURE_FILE, "buffer_percent", "Linux 5.0" },
	{ TC_FEATURE_FILE, "options/@(event|function)-fork", "Linux 4.12" },
	{ TC_FEATURE_FILE, "set_event_pid", "Linux 4.4" },
	{ TC_FEATURE_FILE, "instances", "Linux 3.10" },
	{ TC_FEATURE_TRACER, "function", "CONFIG_FUNCTION_TRACER" },
	{ TC_FEATURE_TRACER, "function_graph", "CONFIG_FUNCTION_GRAPH_TRACER" },
	{ TC_FEATURE_TRACER, "wakeup?(_rt|_dl)", "CONFIG_SCHED_TRACER" },
	{ TC_FEATURE_TRACER, "irqsoff", "CONFIG_IRQSOFF_TRACER" },
	{ TC_FEATURE_TRACER, "preemptoff", "CONFIG_PREEMPT_TRACER" },
	{ TC_FEATURE_TRACER, "preemptirqsoff", "CONFIG_IRQSOFF_TRACER and CONFIG_PREEMPT_TRACER" },
	{ TC_FEATURE_TRACER, "osnoise", "CONFIG_OSNOISE_TRACER" },
	{ TC_FEATURE_TRACER, "timerlat", "CONFIG_TIMERLAT_TRACER" },
	{ TC_FEATURE_TRACER, "hwlat", "CONFIG_HWLAT_TRACER" },
	{ TC_FEATURE_TRACER, "blk", "CONFIG_BLK_DEV_IO_TRACE" },
	{ TC_FEATURE_TRACER, "mmiotrace", "CONFIG_MMIOTRACE" },
	{ TC_FEATURE_TRACER, "branch", "CONFIG_BRANCH_TRACER" },
	{ TC_FEATURE_OPTION, "?(no)funcgraph-retval?(-hex)", "CONFIG_FUNCTION_GRAPH_RETVAL" },
	{ TC_FEATURE_OPTION, "?(no)funcgraph-retaddr", "CONFIG_FUNCTION_GRAPH_RETADDR" },
	{ TC_FEATURE_OPTION, "?(no)func?(graph)-args", "CONFIG_FUNCTION_TRACE_ARGS" },
	{ TC_FEATURE_OPTION, "?(no)graph-time", "CONFIG_FUNCTION_PROFILER" },
	{ TC_FEATURE_EVENT, "syscalls?([:/]\\*)", "CONFIG_FTRACE_SYSCALLS" },
	{ TC_FEATURE_EVENT, "raw_syscalls?([:/]\\*)", "CONFIG_HAVE_SYSCALL_TRACEPOINTS" },
	{ TC_FEATURE_EVENT, "osnoise?([:/]\\*)", "CONFIG_OSNOISE_TRACER" },
	{ TC_FEATURE_EVENT, "?(preemptirq[:/])irq_@(en|dis)able", "CONFIG_TRACE_IRQFLAGS" },
	{ TC_FEATURE_EVENT, "?(preemptirq[:/])preempt_@(en|dis)able", "CONFIG_PREEMPT_TRACER" },
	{ TC_FEATURE_EVENT, "preemptirq?([:/]\\*)", "CONFIG_PREEMPTIRQ_TRACEPOINTS" },
	{ TC_FEATURE_EVENT, "?(lock[:/])lock_@(acquire|release)", "CONFIG_LOCKDEP" },
	{ TC_FEATURE_EVENT, "?(sched[:/])sched_stat_@(wait|sleep|iowait|blocked)",
	  "CONFIG_SCHEDSTATS" },
	{ TC_FEATURE_EVENT, "kvm?([:/]\\*)", "CONFIG_KVM, with its module loaded" },
	{ TC_FEATURE_CLOCK, "tai", "Linux 5.19" },
	{ TC_FEATURE_CLOCK, "x86-tsc", "CONFIG_X86_TSC" },
};

const char *tc_feature_need(enum tc_feature_kind kind, const char *name)
{
	for (size_t i = 0; i < TC_ARRAY_SIZE(features); i++) {
		if (features[i].kind == kind && !fnmatch(features[i].pattern, name, FNM_EXTMATCH))
			return features[i].need;
	}
	return NULL;
}

struct tc_error *tc_feature_missing(enum tc_feature_kind kind, const char *name,
				    const struct tc_strings *available)
{
	static const struct {
		const char *noun;
		char list_flag;
	} kinds[] = {
		[TC_FEATURE_FILE] = { "file", 0 },	 [TC_FEATURE_TRACER] = { "tracer", 't' },
		[TC_FEATURE_OPTION] = { "option", 'o' }, [TC_FEATURE_EVENT] = { "event", 'e' },
		[TC_FEATURE_CLOCK] = { "clock", 'C' },
	};
	const char *need = tc_feature_need(kind, name), *noun = kinds[kind].noun;
	struct tc_error *err;

	if (need)
		return tc_error_new(TC_EUNSUPPORTED, "this kernel has no %s '%s': it needs %s",
				    noun, name, need);
	err = tc_suggest_from(tc_error_new(TC_EUSAGE, "this kernel has no %s '%s'", noun, name),
			      name, available);
	if (!kinds[kind].list_flag)
		return err;
	return tc_error_hint(err, "'trace-cmd list -%c' lists the %ss", kinds[kind].list_flag,
			     noun);
}
