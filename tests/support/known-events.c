/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events that scripts may use without defining them, with the fields that Linux 6.1 gives them. */
#include "support/generator-state.h"

#define STACK                                                                                      \
	"\"\\t=> %ps\\n\\t=> %ps\\n\\t=> %ps\\n\\t=> %ps\\n\\t=> %ps\\n\\t=> %ps\\n\\t=> "         \
	"%ps\\n\\t=> %ps\\n\", (void *)REC->caller[0], (void *)REC->caller[1], (void "             \
	"*)REC->caller[2], (void *)REC->caller[3], (void *)REC->caller[4], (void "                 \
	"*)REC->caller[5], (void *)REC->caller[6], (void *)REC->caller[7]"
#define WAKEUP                                                                                     \
	"char comm[16]; pid_t pid; int prio; int target_cpu",                                      \
		"\"comm=%s pid=%d prio=%d target_cpu=%03d\", REC->comm, REC->pid, REC->prio, "     \
		"REC->target_cpu"
#define SOFTIRQ                                                                                     \
	"unsigned int vec",                                                                         \
		"\"vec=%u [action=%s]\", REC->vec, __print_symbolic(REC->vec, { 0, \"HI\" }, { 1, " \
		"\"TIMER\" }, { 2, \"NET_TX\" }, { 3, \"NET_RX\" }, { 4, \"BLOCK\" }, { 5, "        \
		"\"IRQ_POLL\" }, { 6, \"TASKLET\" }, { 7, \"SCHED\" }, { 8, \"HRTIMER\" }, { 9, "   \
		"\"RCU\" })"
#define WORK                                                                                       \
	"void * work; void * function", "\"work struct %p: function %ps\", REC->work, REC->function"
#define REQUEST                                                                                    \
	"dev_t dev; sector_t sector; unsigned int nr_sector; unsigned int bytes; char "            \
	"rwbs[8]; char comm[16]; __data_loc char[] cmd",                                           \
		"\"%d,%d %s %u (%s) %llu + %u [%s]\", (REC->dev >> 20), (REC->dev & 0xfffff), "    \
		"REC->rwbs, REC->bytes, __get_str(cmd), REC->sector, REC->nr_sector, REC->comm"

