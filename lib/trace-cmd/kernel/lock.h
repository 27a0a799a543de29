/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One recorder to a buffer. A claim is a range lock on the top tracing_on file: it starts at a hash
 * of the buffer's name, and its length is the owner's pid. So it needs no writable file system,
 * covers an instance before it exists, and ends with the last process that holds the descriptor.
 */
#pragma once

#include "base/error.h"

/* The descriptor that holds the claims. It fails without the right to change ftrace. */
struct tc_error *tc_lock_open(int *fd);
/* The error names the recorder that has the buffer. */
struct tc_error *tc_lock_claim(int fd, const char *instance);
