/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What --process takes, in recording and in reading: an id, or a glob for a name. */
#pragma once

#include <fnmatch.h>

#include "base/util.h"

static inline bool tc_process_is_id(const char *wanted, int32_t *id)
{
	unsigned long long number = strtoull(wanted, NULL, 10);

	*id = (int32_t)TC_MIN(number, (unsigned long long)INT32_MAX);
	return *wanted && !wanted[strspn(wanted, "0123456789")];
}

/* The kernel keeps only the start of a long name. */
static inline bool tc_process_has_name(const char *wanted, const char *comm)
{
	const size_t kept = 15;

	return strncmp(wanted, comm, kept) == 0 || fnmatch(wanted, comm, 0) == 0;
}
