/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A thread for each reader, which moves its pages into a sink. */
#pragma once

#include "capture/cpu-reader.h"
#include "capture/session.h"
#include "capture/workers.h"

struct tc_reader_thread;

/* Everything is borrowed until the workers have stopped. The caller then frees `*out`. */
struct tc_error *tc_readers_start(struct tc_workers *workers, struct tc_cpu_readers *readers,
				  struct tc_sink *sink, const struct tc_session_options *options,
				  struct tc_reader_thread **out);
