/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sink that makes a file: begin() starts a spool, and end() finishes it. */
#pragma once

#include "capture/sink.h"
#include "dat/spool.h"

/*
 * What `options` points to is borrowed for the sink's life. If it is freed without end(), the
 * spool's folder stays to be recovered, unless it has no pages.
 */
struct tc_error *tc_spool_sink_new(const struct tc_spool_options *options, struct tc_sink **out);
/* Borrowed; NULL before begin(). */
struct tc_spool *tc_spool_sink_spool(struct tc_sink *sink);
