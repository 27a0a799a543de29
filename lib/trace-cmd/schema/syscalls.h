/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Names of system calls and error numbers. Every call is thread-safe, and returns static text. */
#pragma once

#include "schema/schema.h"

enum tc_arch {
	TC_ARCH_UNKNOWN,
	TC_ARCH_X86,
	TC_ARCH_X86_64,
	TC_ARCH_ARM,
	TC_ARCH_ARM64,
	TC_ARCH_PPC,
	TC_ARCH_PPC64,
	TC_ARCH_S390,
	TC_ARCH_S390X,
	TC_ARCH_RISCV32,
	TC_ARCH_RISCV64,
};

/* From a machine's name ("i686"), or a whole uname line that ends with one. NULL is unknown. */
enum tc_arch tc_arch_parse(const char *machine);
/* As uname -m spells it, or NULL. */
const char *tc_arch_name(enum tc_arch arch);
/*
 * The traced kernel's architecture: from `uname` (the file's option, or NULL), or else inferred
 * from the schema's events and symbols. Ask once for a file.
 */
enum tc_arch tc_schema_arch(struct tc_schema *schema, const char *uname);

/* "openat", or NULL if the number is unknown or the build has no libaudit. */
const char *tc_syscall_name(enum tc_arch arch, int64_t number);
/* "ENOENT" for 2, or NULL. It knows the kernel's own numbers too, such as ERESTARTSYS. */
const char *tc_errno_name(int64_t number);
