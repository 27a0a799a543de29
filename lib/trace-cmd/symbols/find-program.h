/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the file that a short name of a program or library means. */
#pragma once

#include "base/error.h"

/*
 * A name without a slash is looked for in the current folder, then in PATH, then among the
 * libraries, where "libc" is enough. The caller frees the whole path.
 */
struct tc_error *tc_find_program(const char *name, char **path);

/* Adds the path of each library in a loader's cache (ld.so.cache) that `name` means. */
struct tc_error *tc_loader_cache_search(struct tc_blob cache, const char *name,
					struct tc_strings *paths);
