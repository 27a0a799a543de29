/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Readings of a trace clock, which are taken now and learnt later. One thread uses it. */
#pragma once

#include "base/error.h"
#include "ring/layout.h"

struct tc_stamper {
	/* Notes the time in `slot`. */
	void (*stamp)(struct tc_stamper *stamper, uint32_t slot);
	/* The first `count` slots, 0 for those not stamped since the last call. */
	struct tc_error *(*collect)(struct tc_stamper *stamper, uint64_t *times, size_t count);
	void (*release)(struct tc_stamper *stamper);
};

static inline void tc_stamper_free(struct tc_stamper *stamper)
{
	if (stamper)
		stamper->release(stamper);
}
TC_DEFINE_AUTO(tc_stamper, tc_stamper_free)

/*
 * Most trace clocks cannot be read from user space, so this one writes markers into an ftrace
 * instance of its own. `layout` is the kernel's.
 */
struct tc_error *tc_stamper_new(const char *clock, const struct tc_layout *layout,
				struct tc_stamper **out);
/* Removes the instances of stampers whose processes were killed. */
void tc_stamper_sweep(void);
