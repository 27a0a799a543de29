/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "kernel/plan.h"

/* Warns that a recording has no events, with the likely cause. The kernel must still be set up. */
void tc_explain_empty(const struct tc_plan *plan, bool extracted, bool disturbed,
		      const struct tc_context *ctx);
