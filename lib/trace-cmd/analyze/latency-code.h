/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The code in which CPU samples fell during the worst cases of a latency measurement. */
#pragma once

#include "analyze/latency.h"

extern const struct tc_table tc_latency_code;

/* Adds that table, if the trace has samples and can be read again. */
struct tc_error *tc_latency_add_code(struct tc_latency *latency, struct tc_result *out);
