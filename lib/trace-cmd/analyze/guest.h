/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A guest's trace beside its host's. The guest's times are on the host's clock already. */
#pragma once

#include "analyze/analysis.h"

/* Whether it was recorded on another machine's clock, and so may have a host. */
bool tc_trace_may_be_guest(const struct tc_trace *trace);
bool tc_trace_is_host_of(const struct tc_trace *host, const struct tc_trace *guest);
/* The host's thread that runs a CPU of the guest. False if the host does not say. */
bool tc_guest_vcpu_task(const struct tc_trace *host, const struct tc_trace *guest, uint32_t cpu,
			int32_t *pid);
