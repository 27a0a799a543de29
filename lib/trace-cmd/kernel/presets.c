/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/presets.h"

#include "base/suggest.h"

#define INTERRUPTS                                                                                 \
	"irq:irq_handler_entry irq:irq_handler_exit irq:softirq_entry irq:softirq_exit "           \
	"?irq_vectors:*_entry ?irq_vectors:*_exit ?ipi:ipi_entry ?ipi:ipi_exit"

static const struct tc_preset presets[] = {
	{ "sched", "who ran, who waited, and why",
	  "sched:sched_switch sched:sched_wakeup sched:sched_wakeup_new ?sched:sched_waking "
	  "?sched:sched_migrate_task ?sched:sched_process_fork ?sched:sched_process_exec "
	  "?sched:sched_process_exit ?task:task_newtask ?task:task_rename " INTERRUPTS },
	{ "irq", "how long interrupts took", INTERRUPTS " ?irq:softirq_raise ?nmi:nmi_handler" },
	{ "block", "how long disk requests took",
	  "block:block_rq_insert block:block_rq_issue block:block_rq_complete "
	  "?block:block_rq_requeue ?block:block_bio_queue" },
	{ "syscalls", "which system calls were made, and how long they took",
	  "raw_syscalls:sys_enter raw_syscalls:sys_exit" },
	{ "memory", "who allocated, faulted and waited for reclaim",
	  "kmem:kmalloc* kmem:kfree kmem:kmem_cache_alloc* kmem:kmem_cache_free "
	  "?kmem:mm_page_alloc ?kmem:mm_page_free ?exceptions:page_fault_user "
	  "?vmscan:mm_vmscan_direct_reclaim_* ?vmscan:mm_vmscan_kswapd_* "
	  "?compaction:mm_compaction_begin ?compaction:mm_compaction_end ?oom:mark_victim" },
	{ "lock", "who waited for which lock, and who released it",
	  "?lock:contention_begin@stacktrace ?lock:contention_end ?syscalls:sys_enter_futex "
	  "?syscalls:sys_exit_futex sched:sched_switch sched:sched_wakeup ?sched:sched_waking" },
	{ "reclaim", "who stalled to reclaim or compact memory",
	  "vmscan:mm_vmscan_*_begin vmscan:mm_vmscan_*_end ?compaction:mm_compaction_begin "
	  "?compaction:mm_compaction_end sched:sched_switch sched:sched_wakeup ?sched:sched_waking" },
	{ "why", "what a task waited for, down to the first cause",
	  "sched:sched_switch@stacktrace sched:sched_wakeup sched:sched_wakeup_new "
	  "?sched:sched_waking ?sched:sched_migrate_task ?sched:sched_process_fork "
	  "?sched:sched_process_exec ?task:task_rename ?block:block_rq_issue "
	  "?block:block_rq_complete ?block:block_rq_requeue ?timer:*timer_expire_entry "
	  "?timer:*timer_expire_exit ?workqueue:workqueue_execute_* ?lock:contention_* "
	  "?syscalls:sys_enter_futex ?syscalls:sys_exit_futex " INTERRUPTS },
	{ "net", "where packets went, and where they were dropped",
	  "net:net_dev_queue net:net_dev_xmit net:netif_receive_skb ?napi:napi_poll "
	  "?skb:kfree_skb ?sock:inet_sock_set_state ?tcp:tcp_retransmit_skb" },
};

const struct tc_preset *tc_presets(size_t *count)
{
	*count = TC_ARRAY_SIZE(presets);
	return presets;
}

struct tc_error *tc_plan_add_events(struct tc_plan_buffer *buffer, const char *events)
{
	TC_AUTO_STRINGS patterns = { 0 };

	TC_TRY_ALLOC(tc_strings_split(&patterns, events, " "));
	for (size_t i = 0; i < patterns.count; i++) {
		bool optional = *patterns.items[i] == '?';
		char *trigger = strchr(patterns.items[i], '@');
		struct tc_plan_event *event;

		if (trigger)
			*trigger++ = '\0';
		TC_TRY(tc_plan_add_event(buffer, patterns.items[i] + optional, &event));
		event->optional = optional;
		TC_TRY_ALLOC(!trigger || tc_strings_add(&event->triggers, trigger));
	}
	return NULL;
}

struct tc_error *tc_plan_add_preset(struct tc_plan_buffer *buffer, const char *name)
{
	struct tc_suggest nearest = { .wanted = name };

	for (size_t i = 0; i < TC_ARRAY_SIZE(presets); i++) {
		if (tc_streq(presets[i].name, name))
			return tc_plan_add_events(buffer, presets[i].events);
		tc_suggest_offer(&nearest, presets[i].name);
	}
	return tc_error_hint(tc_suggest_hint(&nearest,
					     tc_error_new(TC_EUSAGE, "unknown preset '%s'", name)),
			     "'trace-cmd list --presets' lists them");
}
