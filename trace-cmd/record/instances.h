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

/*
 * Scripts pair a bare `set -B NAME` with `reset -B NAME`, and expect the instance to be gone then,
 * while any other must outlive a reset. A mark in /run tells them apart.
 */
void instance_mark_bare(const char *name);
/* Removes the mark, and says whether it was this instance's. */
bool instance_take_mark(const char *name);