const struct known_event known_events[] = {
	{ "ftrace/function", "unsigned long ip; unsigned long parent_ip",
	  "\" %ps <-- %ps\", (void *)REC->ip, (void *)REC->parent_ip" },
	{ "ftrace/funcgraph_entry", "unsigned long func; int depth",
	  "\"--> %ps (%d)\", (void *)REC->func, REC->depth" },
	{ "ftrace/funcgraph_exit",
	  "unsigned long func; int depth; unsigned int overrun; unsigned long long calltime; "
	  "unsigned long long rettime",
	  "\"<-- %ps (%d) (start: %llx  end: %llx) over: %d\", (void *)REC->func, REC->depth, "
	  "REC->calltime, REC->rettime, REC->depth" },
	{ "ftrace/kernel_stack", "int size; unsigned long caller[8]", STACK },
	{ "ftrace/user_stack", "unsigned int tgid; unsigned long caller[8]", STACK },
	{ "ftrace/print", "unsigned long ip; char buf[]",
	  "\"%ps: %s\", (void *)REC->ip, REC->buf" },
	{ "ftrace/bprint", "unsigned long ip; const char * fmt; u32 buf[]",
	  "\"%ps: %s\", (void *)REC->ip, REC->fmt" },
	{ "ftrace/bputs", "unsigned long ip; const char * str",
	  "\"%ps: %s\", (void *)REC->ip, REC->str" },
	{ "ftrace/raw_data", "unsigned int id; char buf[]",
	  "\"id:%04x %08x\", REC->id, (int)REC->buf[0]" },
	{ "ftrace/timerlat", "unsigned int seqnum; int context; u64 timer_latency",
	  "\"seq:%u\\tcontext:%d\\ttimer_latency:%llu\\n\", REC->seqnum, REC->context, "
	  "REC->timer_latency" },

	{ "sched/sched_switch",
	  "char prev_comm[16]; pid_t prev_pid; int prev_prio; long prev_state; char "
	  "next_comm[16]; pid_t next_pid; int next_prio",
	  "\"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s "
	  "next_pid=%d next_prio=%d\", REC->prev_comm, REC->prev_pid, REC->prev_prio, "
	  "(REC->prev_state & 0xff) ? __print_flags(REC->prev_state & 0xff, \"|\", { 0x01, "
	  "\"S\" }, { 0x02, \"D\" }, { 0x04, \"T\" }, { 0x08, \"t\" }, { 0x10, \"X\" }, { "
	  "0x20, \"Z\" }, { 0x40, \"P\" }, { 0x80, \"I\" }) : \"R\", REC->prev_state & 0x100 ? "
	  "\"+\" : \"\", REC->next_comm, REC->next_pid, REC->next_prio" },
	{ "sched/sched_waking", WAKEUP },
	{ "sched/sched_wakeup", WAKEUP },
	{ "sched/sched_wakeup_new", WAKEUP },
	{ "sched/sched_migrate_task",
	  "char comm[16]; pid_t pid; int prio; int orig_cpu; int dest_cpu", NULL },
	{ "sched/sched_process_fork",
	  "char parent_comm[16]; pid_t parent_pid; char child_comm[16]; pid_t child_pid",
	  "\"comm=%s pid=%d child_comm=%s child_pid=%d\", REC->parent_comm, REC->parent_pid, "
	  "REC->child_comm, REC->child_pid" },
	{ "sched/sched_process_exec", "__data_loc char[] filename; pid_t pid; pid_t old_pid",
	  NULL },
	{ "sched/sched_process_exit", "char comm[16]; pid_t pid; int prio", NULL },
	{ "sched/sched_process_free", "char comm[16]; pid_t pid; int prio", NULL },
	{ "task/task_newtask",
	  "pid_t pid; char comm[16]; unsigned long clone_flags; short oom_score_adj",
	  "\"pid=%d comm=%s clone_flags=%lx oom_score_adj=%hd\", REC->pid, REC->comm, "
	  "REC->clone_flags, REC->oom_score_adj" },
	{ "task/task_rename", "pid_t pid; char oldcomm[16]; char newcomm[16]; short oom_score_adj",
	  NULL },

	{ "irq/irq_handler_entry", "int irq; __data_loc char[] name", NULL },
	{ "irq/irq_handler_exit", "int irq; int ret",
	  "\"irq=%d ret=%s\", REC->irq, REC->ret ? \"handled\" : \"unhandled\"" },
	{ "irq/softirq_raise", SOFTIRQ },
	{ "irq/softirq_entry", SOFTIRQ },
	{ "irq/softirq_exit", SOFTIRQ },
	{ "irq_vectors/local_timer_entry", "int vector", NULL },
	{ "irq_vectors/local_timer_exit", "int vector", NULL },
	{ "timer/hrtimer_expire_entry", "void * hrtimer; s64 now; void * function",
	  "\"hrtimer=%p function=%ps now=%llu\", REC->hrtimer, REC->function, REC->now" },
	{ "timer/hrtimer_expire_exit", "void * hrtimer", "\"hrtimer=%p\", REC->hrtimer" },
	{ "workqueue/workqueue_execute_start", WORK },
	{ "workqueue/workqueue_execute_end", WORK },
	{ "power/cpu_idle", "u32 state; u32 cpu_id", NULL },
	{ "power/cpu_frequency", "u32 state; u32 cpu_id", NULL },

	{ "raw_syscalls/sys_enter", "long id; unsigned long args[6]",
	  "\"NR %ld (%lx, %lx, %lx, %lx, %lx, %lx)\", REC->id, REC->args[0], REC->args[1], "
	  "REC->args[2], REC->args[3], REC->args[4], REC->args[5]" },
	{ "raw_syscalls/sys_exit", "long id; long ret", "\"NR %ld = %ld\", REC->id, REC->ret" },
	{ "syscalls/sys_enter_read", "int __syscall_nr; unsigned long fd; char * buf; size_t count",
	  "\"fd: 0x%08lx, buf: 0x%08lx, count: 0x%08lx\", REC->fd, ((unsigned "
	  "long)(REC->buf)), REC->count" },
	{ "syscalls/sys_exit_read", "int __syscall_nr; long ret", "\"0x%lx\", REC->ret" },

	{ "block/block_rq_insert", REQUEST },
	{ "block/block_rq_issue", REQUEST },
	{ "block/block_rq_complete",
	  "dev_t dev; sector_t sector; unsigned int nr_sector; int error; char rwbs[8]; "
	  "__data_loc char[] cmd",
	  "\"%d,%d %s (%s) %llu + %u [%d]\", (REC->dev >> 20), (REC->dev & 0xfffff), "
	  "REC->rwbs, __get_str(cmd), REC->sector, REC->nr_sector, REC->error" },
	{ "kmem/kmalloc",
	  "unsigned long call_site; const void * ptr; size_t bytes_req; size_t bytes_alloc; "
	  "unsigned long gfp_flags; int node",
	  "\"call_site=%pS ptr=%p bytes_req=%zu bytes_alloc=%zu gfp_flags=%#lx node=%d\", "
	  "(void *)REC->call_site, REC->ptr, REC->bytes_req, REC->bytes_alloc, REC->gfp_flags, "
	  "REC->node" },
	{ "kmem/kfree", "unsigned long call_site; const void * ptr",
	  "\"call_site=%pS ptr=%p\", (void *)REC->call_site, REC->ptr" },

	{ NULL, NULL, NULL },
};
