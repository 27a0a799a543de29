/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/known.h"

#define TASK "comm={comm} pid={pid}"
#define PREV "prev_comm={comm} prev_pid={pid} prev_prio={int}"
#define NEXT "next_comm={comm} next_pid={pid} next_prio={int}"
/* As libtraceevent's plugin and Linux 2.6.32 print a task. */
#define SHORT_TASK(which) "{comm " which "comm}:{pid " which "pid} [{int " which "prio}]"
#define SECTORS "{u64 sector} + {uint nr_sector}"
#define DEVICE "{dev dev} {chars rwbs}"
#define STATE_INDEX(which) "{choice " which "state R S D T t X Z P I}"
#define WAKEUP_TRACER(arrow)                                                                       \
	"{uint%7u prev_pid}:{int%3d prev_prio}:" STATE_INDEX(                                      \
		"prev_") " " arrow " [{int3 next_cpu}] "                                           \
			 "{uint%7u next_pid}:{int%3d next_prio}:" STATE_INDEX(                     \
				 "next_") " {chars comm}"
#define HWLAT                                                                                      \
	"#{uint%-5u seqnum} inner/outer(us): {u64%4llu duration}/{u64%-5llu outer_duration} "      \
	"ts:{long tv_sec}.{long%09ld tv_nsec}"
#define NOISE "start {seconds start} duration {u64 duration} ns"
#define GRAPH_EXIT                                                                                 \
	"<-- {symbol func} ({int depth}) (start: {hex calltime}  end: {hex rettime}) "             \
	"over: {int overrun}"

