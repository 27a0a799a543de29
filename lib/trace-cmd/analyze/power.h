/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each CPU's time in each idle state and at each frequency, from cpu_idle and cpu_frequency. */
#pragma once

#include "analyze/analysis.h"

enum { TC_POWER_IDLE, TC_POWER_FREQUENCY, TC_NR_POWER_KINDS };

struct tc_summary;

/* Zeroed is empty. */
struct tc_power {
	struct tc_power_kind {
		const struct tc_summary *summary;
		const struct tc_event *event;
		const struct tc_field *state, *cpu;
		struct tc_power_cpu *cpus; /* by number; NULL until there is an event */
		struct tc_map residencies; /* by CPU and state */
	} kinds[TC_NR_POWER_KINDS];
};

void tc_power_init(struct tc_power *power, const struct tc_summary *summary);
struct tc_error *tc_power_feed(struct tc_power *power, const struct tc_row *rows, size_t nr_rows);
/* Those of the two that have events. */
struct tc_error *tc_power_add_tables(struct tc_power *power, struct tc_result *out);
void tc_power_free(struct tc_power *power);

extern const struct tc_table tc_power_tables[TC_NR_POWER_KINDS];
