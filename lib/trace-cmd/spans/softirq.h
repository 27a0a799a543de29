/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names of softirqs, which have changed between kernels. */
#pragma once

#include "schema/event.h"

/* As the softirq event's own print format has it, or else as Linux does today. Empty if unknown. */
struct tc_blob tc_softirq_name(const struct tc_event *event, uint64_t vector);
