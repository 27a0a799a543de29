/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options of `record`, as an agent receives them from a client. */
#pragma once

#include "capture/session.h"

/*
 * Parses only the options that set up ftrace, and refuses those that name a program, a path or
 * another machine. `options` gets its defaults too. The words must outlive both results.
 */
struct tc_error *record_parse_remote(int argc, char **argv, struct tc_plan **plan,
				     struct tc_session_options *options);
