/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which functions of a kernel or a module come from some source files. */
#pragma once

#include "base/buf.h"

struct tc_source_function {
	const char *name;
	uint64_t address;
	bool wanted;
};

struct tc_source_query {
	const char
		*glob; /* from the top of the source tree; without a slash, of a file's name too */
	struct tc_blob notes; /* of the code that runs: they must hold the file's build id */
	char *top; /* what the paths in the DWARF start with. The kernel sets it; free it. */
	/* Gets all of the file's functions, by name and then by address. */
	struct tc_error *(*take)(void *user, const struct tc_source_function *functions,
				 size_t count);
	void *user;
};

struct tc_error *tc_source_functions(const char *path, struct tc_source_query *query);
