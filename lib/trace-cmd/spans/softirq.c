/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/softirq.h"

struct tc_blob tc_softirq_name(const struct tc_event *event, uint64_t vector)
{
	static const char *const usual[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	const char *at = event->print_fmt.data, *end = at + event->print_fmt.size;

	/* An entry is { 5, "IRQ_POLL" }. Old kernels leave enums unresolved, in their order. */
	for (uint64_t place = 0; at < end && (at = memchr(at, '{', end - at)); place++) {
		const char *open = memchr(at, '"', end - at);
		const char *close = open ? memchr(open + 1, '"', end - open - 1) : NULL;
		uint64_t number;
		char *rest;

		if (!close)
			break;
		number = strtoull(at + 1, &rest, 0);
		if ((rest == at + 1 ? place : number) == vector)
			return (struct tc_blob){ open + 1, close - open - 1 };
		at = close;
	}
	if (vector >= TC_ARRAY_SIZE(usual))
		return (struct tc_blob){ "", 0 };
	return (struct tc_blob){ usual[vector], strlen(usual[vector]) };
}
