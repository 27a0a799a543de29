/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The payload of a TABLE option. One that opens must be readable to its end. */
#include "table/stored.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TC_AUTO(tc_stored) *stored = NULL;
	TC_AUTO(tc_error) *err = tc_stored_open((struct tc_blob){ data, size }, false, &stored);
	TC_AUTO_CURSOR cursor = { .table = err ? NULL : tc_stored_table(stored) };

	while (!err && tc_table_next(&cursor))
		continue;
	if (cursor.err)
		abort();
	return 0;
}
