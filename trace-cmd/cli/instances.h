/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The instances that a command works on. */
#pragma once

#include "cli/cli.h"

struct instance_args {
	struct tc_strings names; /* -B */
	bool all, top; /* -a, -t */
};

/* -B, -a and -t. */
extern const struct cli_option instance_options[];

/* Adds their names, with "" first for the top buffer, which is the default. All must exist. */
struct tc_error *instances_resolve(const struct instance_args *args, struct tc_strings *out);
/* Writes one file of each. */
struct tc_error *instances_write(const struct instance_args *args, const char *file,
				 const char *text);
