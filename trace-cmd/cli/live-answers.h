/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Asks a question of the running kernel, and prints an answer for each interval. */
#pragma once

#include "analyze/latency.h"
#include "cli/intervals.h"

/* `argv` is a command to run, or empty. */
struct tc_error *cli_ask_latency_live(const struct cli_question *q,
				      const struct cli_live_args *args,
				      struct tc_latency_options *options, char **argv);
/* `events` are traced besides those that the SQL names. */
struct tc_error *cli_ask_sql_live(const struct cli_question *q, const struct cli_live_args *args,
				  const struct tc_strings *events, char **argv);
