/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <criterion/criterion.h>
#include <zlib.h>

#include "base/shared-library.h"

#define FUNCTIONS(X) X(adler32) X(crc32)
TC_SHARED_LIBRARY(z, "libz.so.1", "zlib1g", FUNCTIONS)
TC_SHARED_LIBRARY(absent, "libabsent.so.9", "libabsent9", FUNCTIONS)
TC_SHARED_LIBRARY(other, "libm.so.6", "libc6", FUNCTIONS)

Test(shared_library, gives_each_function)
{
	cr_assert_null(z_load());
	cr_assert_eq(z.crc32(0, (const Bytef *)"123456789", 9), 0xcbf43926);
	cr_assert_eq(z.adler32(1, (const Bytef *)"a", 1), 0x620062);
}

Test(shared_library, one_that_is_absent_or_lacks_a_function_names_its_package)
{
	TC_AUTO(tc_error) *missing = absent_load();
	TC_AUTO(tc_error) *lacking = other_load();

	cr_assert(missing && missing->code == TC_EUNSUPPORTED);
	cr_assert(strstr(missing->text, "libabsent.so.9") && strstr(missing->text, "libabsent9"));
	cr_assert(lacking && strstr(lacking->text, "adler32"));
}
