/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CPUs as ftrace sees them: masks, and each one's files. */
#pragma once

#include "base/error.h"

/* The highest CPU that has a ring buffer, plus one. Some may be offline. */
uint32_t tc_kernel_cpus(void);

/* TC_EUSAGE unless there is such a CPU. */
struct tc_error *tc_cpu_check(uint32_t cpu);

/* Turns a hexadecimal mask, or "-1" for all, into tracing_cpumask's syntax. The caller frees it. */
struct tc_error *tc_cpumask_spell(const char *mask, uint32_t nr_cpus, char **out);

/* "per_cpu/cpuN/FILE", by value. */
struct tc_cpu_path {
	char text[64];
};
struct tc_cpu_path tc_cpu_file(uint32_t cpu, const char *file);

/* The number after "KEY: " in the text of a CPU's stats file, or 0. */
uint64_t tc_cpu_stat(const char *stats, const char *key);
/* The events that were overwritten or dropped, by the same text. */
uint64_t tc_cpu_stat_lost(const char *stats);
