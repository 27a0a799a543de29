/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The options of record that make a series of files: --when, --rotate and their limits. */
#pragma once

#include "cli/cli.h"
#include "record/flight.h"
#include "record/rotation.h"
#include "record/when.h"

struct record_args;

struct cli_flight_args {
	struct tc_when_options when;
	struct tc_flight_options flight;
	struct tc_rotation_limit rotation;
	struct tc_series_options series;
	bool has_before, has_after;
};

extern const struct cli_option cli_flight_options[];

/* Before record_args_finish(): checks them, and adds to the plan what --when needs. */
struct tc_error *cli_flight_finish(struct record_args *record);
void cli_flight_free(struct cli_flight_args *args);

static inline bool cli_flight_rotates(const struct cli_flight_args *args)
{
	return args->rotation.bytes || args->rotation.time;
}
