/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A thread for each lane, which moves its pages into a sink. */
#pragma once

#include "capture/lanes.h"
#include "capture/session.h"
#include "capture/workers.h"

struct tc_reader;

/* Everything is borrowed until the crew has stopped. The caller then frees `*out`. */
struct tc_error *tc_readers_start(struct tc_crew *crew, struct tc_lanes *lanes,
				  struct tc_sink *sink, const struct tc_session_options *options,
				  struct tc_reader **out);
