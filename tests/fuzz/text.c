/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Text of any kind, through `import` and back through the reader. */
#include "support/imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	import_and_check(tc_import_text, data, size);
	return 0;
}
