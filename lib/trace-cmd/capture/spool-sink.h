/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sink that makes a trace.dat, by way of a spool. */
#pragma once

#include "capture/sink.h"
#include "dat/spool.h"

/*
 * The options are copied. If it is released before its end(), a spool that holds pages stays for
 * `trace-cmd restore`, and the errors of its calls say so.
 */
struct tc_error *tc_spool_sink_new(const struct tc_spool_options *options, struct tc_sink **out);

/* For such a sink only. */
struct tc_spool_totals tc_spool_sink_totals(struct tc_sink *sink);
/* Throws away what was recorded. Nothing may be calling the sink. */
void tc_spool_sink_discard(struct tc_sink *sink);
