/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Opens a file whose path comes from a trace, a binary or a traced process. */
#pragma once

#include "base/error.h"

/*
 * For reading, and only a regular file that is not empty: no FIFO, device or pipe of the kernel's
 * is ever opened. Neither ".." nor a link leads out of `root`, which is NULL for this machine's.
 * The error does not name the file.
 */
struct tc_error *tc_open_rooted(const char *root, const char *path, int *fd);
/* Fails, and names it, unless `root` is a folder. */
struct tc_error *tc_check_root(const char *root);
