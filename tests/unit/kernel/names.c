/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is worked out from a command line's words alone. */
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/features.h"
#include "kernel/probe.h"
#include "support/check.h"
#include "symbols/sites.h"

Test(names, event_patterns)
{
	static const char *const matching[] = { "all",		"sched",
						"sched_switch", "sched:sched_switch",
						"sched/",	"*switch",
						"sch?d:*",	":sched_s[uw]itch" };
	static const char *const others[] = { "irq", "switch", "irq:sched_switch", "sched:sched" };

	for (size_t i = 0; i < TC_ARRAY_SIZE(matching); i++)
		cr_assert(tc_event_matches(matching[i], "sched:sched_switch"), "%s", matching[i]);
	for (size_t i = 0; i < TC_ARRAY_SIZE(others); i++)
		cr_assert_not(tc_event_matches(others[i], "sched:sched_switch"), "%s", others[i]);
}

Test(names, cpu_masks)
{
	static const struct {
		const char *typed;
		uint32_t nr_cpus;
		const char *spelt;
	} cases[] = {
		{ "-1", 2, "3" },
		{ "-1", 34, "3,ffffffff" },
		{ "0xC", 8, "0c" },
		{ "100000001", 40, "01,00000001" },
		{ "1,f", 64, "00000001,0000000f" },
	};
	char *mask = NULL;

	for (size_t i = 0; i < TC_ARRAY_SIZE(cases); i++) {
		assert_ok(tc_cpumask_spell(cases[i].typed, cases[i].nr_cpus, &mask));
		cr_assert_str_eq(mask, cases[i].spelt);
		free(mask);
	}
	assert_fails(tc_cpumask_spell("0-3", 8, &mask), TC_EUSAGE, "not hexadecimal");
	assert_fails(tc_cpumask_spell("100", 8, &mask), TC_EUSAGE, "has CPU 8");
}

Test(names, losses_add_up_from_statistics)
{
	cr_assert_eq(tc_cpu_stat_lost("entries: 9\noverrun: 100\ncommit overrun: 20\n"
				      "dropped events: 3\nread events: 5000"),
		     123);
}

Test(names, a_missing_feature_names_its_option)
{
	struct tc_strings none = { 0 };

	assert_fails(tc_feature_missing(TC_FEATURE_TRACER, "wakeup_rt", &none), TC_EUNSUPPORTED,
		     "CONFIG_SCHED_TRACER");
	assert_fails(tc_feature_missing(TC_FEATURE_EVENT, "syscalls:*", &none), TC_EUNSUPPORTED,
		     "CONFIG_FTRACE_SYSCALLS");
	assert_fails(tc_feature_missing(TC_FEATURE_EVENT, "syscall", &none), TC_EUSAGE, "list -e");
}

static struct tc_error *resolve(enum tc_probe_kind kind, const char *spec, const char *definition)
{
	__attribute__((cleanup(tc_probe_free))) struct tc_probe probe = { 0 };
	TC_AUTO_STRINGS taken = { 0 };
	const char *made;

	tc_strings_split(&taken, "kprobes:kfree kprobes:kfree_2", " ");
	TC_TRY(tc_probe_resolve(&(struct tc_plan_probe){ kind, .spec = (char *)spec }, &taken, NULL,
				&probe));
	made = probe.events->definitions.items[0];
	cr_assert_not_null(strstr(made, definition), "%s", made);
	return NULL;
}

Test(names, probes)
{
	assert_ok(resolve(TC_PROBE_KPROBE, " vfs_read n=$arg3",
			  "p:kprobes/vfs_read vfs_read n=$arg3"));
	assert_ok(resolve(TC_PROBE_KPROBE, "ext4:a.part.0+8",
			  "p:kprobes/a_part_0_8 ext4:a.part.0+8"));
	assert_ok(resolve(TC_PROBE_KPROBE, "p:mine/x kfree", "p:mine/x kfree"));
	assert_ok(resolve(TC_PROBE_KPROBE, "kfree", "p:kprobes/kfree_3 kfree"));
	assert_ok(resolve(TC_PROBE_KRETPROBE, "r20 read", "r20:kprobes/read_return read"));
	assert_ok(resolve(TC_PROBE_UPROBE, "/proc/self/exe:0x10", "p:uprobes/at_0x10 /"));
	assert_ok(resolve(TC_PROBE_UPROBE, "/proc/self/exe:tc_probe_free%return", "%return"));
	assert_fails(resolve(TC_PROBE_KPROBE, "p:kfree x", ""), TC_EUSAGE, "already");
	assert_fails(resolve(TC_PROBE_KPROBE, "a\n-:theirs", ""), TC_EUSAGE, "one line");
	assert_fails(resolve(TC_PROBE_KRETPROBE, "p:x y", ""), TC_EUSAGE, "starts with r");
	assert_fails(resolve(TC_PROBE_UPROBE, "/proc/self/exe", ""), TC_EUSAGE, "PATH:SYMBOL");
}

static struct tc_error *function_offset(const char *path, const char *name, uint64_t *offset)
{
	__attribute__((cleanup(tc_sites_free))) struct tc_sites sites = { 0 };

	TC_TRY(tc_sites_of_code(&(struct tc_site_query){ path, .place = name }, &sites));
	cr_assert_eq(sites.count, 1);
	*offset = sites.items->offset;
	return NULL;
}

Test(names, functions_in_a_program)
{
	uint64_t first = 0, second = 0;

	assert_ok(function_offset("/proc/self/exe", "tc_probe_free", &first));
	assert_ok(function_offset("/proc/self/exe", "tc_cpumask_spell", &second));
	cr_assert_eq(second - first, (uintptr_t)tc_cpumask_spell - (uintptr_t)tc_probe_free);
	assert_fails(function_offset("/proc/self/exe", "tc_probe_fre", &first), TC_EUSAGE,
		     "did you mean 'tc_probe_free'");
	assert_fails(function_offset("/etc/passwd", "main", &first), TC_EUSAGE, "not an ELF");
}
