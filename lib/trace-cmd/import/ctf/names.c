/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/ctf/names.h"

#include "import/text/known.h"
#include "schema/text.h"

/* It leaves room for a prefix, and for a number that makes the name unique. */
#define MAX_NAME (TC_CTF_NAME_SIZE - 32)

/* How the names of lttng-modules begin, and what ftrace has there. The first that fits holds. */
static const struct {
	const char *lttng, *ftrace, *system;
} prefixes[] = {
	{ "syscall_entry_", "sys_enter_", "syscalls" },
	{ "syscall_exit_", "sys_exit_", "syscalls" },
	{ "compat_syscall_entry_", "sys_enter_compat_", "syscalls" },
	{ "compat_syscall_exit_", "sys_exit_compat_", "syscalls" },
	{ "irq_softirq_", "softirq_", "irq" },
	{ "x86_irq_vectors_", "", "irq_vectors" },
	/* Our own export has only those above. */
	{ "x86_exceptions_", "", "exceptions" },
	{ "timer_hrtimer_", "hrtimer_", "timer" },
	{ "timer_itimer_", "itimer_", "timer" },
	{ "kmem_cache_", "kmem_cache_", "kmem" },
	{ "kmem_", "", "kmem" },
	{ "power_domain_", "power_domain_", "power" },
	{ "power_", "", "power" },
	{ "preemptirq_", "", "preemptirq" },
	{ "printk_", "", "printk" },
	{ "kvm_x86_", "kvm_", "kvm" },
	{ "skb_kfree", "kfree_skb", "skb" },
	{ "skb_consume", "consume_skb", "skb" },
	{ "net_if_", "netif_", "net" },
	{ "net_napi_", "napi_", "net" },
	{ "mm_vmscan_", "mm_vmscan_", "vmscan" },
	{ "compaction_", "mm_compaction_", "compaction" },
};
#define NR_EXPORTED_PREFIXES 6

void tc_ctf_identifier(char *to, const char *prefix, const char *from, size_t length)
{
	size_t at = strlen(prefix);

	memcpy(to, prefix, at);
	if (!at && (!length || (*from >= '0' && *from <= '9')))
		to[at++] = '_';
	for (size_t i = 0; i < TC_MIN(length, MAX_NAME); i++)
		to[at++] = (char)(tc_is_word(from[i]) ? from[i] : '_');
	to[at] = '\0';
}

void tc_ctf_name_event(const char *name, const struct tc_ctf_origin *origin, char *system_out,
		       char *name_out)
{
	size_t count = origin->is_exported ? NR_EXPORTED_PREFIXES : TC_ARRAY_SIZE(prefixes);
	const char *colon = strchr(name, ':'), *system = "imported", *prefix = "";
	const struct tc_known_event *known = origin->is_kernel ? tc_known_event(name) : NULL;
	size_t length;

	/* Readers know the layouts of the tracers' own records, which these do not have. */
	if (known && (!tc_streq(known->system, "ftrace") || tc_streq(name, "print")))
		system = known->system;
	length = strlen(system);
	if (colon) {
		system = name;
		length = colon - name;
		name = colon + 1;
	} else if (origin->is_lttng && !known && strchr(name, '_') && !origin->is_exported) {
		system = name;
		length = strcspn(name, "_");
	}
	for (size_t i = 0; origin->is_lttng && !colon && i < count; i++) {
		if (tc_starts_with(name, prefixes[i].lttng)) {
			system = prefixes[i].system;
			length = strlen(system);
			prefix = prefixes[i].ftrace;
			name += strlen(prefixes[i].lttng);
			break;
		}
	}
	tc_ctf_identifier(system_out, "", system, length);
	tc_ctf_identifier(name_out, prefix, name, strlen(name));
}
