/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Picks traceable functions by source file, from the debug files of the kernel and its modules. */
#pragma once

#include "kernel/functions.h"

struct tc_file_filter {
	const char *glob; /* such as fs/ext4/inode.c, or a folder */
	const char *module; /* a glob, or NULL */
	const char *vmlinux; /* NULL to look for the distribution's */
	const struct tc_context *ctx;
};

/* Sets `chosen[i]` for each line that matches. No match is an error. */
struct tc_error *tc_functions_match_file(const struct tc_functions *functions,
					 const struct tc_file_filter *filter, bool *chosen);
