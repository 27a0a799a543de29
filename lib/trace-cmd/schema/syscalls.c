/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/syscalls.h"

#include <fnmatch.h>
#include <limits.h>
#if TC_HAVE_AUDIT
#include <libaudit.h>
#endif

static const char *const arch_names[] = {
	[TC_ARCH_X86] = "i686",	       [TC_ARCH_X86_64] = "x86_64", [TC_ARCH_ARM] = "armv7l",
	[TC_ARCH_ARM64] = "aarch64",   [TC_ARCH_PPC] = "ppc",	    [TC_ARCH_PPC64] = "ppc64",
	[TC_ARCH_S390] = "s390",       [TC_ARCH_S390X] = "s390x",   [TC_ARCH_RISCV32] = "riscv32",
	[TC_ARCH_RISCV64] = "riscv64",
};

/* The first that matches counts. */
static const struct {
	const char *pattern;
	enum tc_arch arch;
} machines[] = {
	{ "x86_64", TC_ARCH_X86_64 },	{ "amd64", TC_ARCH_X86_64 },
	{ "i[3-6]86", TC_ARCH_X86 },	{ "x86", TC_ARCH_X86 },
	{ "aarch64*", TC_ARCH_ARM64 },	{ "arm64", TC_ARCH_ARM64 },
	{ "arm*", TC_ARCH_ARM },	{ "ppc64*", TC_ARCH_PPC64 },
	{ "ppc*", TC_ARCH_PPC },	{ "s390x", TC_ARCH_S390X },
	{ "s390", TC_ARCH_S390 },	{ "riscv32", TC_ARCH_RISCV32 },
	{ "riscv64", TC_ARCH_RISCV64 },
};

/* What only one family of machines has. */
static const struct {
	enum tc_arch narrow, wide;
	const char *system;
	const char *symbols[4];
} families[] = {
	{ TC_ARCH_X86,
	  TC_ARCH_X86_64,
	  "irq_vectors",
	  { "startup_64", "startup_32", "do_syscall_64", "native_safe_halt" } },
	{ TC_ARCH_ARM, TC_ARCH_ARM64, NULL, { "el1h_64_irq", "el1_irq", "el0_svc", "__irq_svc" } },
	{ TC_ARCH_PPC,
	  TC_ARCH_PPC64,
	  "powerpc",
	  { "system_call_exception", "system_call_common" } },
	{ TC_ARCH_S390, TC_ARCH_S390X, "s390", { "pgm_check_handler" } },
	{ TC_ARCH_RISCV32, TC_ARCH_RISCV64, "riscv", { "riscv_intc_irq", "do_trap_ecall_u" } },
};

enum tc_arch tc_arch_parse(const char *machine)
{
	const char *space = machine ? strrchr(machine, ' ') : NULL;

	for (size_t i = 0; machine && i < TC_ARRAY_SIZE(machines); i++) {
		if (fnmatch(machines[i].pattern, space ? space + 1 : machine, 0) == 0)
			return machines[i].arch;
	}
	return TC_ARCH_UNKNOWN;
}

const char *tc_arch_name(enum tc_arch arch)
{
	return (size_t)arch < TC_ARRAY_SIZE(arch_names) ? arch_names[arch] : NULL;
}

static bool has_system(const struct tc_schema *schema, const char *wanted)
{
	for (size_t i = 0; wanted && i < tc_schema_nr_events(schema); i++) {
		const char *system, *name;

		tc_schema_event_names(schema, i, &system, &name);
		if (tc_streq(system, wanted))
			return true;
	}
	return false;
}

static bool has_any_symbol(struct tc_schema *schema, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count && names[i]; i++) {
		if (tc_schema_symbol_address(schema, names[i]))
			return true;
	}
	return false;
}

enum tc_arch tc_schema_arch(struct tc_schema *schema, const char *uname)
{
	enum tc_arch arch = tc_arch_parse(uname);
	bool wide = tc_schema_layout(schema)->long_size == 8;

	/* A 64-bit kernel gives a 32-bit name to a recorder that runs under linux32. */
	for (size_t i = 0; i < TC_ARRAY_SIZE(families); i++) {
		if (arch ? arch == families[i].narrow && wide :
			   has_system(schema, families[i].system))
			return wide ? families[i].wide : families[i].narrow;
	}
	for (size_t i = 0; !arch && i < TC_ARRAY_SIZE(families); i++) {
		if (has_any_symbol(schema, families[i].symbols, TC_ARRAY_SIZE(families[i].symbols)))
			arch = wide ? families[i].wide : families[i].narrow;
	}
	return arch;
}

#if TC_HAVE_AUDIT
const char *tc_syscall_name(enum tc_arch arch, int64_t number)
{
	/* RISC-V has the kernel's generic table, as 64-bit Arm does. */
	static const int audit_machines[] = {
		[TC_ARCH_X86] = MACH_X86,	  [TC_ARCH_X86_64] = MACH_86_64,
		[TC_ARCH_ARM] = MACH_ARM,	  [TC_ARCH_ARM64] = MACH_AARCH64,
		[TC_ARCH_PPC] = MACH_PPC,	  [TC_ARCH_PPC64] = MACH_PPC64,
		[TC_ARCH_S390] = MACH_S390,	  [TC_ARCH_S390X] = MACH_S390X,
		[TC_ARCH_RISCV32] = MACH_AARCH64, [TC_ARCH_RISCV64] = MACH_AARCH64,
	};

	if (!tc_arch_name(arch) || number < 0 || number > INT_MAX)
		return NULL;
	return audit_syscall_to_name(number, audit_machines[arch]);
}
#else
const char *tc_syscall_name(enum tc_arch arch TC_UNUSED, int64_t number TC_UNUSED)
{
	return NULL;
}
#endif

const char *tc_errno_name(int64_t number)
{
	/* From 512 up: those that the kernel means to keep from user space. */
	static const char *const internal[] = {
		"ERESTARTSYS",
		"ERESTARTNOINTR",
		"ERESTARTNOHAND",
		"ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK",
		"EPROBE_DEFER",
		"EOPENSTALE",
		"ENOPARAM",
		NULL,
		"EBADHANDLE",
		"ENOTSYNC",
		"EBADCOOKIE",
		"ENOTSUPP",
		"ETOOSMALL",
		"ESERVERFAULT",
		"EBADTYPE",
		"EJUKEBOX",
		"EIOCBQUEUED",
		"ERECALLCONFLICT",
		"ENOGRACE",
	};

	if (number >= 512)
		return number - 512 < (int64_t)TC_ARRAY_SIZE(internal) ? internal[number - 512] :
									 NULL;
	return number > 0 ? strerrorname_np(number) : NULL;
}