/* clang-format off */
static const struct tc_known_event known_events[] = {
	{ "sched", "sched_switch", {
		PREV " prev_state={state} ==> " NEXT,
		PREV " prev_state={long} " NEXT,
		PREV " prev_state={long} ==> " NEXT,
		PREV " prev_state=0x{signed_hex prev_state} " NEXT,
		"~task " SHORT_TASK("prev_") " ({state prev_state}) ==> " SHORT_TASK("next_"),
		"~" SHORT_TASK("prev_") " {state prev_state} ==> " SHORT_TASK("next_"),
	} },
	{ "sched", "sched_wakeup sched_wakeup_new sched_waking", {
		TASK " prio={int} success={int} target_cpu={int3}",
		TASK " prio={int} target_cpu={int3}",
		TASK " prio={int} success={int} target_cpu={int}",
		TASK " prio={int} target_cpu={int}",
		TASK " prio={int} success={int}",
		"~task " SHORT_TASK("") " success={int} [{int3 target_cpu}]",
		"~task " SHORT_TASK("") " success={int}",
		"~" SHORT_TASK("") " success={int} CPU:{int3 target_cpu}",
		"~" SHORT_TASK("") " CPU:{int3 target_cpu}",
		"~" SHORT_TASK("") "<CANT FIND FIELD success> CPU:{int3 target_cpu}",
	} },
	{ "sched", "sched_migrate_task", { TASK " prio={int} orig_cpu={int} dest_cpu={int}" } },
	{ "sched", "sched_process_exit sched_process_free sched_process_wait sched_wait_task", {
		TASK " prio={int}",
		TASK " prio={int} group_dead={choice group_dead false true}",
	} },
	{ "sched", "sched_process_fork", {
		"comm={comm parent_comm} pid={pid parent_pid} child_comm={comm} child_pid={pid}",
		"~parent_comm={comm} parent_pid={pid} child_comm={comm} child_pid={pid}",
	} },
	{ "sched", "sched_process_exec", { "filename={string} pid={pid} old_pid={pid}" } },
	{ "sched", "sched_prepare_exec", {
		"interp={string} filename={string} pid={pid} comm={string}",
	} },
	{ "sched", "sched_stat_runtime", {
		TASK " runtime={u64} [ns] vruntime={u64} [ns]",
		TASK " runtime={u64} [ns]",
		"~" TASK " runtime={u64} vruntime={u64}",
		"~" TASK " runtime={u64}",
	} },
	{ "sched", "sched_stat_wait sched_stat_sleep sched_stat_iowait sched_stat_blocked", {
		TASK " delay={u64} [ns]",
		"~" TASK " delay={u64}",
	} },
	{ "sched", "sched_pi_setprio", { TASK " oldprio={int} newprio={int}" } },
	{ "sched", "sched_process_hang sched_kthread_stop", { TASK } },
	{ "sched", "sched_wake_idle_without_ipi", { "cpu={int}" } },
	{ "task", "task_newtask", {
		"pid={pid} comm={comm} clone_flags={hex} oom_score_adj={int}",
	} },
	{ "task", "task_rename", {
		"pid={pid} oldcomm={chars} newcomm={comm} oom_score_adj={int}",
		"oldcomm={chars} newcomm={comm} oom_score_adj={int}",
	} },

	{ "irq", "irq_handler_entry", {
		"irq={int} name={string}",
		"~irq={int} handler={string name}",
	} },
	{ "irq", "irq_handler_exit", {
		"irq={int} ret={choice ret unhandled handled}",
		"irq={int} ret={int}",
		"~irq={int} return={choice ret unhandled handled}",
	} },
	{ "irq", "softirq_entry softirq_exit softirq_raise", {
		"vec={uint} [action={choice vec HI TIMER NET_TX NET_RX BLOCK IRQ_POLL TASKLET SCHED "
		"HRTIMER RCU}]",
		"vec={uint} [action={string}]",
		"~vec={uint}",
		"~softirq={uint vec} action={string}",
	} },
	{ "irq_vectors",
	  "local_timer_* reschedule_* call_function_* irq_work_entry irq_work_exit spurious_apic_* "
	  "error_apic_* thermal_apic_* threshold_apic_* deferred_error_apic_* x86_platform_ipi_*",
	  { "vector={int}" } },
	{ "ipi", "ipi_entry ipi_exit", { "({string reason})", "~reason={string}" } },

	{ "power", "cpu_idle cpu_frequency", { "state={uint} cpu_id={uint}" } },
	{ "power", "cpu_frequency_limits", {
		"min={uint min_freq} max={uint max_freq} cpu_id={uint}",
		"~min_freq={uint} max_freq={uint} cpu_id={uint}",
	} },
	{ "power", "clock_enable clock_disable clock_set_rate power_domain_target", {
		"{string name} state={u64} cpu_id={u64}",
	} },
	{ "power", "suspend_resume", { "{string action}[{uint val}] {choice start end begin}" } },

	{ "raw_syscalls", "sys_enter", { 
		"NR {long id} ({arguments args})",
		"NR {long id}",
		"~id={long} args=<INVALID-SIZE>",
	} },
	{ "raw_syscalls", "sys_exit", { "NR {long id} = {long ret}", "~id={long} ret={long}" } },
	{ "syscalls", "sys_exit_*", {
		"0x{signed_hex ret}",
		"~__syscall_nr={int} ret={signed_hex}",
	} },

	{ "block", "block_rq_issue block_rq_insert block_rq_merge block_io_start block_io_done", {
		DEVICE " {uint bytes} ({string cmd}) " SECTORS " [{chars comm}]",
		DEVICE " {uint bytes} ({string cmd}) " SECTORS " {ioprio ioprio} [{chars comm}]",
	} },
	{ "block", "block_rq_complete block_rq_requeue block_rq_error", {
		DEVICE " ({string cmd}) " SECTORS " [{int error}]",
		DEVICE " ({string cmd}) " SECTORS " {ioprio ioprio} [{int error}]",
	} },
	{ "block", "block_bio_queue block_bio_backmerge block_bio_frontmerge block_getrq", {
		DEVICE " " SECTORS " [{chars comm}]",
	} },
	{ "block", "block_touch_buffer block_dirty_buffer", {
		"{dev dev} sector={u64} size={u64}",
	} },
	{ "block", "block_plug", { "[{chars comm}]" } },
	{ "block", "block_unplug", { "[{chars comm}] {int nr_rq}" } },
	{ "block", "block_split", { DEVICE " {u64 sector} / {u64 new_sector} [{chars comm}]" } },
	{ "block", "block_bio_remap", {
		DEVICE " " SECTORS " <- ({dev old_dev}) {u64 old_sector}",
	} },
	{ "block", "block_rq_remap", {
		DEVICE " " SECTORS " <- ({dev old_dev}) {u64 old_sector} {uint nr_bios}",
	} },
	{ "block", "block_bio_complete", { DEVICE " " SECTORS " [{int error}]" } },

	{ "osnoise", "thread_noise", { "{comm%8s comm}:{pid pid} " NOISE } },
	{ "osnoise", "irq_noise", { "{string desc}:{int vector} " NOISE } },
	{ "osnoise", "softirq_noise", { "{string%8s name}:{int vector} " NOISE } },
	{ "osnoise", "nmi_noise", { NOISE } },
	{ "osnoise", "sample_threshold", { NOISE " interference {u64 interference}" } },
	{ "ftrace", "osnoise", {
		"{u64 runtime} {u64%10llu noise} {uint%3u available}.{uint%05u available_part} "
		"{u64%7llu max_sample} {uint%6u hw_count} {uint%6u nmi_count} {uint%6u irq_count} "
		"{uint%6u softirq_count} {uint%6u thread_count}",
	} },
	{ "ftrace", "timerlat", {
		"#{uint%-5u seqnum} context {choice%6s context irq thread user-ret} "
		"timer_latency {u64%9llu timer_latency} ns",
	} },
	{ "ftrace", "hwlat", {
		HWLAT,
		HWLAT " count:{uint count}",
		HWLAT " count:{uint count} nmi-count:{uint nmi_count}",
		HWLAT " count:{uint count} nmi-total:{u64 nmi_total_ts} nmi-count:{uint nmi_count}",
	} },
	{ "ftrace", "wakeup", { WAKEUP_TRACER("  +") } },
	{ "ftrace", "context_switch", { WAKEUP_TRACER("==>") } },

	{ "ftrace", "function", {
		"{symbol ip} <-- {symbol parent_ip}",
		"~{symbol ip} <-{symbol parent_ip}",
		"~{symbol ip}",
		"~{symbol ip}  <-- {symbol parent_ip}",
		"~ip={symbol} parent_ip={symbol}",
	} },
	{ "ftrace", "funcgraph_entry", {
		"--> {symbol func} ({int depth})",
		"~func={symbol} depth={int}",
	} },
	{ "ftrace", "funcgraph_exit", {
		GRAPH_EXIT,
		GRAPH_EXIT " ret: {hex retval}",
		"~func={symbol} calltime={hex} rettime={hex} overrun={hex} depth={int}",
		"~func={symbol} depth={int} overrun={hex} calltime={hex} rettime={hex}",
	} },
	{ "ftrace", "print", {
		"{symbol ip}: {line buf}",
		"~{symbol ip}:{line buf}",
		"~ip={symbol} buf={line}",
	} },
	{ "ftrace", "bputs", { "{symbol ip}: {line str}", "~{symbol ip}:{line str}" } },
	{ "ftrace", "bprint", {
		"{symbol ip}: {printk fmt}{printk_text buf}",
		"~{symbol ip}:{printk fmt}{printk_text buf}",
	} },
};
/* clang-format on */

const struct tc_known_event *tc_known_event_at(size_t index)
{
	if (index < TC_ARRAY_SIZE(known_events))
		return &known_events[index];
	index -= TC_ARRAY_SIZE(known_events);
	return index < tc_nr_known_subsystem_events ? &tc_known_subsystem_events[index] : NULL;
}

bool tc_known_event_is_of_subsystem(const struct tc_known_event *event)
{
	return (uintptr_t)event - (uintptr_t)known_events >= sizeof(known_events);
}

static bool lists(const char *names, const char *name)
{
	while (*names) {
		size_t length = strcspn(names, " *");

		if (strncmp(names, name, length) == 0 && (names[length] == '*' || !name[length]))
			return true;
		names += length;
		names += strspn(names, " *");
	}
	return false;
}

const struct tc_known_event *tc_known_event(const char *name)
{
	const struct tc_known_event *event;

	for (size_t i = 0; (event = tc_known_event_at(i)); i++) {
		if (lists(event->names, name))
			return event;
	}
	return NULL;
}
