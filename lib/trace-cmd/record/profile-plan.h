/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a profile needs traced. The events go before the buffer's own, which may leave them out. */
#pragma once

#include "kernel/plan.h"

struct tc_error *tc_plan_add_profile(struct tc_plan_buffer *buffer, bool may_graph);
/* The two events of a hook, START,FIELD/END,FIELD. */
struct tc_error *tc_plan_add_hook(struct tc_plan_buffer *buffer, const char *text);
