/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Preloaded into Debian's trace-cmd and libtracecmd, so that a file always gives the same text.
 * They read past the end of an empty clock option, and about one run in 300 finds something there
 * that it takes for the name of a clock. With this, what they find is a NUL.
 */
#include <stdint.h>
#include <stdlib.h>

void *malloc(size_t size)
{
	return size == SIZE_MAX ? NULL : calloc(1, size + 1);
}
